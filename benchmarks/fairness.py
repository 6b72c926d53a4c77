"""Times one short pair on `rtezoo serve` while large requests are under way.

python -m benchmarks.fairness --model=fast_align_en --model=RANKER --model=ENCODER
"""

import contextlib
import http.client
import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import numpy as np
from absl import app, flags

from benchmarks.harness.processes import resident_mb, serving
from benchmarks.harness.tables import hardware, markdown, write_section
from rtezoo.tasks.base import SAMPLE

MODELS = flags.DEFINE_multi_string("model", None, "Runs to serve, one at a time.", required=True)
COPIES = flags.DEFINE_integer("copies", 4, "Clients that send each large request at once.")
SECONDS = flags.DEFINE_float("seconds", 10, "How long they wait before they hang up.")
WRITE = flags.DEFINE_bool("write", True, "Put the table into the docs.")

_PAUSE_SECONDS = 0.05


class Load(NamedTuple):
    title: str
    body: str
    is_form: bool = False


def main(_: Sequence[str]) -> None:
    rows = []
    for model in MODELS.value:
        with serving(model) as (url, pid):
            metadata = json.loads(ask(url.replace(":predict", "/metadata")))["metadata"]
            signatures = metadata["signature_def"]["signature_def"]
            fields = [*signatures["serving_default"]["inputs"]]
            small = json.dumps({"instances": [dict.fromkeys(fields, "A dog runs in the park.")]})
            for load in loads(signatures, fields):
                cells = measure(url, small, load)
                peak = f"{resident_mb(pid, peak=True) / 1000:.2f}"
                rows.append([f"`{Path(model).name}`", load.title, *cells, peak])
                print(rows[-1], file=sys.stderr)
    header = ["Model", "Behind", "Alone, ms", "Median, ms", "Longest, ms", "Then, s", "Peak GB"]
    note = f"{COPIES.value} copies of each, for up to {SECONDS.value:g} s. {hardware()}"
    print(report := f"{markdown(header, rows, 5)}\n\n{note}")
    if WRITE.value:
        write_section("fairness", report)


def loads(signatures: Mapping[str, Any], fields: list[str]) -> Iterator[Load]:
    words = [word for word in (SAMPLE / "train.csv").read_text("utf-8").split() if word.isalpha()]
    random = np.random.default_rng(0)

    def texts(count: int, length: int) -> list[str]:
        places = random.integers(len(words), size=(count, length))
        return [" ".join(words[n] for n in row) for row in places]

    yield Load(
        "1,200 pairs of 500 + 500 words",
        json.dumps({"inputs": {field: texts(1200, 500) for field in fields}}),
    )
    if "rank" in signatures:
        inputs = {"question": texts(1, 10), "candidates": texts(20_000, 50)}
        body = {"signature_name": "rank", "inputs": inputs}
        yield Load("`rank` of 20,000", json.dumps(body))
        form = {"question": texts(1, 10)[0], "candidates": "\n".join(texts(500, 1000))}
    else:
        form = dict(zip(fields, texts(2, 1000), strict=True))
    if "embed" in signatures:
        body = {"signature_name": "embed", "inputs": texts(20_000, 3)}
        yield Load("`embed` of 20,000", json.dumps(body))
    yield Load("The page, with texts of 1,000 words", urlencode(form), is_form=True)
    marks = dict(zip(fields, ("!" * 4096, "?" * 4096), strict=True))
    yield Load("24 pairs of 4,096 + 4,096 marks", json.dumps({"instances": [marks] * 24}))


def measure(url: str, small: str, load: Load) -> list[str]:
    """Times the small request alone and behind the load, and then a larger one after the load."""
    alone = np.median([seconds(url, small) for _ in range(20)])
    target = url.partition("/v1/")[0] + "/" if load.is_form else url
    waits: list[float] = []
    with ThreadPoolExecutor(COPIES.value) as pool:
        clients = [pool.submit(impatient, target, load.body) for _ in range(COPIES.value)]
        while not waits or not all(client.done() for client in clients):
            time.sleep(_PAUSE_SECONDS)
            waits.append(seconds(url, small))
        for client in clients:
            client.result()
    (row,) = json.loads(small)["instances"]
    then = seconds(url, json.dumps({"instances": [row] * 1000}))
    return [*(f"{1000 * s:,.0f}" for s in (alone, np.median(waits), max(waits))), f"{then:.1f}"]


def seconds(url: str, body: str) -> float:
    began = time.perf_counter()
    ask(url, body)
    return time.perf_counter() - began


def impatient(url: str, body: str) -> None:
    with contextlib.suppress(TimeoutError):
        ask(url, body, SECONDS.value)


def ask(url: str, body: str | None = None, timeout: float | None = None) -> bytes:
    address = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=timeout)) as server:
        server.request("GET" if body is None else "POST", address.path, body)
        response = server.getresponse()
        content = response.read()
    if response.status != 200:
        raise RuntimeError(f"{url} answered {response.status}: {content[:200]!r}")
    return content


if __name__ == "__main__":
    app.run(main)
