"""Trained runs over loopback, against TensorFlow Serving's REST API."""

import base64
import contextlib
import gzip
import http.client
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import uvicorn
from google.protobuf import json_format
from tensorflow.core.protobuf import saved_model_pb2

import rtezoo
from rtezoo.server.app import Limits, create_app
from tests.support import PAIRS, columns, tiny

ROWS = [{"premise": premise, "hypothesis": hypothesis} for premise, hypothesis in PAIRS]
PREDICT = "/v1/models/run:predict"
SCRIPT = "</textarea><script>document.title = 'ran'</script><img src=x>"
GZIPPED = gzip.compress(json.dumps({"instances": ROWS}).encode(), mtime=0)


class Client:
    def __init__(self, port):
        self.port = port

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, body=None, path=PREDICT, encoding="identity"):
        with self.connect() as connection:
            content = json.dumps(body) if isinstance(body, dict | list) else body
            headers = {"Connection": "close", "Content-Encoding": encoding}
            connection.request("GET" if body is None else "POST", path, content, headers)
            response = connection.getresponse()
            assert response.headers["Content-Type"] == "application/json"
            return response.status, json.load(response)


@contextlib.contextmanager
def in_a_thread(run, max_body=2**23):
    app = create_app(run, "run", Limits(batch=256, queue=1024, body=max_body))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def server(trained):
    with in_a_thread(trained, max_body=50_000) as client:
        yield client


@pytest.fixture(scope="module")
def ranking_server(ranker):
    with in_a_thread(ranker) as client:
        yield client


def test_rows_and_columns_are_answered_in_kind_as_the_run_does(server, trained):
    _, by_row = server.ask({"instances": ROWS})
    _, by_column = server.ask({"inputs": columns(PAIRS)}, "/v1/models/run/versions/1:predict")

    outputs = by_column["outputs"]
    np.testing.assert_allclose(outputs["probabilities"], trained.predict_proba(PAIRS), atol=1e-6)
    assert outputs["label"] == trained.predict(PAIRS)
    rows = [{name: outputs[name][n] for name in outputs} for n in range(len(PAIRS))]
    assert by_row == {"predictions": rows}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("instances", ["A dog"]),
        ("instances", [{"text": "A dog"}]),
        ("instances", [{"b64": base64.b64encode(b"A dog").decode()}]),
        ("inputs", ["A dog"]),
        ("inputs", {"text": ["A dog"]}),
    ],
)
def test_a_single_input_or_output_needs_no_name(server, trained, key, value):
    _, answer = server.ask({"signature_name": "embed", key: value})

    got = answer["outputs" if key == "inputs" else "predictions"]
    np.testing.assert_allclose(got, trained.embed(["A dog"]), atol=1e-6)


def test_no_rows_get_no_outputs(server):
    assert server.ask({"inputs": columns([])})[1] == {"outputs": {"label": [], "probabilities": []}}


def test_a_large_request_is_answered_whole_and_in_order(server, ranking_server, trained, ranker):
    texts = [f"{'dog ' * (n % 3)}{n}" for n in range(2500)]

    _, vectors = server.ask({"signature_name": "embed", "instances": texts})
    _, scores = ranking_server.ask(
        {"signature_name": "rank", "inputs": {"question": "Why?", "candidates": texts}}
    )

    np.testing.assert_allclose(vectors["predictions"], trained.embed(texts), atol=1e-5)
    expected = ranker.predict(("Why?", text) for text in texts)
    np.testing.assert_allclose(scores["outputs"], expected, atol=1e-5)


def test_the_metadata_is_that_of_the_export(server, ranking_server, trained, ranker):
    """But for the names of the output tensors, which only a graph has."""
    for client, run in ((server, trained), (ranking_server, ranker)):
        content = (run.path / "saved_model/1/saved_model.pb").read_bytes()
        (graph,) = saved_model_pb2.SavedModel.FromString(content).meta_graphs
        exported = {
            name: json_format.MessageToDict(
                definition,
                preserving_proto_field_name=True,
                always_print_fields_with_no_presence=True,
            )
            for name, definition in graph.signature_def.items()
            if name != "__saved_model_init_op"
        }
        _, described = client.ask(path="/v1/models/run/metadata")
        served = described["metadata"]["signature_def"]["signature_def"]

        for definition in (*exported.values(), *served.values()):
            for tensor in definition["outputs"].values():
                del tensor["name"]
        assert served == exported


def test_a_gzipped_body_is_answered_as_the_plain_one(server):
    plain = json.dumps({"instances": ROWS}).encode()
    in_two_members = gzip.compress(plain[:9]) + gzip.compress(plain[9:])
    at_the_limit = gzip.compress(plain.ljust(50_000))

    for body in (GZIPPED, in_two_members, at_the_limit):
        assert server.ask(body, encoding="gzip") == (200, server.ask(plain)[1])


@pytest.mark.parametrize(
    ("body", "encoding", "status", "message"),
    [
        (gzip.compress(b" " * 50_001), "gzip", 413, "inflates to more than 50,000 bytes"),
        (gzip.compress(b" " * 2**24)[:-99], "gzip", 413, "inflates to more"),  # Never read so far.
        (GZIPPED[:-20], "gzip", 400, "not the gzip"),
        (GZIPPED[:-8] + bytes(8), "gzip", 400, "CRC check failed"),
        (GZIPPED[:10] + b"\xff" * 20, "gzip", 400, "not the gzip"),
        (b'{"instances": []}', "gzip", 400, "not the gzip"),
        (GZIPPED, "identity", 400, "'Content-Encoding: gzip'"),
    ],
    ids=["large", "huge", "cut", "checksum", "garbled", "plain", "undeclared"],
)
def test_a_bad_gzipped_body_is_refused(server, body, encoding, status, message):
    code, answer = server.ask(body, encoding=encoding)

    assert code == status and message in answer["error"]


def test_a_model_that_was_never_saved_is_served_and_explained():
    run = rtezoo.Run(tiny("fast_align"))
    long = "dog+" * 150

    with in_a_thread(run) as client, client.connect() as connection:
        pages = []
        for form in ("premise=A+dog&hypothesis=runs", f"premise={long}&hypothesis={long}"):
            connection.request("POST", "/", form)
            pages.append(connection.getresponse().read().decode())

    assert run.explain("A dog", "runs").caption in pages[0] and pages[0].count("<td") == 2
    assert "too large to show" in pages[1] and "<td" not in pages[1]


def test_status_metadata_and_labels(server, trained):
    fine = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert server.ask(path="/v1/models/run") == (
        200,
        {"model_version_status": [{"version": "1", **fine}]},
    )
    _, described = server.ask(path="/v1/models/run/metadata")
    assert described["model_spec"] == {"name": "run", "signature_name": "", "version": "1"}
    assert server.ask({"signature_name": "labels", "inputs": {}})[1] == {
        "outputs": [*trained.labels]
    }


@pytest.mark.parametrize(
    ("body", "path", "status", "message"),
    [
        ("{", PREDICT, 400, "JSON Parse error"),
        ([1], PREDICT, 400, "'instances' or 'inputs'"),
        ({"instances": ROWS, "inputs": {}}, PREDICT, 400, "'instances' or 'inputs'"),
        ({"instances": []}, PREDICT, 400, "at least one"),
        ({"instances": ["a"]}, PREDICT, 400, "instance 0 to have the keys"),
        ({"instances": [{"premise": None, "hypothesis": ""}]}, PREDICT, 400, "to hold strings"),
        ({"inputs": {"premise": ["a"], "hypothesis": []}}, PREDICT, 400, "equally many"),
        ({"inputs": {"premise": ["a " * 5000], "hypothesis": [""]}}, PREDICT, 400, "4,096 tokens"),
        ({"inputs": {"premise": "a", "hypothesis": "b"}}, PREDICT, 400, "to be a list"),
        ({"signature_name": "rank", "inputs": {}}, PREDICT, 400, '"rank" not found'),
        ({"instances": ROWS}, "/v1/models/x:predict", 404, "not found for request: Latest(x)"),
        (None, "/v1/models/run/versions/2", 404, "Specific(run, 2)"),
        (None, "/docs", 400, "Malformed request: GET /docs"),
        ("x" * 9_000_000, PREDICT, 413, "larger than 50,000 bytes"),
        ((b"x" * 10_001,) * 5, PREDICT, 413, "larger than 50,000 bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_servings_error_shape(server, body, path, status, message):
    code, answer = server.ask(body, path)

    assert (code, list(answer)) == (status, ["error"]) and message in answer["error"]


@pytest.mark.parametrize(
    ("question", "count", "message"),
    [("Why?", 20_001, "20,000 rows, but has 20,001"), ("a" * 4000, 20_000, "but has 80,000,000")],
    ids=["rows", "characters"],
)
def test_too_many_rows_or_characters_are_refused(ranking_server, question, count, message):
    inputs = {"question": question, "candidates": [""] * count}

    code, answer = ranking_server.ask({"signature_name": "rank", "inputs": inputs})

    assert code == 413 and message in answer["error"]


def test_concurrent_clients_each_get_their_own_answer_despite_bad_neighbours(server, trained):
    pairs = [(f"{'dog ' * n}runs", "word " * (5000 if n % 7 == 0 else 1)) for n in range(48)]

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda pair: server.ask({"inputs": columns([pair])}), pairs))

    assert [code for code, _ in answers] == [400 if n % 7 == 0 else 200 for n in range(48)]
    got = [answer["outputs"]["probabilities"][0] for code, answer in answers if code == 200]
    np.testing.assert_allclose(
        got, trained.predict_proba(p for n, p in enumerate(pairs) if n % 7), atol=1e-5
    )


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_the_page_answers_and_keeps_typed_markup_as_text(server, ranking_server, trained):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))

        page.goto(f"http://127.0.0.1:{server.port}/")
        page.get_by_label("Premise").fill("A café opens.")
        page.get_by_label("Hypothesis").fill(SCRIPT)
        page.get_by_role("button", name="Predict").click()
        assert page.inner_text("h2").startswith(trained.predict([("A café opens.", SCRIPT)])[0])
        assert page.locator(".word").all_inner_texts()[:5] == ["a", "café", "opens", ".", "<"]
        assert page.get_by_label("Hypothesis").input_value() == SCRIPT
        assert page.title() != "ran" and page.locator("script, img").count() == 0

        page.goto(f"http://127.0.0.1:{ranking_server.port}/")
        page.get_by_label("Question").fill(SCRIPT)
        page.get_by_label("Candidates").fill(f"By card.\n\n{SCRIPT}\nAt nine.")
        page.get_by_role("button", name="Rank").click()
        page.wait_for_selector("h2")
        scores = [float(text.split()[1]) for text in page.locator("h2").all_inner_texts()]
        assert len(scores) == 3 and scores == sorted(scores, reverse=True)
        assert page.locator("script, img").count() == 0
    assert all(url.startswith("http://127.0.0.1:") for url in requested)


@pytest.mark.slow
def test_the_command_ranks_and_finishes_a_request_under_way_on_sigterm(ranker):
    candidates = ["By card.", "At nine.", ""]
    inputs = {"question": "How do I pay?", "candidates": candidates}
    body = json.dumps({"signature_name": "rank", "inputs": inputs}).encode()
    command = ["-m", "rtezoo", "serve", f"--model={ranker.path}", "--port=0", "--name=faq"]

    with contextlib.ExitStack() as stack:
        process = subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True)
        stack.enter_context(process)
        stack.callback(process.kill)
        notices = (re.match(r"Serving http://127\.0\.0\.1:(\d+)/", n) for n in process.stderr)
        client = Client(int(next(filter(None, notices))[1]))
        busy, idle = stack.enter_context(client.connect()), stack.enter_context(client.connect())
        busy.request("POST", "/v1/models/faq:predict", body[:9], {"Content-Length": len(body)})
        idle.request("GET", "/v1/models/faq")
        assert b"AVAILABLE" in idle.getresponse().read()

        process.send_signal(signal.SIGTERM)
        assert idle.sock.recv(1) == b""  # It has begun to stop.
        busy.send(body[9:])
        scores = json.load(busy.getresponse())["outputs"]
        assert process.wait(60) == 0

    expected = ranker.predict((inputs["question"], text) for text in candidates)
    np.testing.assert_allclose(scores, expected, atol=1e-6)


def test_a_taken_port_is_refused(command, server, trained, monkeypatch):
    monkeypatch.setenv("TF_NUM_INTEROP_THREADS", "0")  # Or the command sets it for later tests.
    arguments = f"--model={trained.path}", f"--port={server.port}"

    assert "Cannot listen" in command("serve", *arguments, fails=True)
