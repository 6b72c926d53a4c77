"""No request holds up another. A fake model is held at gates, and time is what it says it is."""

import asyncio
import json
import threading
from urllib.parse import urlencode

import numpy as np
import pytest

import rtezoo
from rtezoo.costs import Cost, Costs
from rtezoo.errors import DataError
from rtezoo.runtime.predictor import ModelInfo
from rtezoo.server import connections, protocol
from rtezoo.server.app import Limits, create_app
from rtezoo.server.protocol import HTTPError
from rtezoo.server.scheduling import Scheduler

PREDICT = "/v1/models/run:predict"
LONG = "held " * 600
FIELDS = {"ranking": ("question", "answer"), "entailment": ("premise", "hypothesis")}
COST = Cost(token=20_000)
LARGE = {  # For each kind of request, the task, the path and the body.
    "predict": ("ranking", PREDICT, {"instances": [{"question": LONG, "answer": LONG}] * 1200}),
    "rank": (
        "ranking",
        PREDICT,
        {"signature_name": "rank", "inputs": {"question": "held", "candidates": ["a b"] * 20_000}},
    ),
    "embed": ("entailment", PREDICT, {"signature_name": "embed", "inputs": [LONG] * 500}),
    "page": ("ranking", "/", urlencode({"question": LONG, "candidates": "a\n" * 500})),
    "explain": ("ranking", "/", urlencode({"question": "a " * 600, "candidates": "b " * 300})),
}


class Gate:
    """Holds the threads that reach it, until it is opened."""

    def __init__(self):
        self._reached, self._open = threading.Event(), threading.Event()
        self.open = self._open.set

    def hold(self):
        self._reached.set()
        assert self._open.wait(60)

    async def reached(self):
        assert await asyncio.to_thread(self._reached.wait, 60)


class Fake:
    """Scores a row by the length of its last text. A call with the word "held" waits at `gate`."""

    methods = ("predict", "embed")

    def __init__(self, task="ranking", seconds_a_token=0.0, cost=COST):
        self.info = ModelInfo("fake", task, ("no", "yes"), False, Costs(cost))
        self.gate, self.calls, self.seconds_a_token = Gate(), [], seconds_a_token
        self.holds = lambda rows: any("held" in text for text in rows[0])

    def __call__(self, method, columns):
        self.calls.append(rows := list(zip(*columns, strict=True)))
        if self.holds(rows):
            self.gate.hold()
        score = np.array([len(row[-1]) for row in rows], np.float32)
        if method == "embed":
            return {"embedding": np.tile(score[:, None], 64)}
        label = np.ones(len(rows), int)
        return {"score": score, "label_id": label, "probabilities": np.eye(2)[label]}

    def tokenize(self, texts):
        return [text.split() for text in texts]

    def count_tokens(self, texts):
        return np.array([*map(len, self.tokenize(texts))])

    def check_lengths(self, texts):
        pass

    def evidence(self, first, second, tokens, label):
        return None

    def clock(self):
        tokens = sum(len(text.split()) for rows in self.calls for row in rows for text in row)
        return self.seconds_a_token * tokens


class Request:
    """A client of the ASGI app. `answer` is a task, and gives the status and the body."""

    def __init__(self, app, body, path=PREDICT, reads=True):
        content = body if isinstance(body, str) else json.dumps(body)
        self._messages, self._reads = asyncio.Queue(), reads
        self._messages.put_nowait({"type": "http.request", "body": content.encode()})
        self.sent = []
        self.answer = asyncio.create_task(self._ask(app, path))

    def leave(self):
        self._messages.put_nowait({"type": "http.disconnect"})

    async def _ask(self, app, path):
        scope = {"type": "http", "method": "POST", "path": path, "headers": [], "query_string": b""}
        await app(scope, self._messages.get, self._send)
        body = b"".join(message.get("body", b"") for message in self.sent)
        return (self.sent[0]["status"], body.decode()) if self.sent else None

    async def _send(self, message):
        self.sent.append(message)
        if "body" in message and not self._reads:
            await asyncio.Event().wait()


def serve(fake, scenario, queue=99):
    app = create_app(rtezoo.Run(fake), "run", Limits(batch=256, queue=queue, body=2**23))
    fake.calls.clear()

    async def main():
        try:
            return await asyncio.wait_for(scenario(app), 50)
        finally:
            fake.gate.open()

    return asyncio.run(main())


def large_request(kind):
    task, path, body = LARGE[kind]
    fake = Fake(task)
    if kind == "explain":  # It is held once it has begun to delete words.
        fake.holds = lambda rows: 100 < len(rows[0][0].split()) < 600
    return fake, path, body


async def small_answer(app, task="ranking"):
    status, _ = await Request(
        app, {"instances": [dict.fromkeys(FIELDS[task], "A dog runs.")]}
    ).answer
    return status


@pytest.mark.parametrize("kind", LARGE)
def test_small_requests_are_answered_while_several_large_ones_are_under_way(kind):
    fake, path, body = large_request(kind)

    async def scenario(app):
        large = [Request(app, body, path).answer for _ in range(3)]
        await fake.gate.reached()
        assert await small_answer(app, fake.info.task) == 200
        form = "question=a&candidates=b&premise=a&hypothesis=b"
        assert "<h2>" in (await Request(app, form, "/").answer)[1]
        assert not any(answer.done() for answer in large)
        fake.gate.open()
        return await asyncio.gather(*large)

    first, *others = serve(fake, scenario)

    assert first[0] == 200 and 'role="alert"' not in first[1] and others == [first, first]


@pytest.mark.parametrize("kind", LARGE)
def test_the_work_of_a_client_that_has_gone_is_dropped(kind):
    fake, path, body = large_request(kind)

    async def scenario(app):
        running, waiting = Request(app, body, path), Request(app, body, path)
        await fake.gate.reached()
        for request in (running, waiting):
            request.leave()
            assert await request.answer is None
        fake.gate.open()
        # Its slices would take turns with any that were left.
        after = {"instances": [dict.fromkeys(FIELDS[fake.info.task], "after " * 4000)] * 30}
        assert (await Request(app, after).answer)[0] == 200

    serve(fake, scenario)

    held = [rows for rows in fake.calls if fake.holds(rows)]
    assert 1 <= len(held) <= 3  # The parts of one slice.


def test_small_requests_are_merged_even_beside_a_large_one():
    fake = Fake()

    async def scenario(app):
        Request(app, LARGE["predict"][2])
        await fake.gate.reached()
        bodies = ({"instances": [{"question": "a", "answer": "b" * n}]} for n in range(40))
        return await asyncio.gather(*(Request(app, body).answer for body in bodies))

    answers = serve(fake, scenario)

    assert [json.loads(body) for _, body in answers] == [{"predictions": [n]} for n in range(40)]
    assert [len(rows) for rows in fake.calls if not fake.holds(rows)] == [40]


@pytest.mark.parametrize("step", ["parse", "_plain"])
def test_reading_or_writing_a_large_request_stalls_no_other(monkeypatch, step):
    fake, plain = Fake("entailment"), getattr(protocol, step)

    def held(value, *rest):
        if len(value) > (10_000 if step == "parse" else 1):
            fake.gate.hold()
        return plain(value, *rest)

    async def scenario(app):
        large = Request(app, {"signature_name": "embed", "inputs": ["a"] * 9000}).answer
        await fake.gate.reached()
        assert await small_answer(app, "entailment") == 200 and not large.done()
        fake.gate.open()
        return await large

    monkeypatch.setattr(protocol, step, held)

    assert json.loads(serve(fake, scenario)[1]) == {"outputs": [[1] * 64] * 9000}


def test_a_full_queue_refuses_the_newcomer_until_a_client_goes():
    fake = Fake()

    async def scenario(app):
        large = Request(app, LARGE["rank"][2])
        await fake.gate.reached()
        refused = await small_answer(app)
        large.leave()
        await large.answer
        return refused, await small_answer(app)

    assert serve(fake, scenario, queue=1) == (429, 200)


def test_a_client_that_stops_reading_loses_its_place(monkeypatch):
    monkeypatch.setattr(connections, "_STALLED_SECONDS", 0)

    async def scenario(app):
        stalled = Request(app, {"signature_name": "embed", "inputs": ["a"] * 9000}, reads=False)
        await stalled.answer
        return len(stalled.sent), await small_answer(app, "entailment")

    assert serve(Fake("entailment"), scenario, queue=1) == (2, 200)


def test_large_requests_that_fill_the_memory_keep_out_only_large_ones():
    scheduler = Scheduler(Fake(), 256, 99)

    def admit(size):
        with scheduler.admitting(size):
            return True

    with scheduler.admitting(2**30):
        assert admit(1000)
        with pytest.raises(HTTPError, match="queue is full"):
            admit(2**20)
    with scheduler.admitting(2**20):
        assert admit(2**20)


def submit(fake, *requests):
    scheduler = Scheduler(fake, 256, 99, fake.clock)

    async def main():
        return await asyncio.gather(*(scheduler.submit("predict", rows) for rows in requests))

    return asyncio.run(main())


@pytest.mark.parametrize(("seconds_a_token", "rows_a_call"), [(1e-4, 2500), (50e-4, 50)])
def test_a_slice_takes_a_second_however_slow_the_model(seconds_a_token, rows_a_call):
    fake = Fake(seconds_a_token=seconds_a_token)
    rows = [("a", "b" * (n % 7 + 1)) for n in range(8 * rows_a_call)]

    (outputs,) = submit(fake, rows)

    assert outputs["score"].tolist() == [n % 7 + 1 for n in range(len(rows))]
    assert max(map(len, fake.calls)) == pytest.approx(rows_a_call, abs=1)  # Two make a slice.


def test_large_requests_take_turns_so_that_the_shorter_ends_first():
    fake = Fake(seconds_a_token=0.005)

    submit(fake, [("long", "a")] * 2000, [("short", "a")] * 300)

    order = [question for rows in fake.calls for question, _ in rows]
    assert order[-1000:] == ["long"] * 1000


def test_a_pair_that_is_too_costly_is_refused_by_its_row_before_any_work():
    fake = Fake(cost=Cost(token=1, cell=1000))

    with pytest.raises(DataError, match=r"Row 301: .* 2,000 and 2,000 tokens"):
        submit(fake, [("a", "b")] * 300 + [("a " * 2000,) * 2])
    assert not fake.calls
