"""Fair turns for contestants on a noisy machine."""

import time
from collections.abc import Callable, Mapping
from typing import Any

Timer = Callable[[], float]
"""Does one pass, and returns its seconds."""

_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 7


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def one_turn(timers: Mapping[str, Timer]) -> dict[str, float]:
    taken = {}
    for name, timer in timers.items():
        time.sleep(0.02)  # Lets the last library's threads stop spinning.
        taken[name] = timer()
    return taken


def in_rounds(
    timers: Mapping[str, Timer], rounds: int, budget: float = 0
) -> dict[str, list[float]]:
    """Returns each one's seconds in `rounds` rounds, and in a few more while `budget` seconds last.

    The order is reversed in every other round, so that a drift in speed favours nobody.
    """
    times: dict[str, list[float]] = {name: [] for name in timers}
    began = time.perf_counter()
    for done in range(max(rounds, _MOST_ROUNDS)):
        if done >= rounds and time.perf_counter() - began > budget:
            break
        for name, taken in one_turn(
            dict(reversed([*timers.items()])) if done % 2 else timers
        ).items():
            times[name].append(taken)
    return times


def quickest(timers: Mapping[str, Timer], budget: float = 0) -> dict[str, float]:
    """Returns each one's quickest pass of two or more. Noise only ever adds time."""
    return {name: min(each) for name, each in in_rounds(timers, _FEWEST_ROUNDS, budget).items()}
