"""`rtezoo serve` as a real process on loopback, against TensorFlow Serving's REST API."""

import base64
import contextlib
import http.client
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import PAIRS, columns

ROWS = [{"premise": premise, "hypothesis": hypothesis} for premise, hypothesis in PAIRS]
PREDICT = "/v1/models/run:predict"
SCRIPT = "</textarea><script>document.title = 'ran'</script><img src=x>"


class Server:
    def __init__(self, run, *flags):
        command = [sys.executable, "-m", "rtezoo", "serve", f"--model={run.path}", "--port=0"]
        self.process = subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True)
        said = ""
        while not (found := re.search(r"Serving http://127\.0\.0\.1:(\d+)/", said)):
            said += (line := self.process.stderr.readline())
            assert line, said
        self.port = int(found[1])

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, body=None, path=PREDICT):
        with self.connect() as connection:
            content = json.dumps(body) if isinstance(body, dict | list) else body
            connection.request(
                "GET" if body is None else "POST", path, content, {"Connection": "close"}
            )
            response = connection.getresponse()
            assert response.headers["Content-Type"] == "application/json"
            return response.status, json.load(response)

    def close(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(scope="module")
def server(trained):
    with contextlib.closing(Server(trained, "--max_body=50000")) as started:
        yield started


@pytest.fixture(scope="module")
def ranking_server(ranker):
    with contextlib.closing(Server(ranker, "--name=faq")) as started:
        yield started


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


def test_status_metadata_and_labels(server, trained):
    fine = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert server.ask(path="/v1/models/run") == (
        200,
        {"model_version_status": [{"version": "1", **fine}]},
    )
    _, described = server.ask(path="/v1/models/run/metadata")
    assert described["model_spec"] == {"name": "run", "signature_name": "", "version": "1"}
    default = described["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert default["inputs"]["premise"]["dtype"] == "DT_STRING"
    assert default["outputs"]["probabilities"]["tensor_shape"]["dim"][1] == {
        "size": "3",
        "name": "",
    }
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


def test_concurrent_clients_each_get_their_own_answer_despite_bad_neighbours(server, trained):
    pairs = [(f"{'dog ' * n}runs", "word " * (5000 if n % 7 == 0 else 1)) for n in range(48)]

    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda pair: server.ask({"inputs": columns([pair])}), pairs))

    assert [code for code, _ in answers] == [400 if n % 7 == 0 else 200 for n in range(48)]
    got = [answer["outputs"]["probabilities"][0] for code, answer in answers if code == 200]
    np.testing.assert_allclose(
        got, trained.predict_proba(p for n, p in enumerate(pairs) if n % 7), atol=1e-5
    )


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


def test_a_ranker_ranks_and_finishes_a_request_under_way_on_sigterm(ranking_server, ranker):
    candidates = ["By card.", "At nine.", ""]
    inputs = {"question": "How do I pay?", "candidates": candidates}
    body = json.dumps({"signature_name": "rank", "inputs": inputs}).encode()

    with ranking_server.connect() as connection:
        connection.request(
            "POST", "/v1/models/faq:predict", body[:9], {"Content-Length": len(body)}
        )
        assert ranking_server.ask(path="/v1/models/faq")[0] == 200
        ranking_server.process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        connection.send(body[9:])
        scores = json.load(connection.getresponse())["outputs"]

    np.testing.assert_allclose(
        scores, ranker.predict((inputs["question"], c) for c in candidates), atol=1e-6
    )
    assert ranking_server.process.wait(30) == 0


def test_a_taken_port_is_refused(command, server, lexical):
    arguments = f"--model={lexical.path}", f"--port={server.port}"

    assert "Cannot listen" in command("serve", *arguments, fails=True)
