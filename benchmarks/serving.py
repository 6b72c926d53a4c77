"""Loads `rtezoo serve` with clients that each send one pair at a time, with and without batching.

python -m benchmarks.serving --model=RUN --data=dev.jsonl.gz
"""

import asyncio
import itertools
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import uvloop
from absl import app, flags

import rtezoo
from benchmarks.harness.processes import resident_mb, serving
from benchmarks.harness.tables import markdown, write_section
from rtezoo.cli.startup import start_tensorflow
from rtezoo.data.examples import read_examples

MODEL = flags.DEFINE_string("model", None, "An entailment run.", required=True)
DATA = flags.DEFINE_string("data", None, "Labelled pairs to send.", required=True)
CLIENTS = flags.DEFINE_integer("clients", 32, "Clients at once.")
SECONDS = flags.DEFINE_float("seconds", 60, "How long each server is loaded.")


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    pairs = list(read_examples(DATA.value).pairs())
    pairs = [pairs[n] for n in np.random.default_rng(0).permutation(len(pairs))]
    run, rows = rtezoo.load(MODEL.value), []
    expected = run.predict_proba(pairs)
    bodies = [json.dumps({"instances": [{"premise": p, "hypothesis": h}]}) for p, h in pairs]
    for title, options in {"Default": [], "`--max_batch=1`": ["--max_batch=1"]}.items():
        with serving(MODEL.value, *options) as (url, pid):
            rows.append([title, *uvloop.run(load(url, bodies, expected, pid))])
        print(rows[-1], file=sys.stderr)
    header = ["Server", "Requests/s", "p50, ms", "p99, ms", "Errors", "Largest difference"]
    table = markdown([*header, "MB at a tenth, half and the end"], rows, 6)
    load_note = f"`{Path(MODEL.value).name}`, {CLIENTS.value} clients for {SECONDS.value:g} s."
    write_section("serving", f"{table}\n\n{load_note}")


async def load(url: str, bodies: list[str], expected: np.ndarray, pid: int) -> list[str]:
    latencies: list[float] = []
    answers: list[tuple[int, Any]] = []
    numbers = itertools.cycle(range(len(bodies)))

    async def client(session: aiohttp.ClientSession) -> None:
        while (sent := time.perf_counter()) < began + SECONDS.value:
            async with session.post(url, data=bodies[number := next(numbers)]) as response:
                content = await response.read()
            latencies.append(time.perf_counter() - sent)
            if response.status == 200:
                answers.append((number, content))

    async def watch_memory() -> list[float]:
        sizes = []
        for share in (0.1, 0.4, 0.5):
            await asyncio.sleep(share * SECONDS.value)
            sizes.append(resident_mb(pid))
        return sizes

    async with aiohttp.ClientSession() as session:
        await (await session.post(url, data=bodies[0])).read()
        began, memory = time.perf_counter(), asyncio.create_task(watch_memory())
        await asyncio.gather(*(client(session) for _ in range(CLIENTS.value)))
    got = [json.loads(content)["predictions"][0]["probabilities"] for _, content in answers]
    return [
        f"{len(answers) / SECONDS.value:,.0f}",
        *(f"{1000 * value:.1f}" for value in np.percentile(latencies, [50, 99])),
        str(len(latencies) - len(answers)),
        f"{np.abs(got - expected[[number for number, _ in answers]]).max():.0e}",
        ", ".join(f"{size:,.0f}" for size in await memory),
    ]


if __name__ == "__main__":
    app.run(main)
