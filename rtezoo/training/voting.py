"""`vote`: several runs as one."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rtezoo.data.examples import Examples
from rtezoo.data.tables import Source, separate
from rtezoo.errors import ConfigError
from rtezoo.models.ensembles.vote import Vote, VoteOptions
from rtezoo.progress import log, notices
from rtezoo.runtime.run import Run, as_run
from rtezoo.runtime.run_writer import claim
from rtezoo.tasks.classification.calibration import fit_temperature
from rtezoo.text.labels import label_places, same_labels
from rtezoo.training.splits import describe, remembered

_NEGLIGIBLE = 0.01  # Of an equal share: such a member would cost its time and change nothing.


def vote(
    runs: Sequence[Run | str | os.PathLike[str]],
    *,
    voting: str = "soft",
    weights: Sequence[float] | None = None,
    dev: Source | None = None,
    out: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    code_page: str | None = None,
    overwrite: bool = False,
    verbose: bool = True,
) -> Run:
    """Combines runs that share a label set into one self-contained run.

    Args:
        runs: Two or more runs, or their folders.
        voting: "soft" averages the members' probabilities; "hard" counts their labels.
        weights: One weight per member, at any scale. By default they are equal.
        dev: Labelled pairs to fit the weights on, in place of `weights`, and to calibrate a soft
            vote. A member whose weight is 0 is left out.
        out: The run folder to write. With None, nothing is written.
        columns, label_map, code_page, overwrite, verbose: As in `train`.
    """
    if isinstance(runs, str | os.PathLike | Run) or len(runs) < 2:
        raise ConfigError(f"A vote needs a list of two or more runs, but got {runs!r}.")
    if weights is not None and dev is not None:
        raise ConfigError("Give either `weights` or `dev` to fit them on, not both.")
    kind = VoteOptions.pick({"voting": voting}).voting
    shares = _shares(weights, len(runs))
    inputs = [*(run.path if isinstance(run, Run) else run for run in runs), *separate(dev)]
    with notices(verbose), claim(out, overwrite, inputs) as writer:
        if writer:
            writer.check_unused()
        members = [*map(as_run, runs)]
        _check_labels(members)
        reading: Any = {"columns": columns, "label_map": label_map, "code_page": code_page}
        examples, temperature = None, 1.0
        if dev is not None:
            examples = members[0].read(dev, "dev", **reading)
            for member in members:
                member.check_lengths(examples)
            shares, temperature = fit(members, examples)
        chosen = [(member, float(s)) for member, s in zip(members, shares, strict=True) if s]
        for member, share in zip(members, shares, strict=True):
            log.info(f"{_name(member)}: " + (f"weight {share:.3f}" if share else "left out"))
        if kind == "soft" and examples is None:
            log.info(
                "Without `dev` the vote is not calibrated: it will be less sure than it should."
            )
        if kind == "hard" and shares.max() > 0.5:
            log.warning(f"{_name(members[shares.argmax()])} outvotes all the others together.")
        options = VoteOptions(
            kind, [share for _, share in chosen], temperature if kind == "soft" else 1
        )
        run = Run(Vote(options, [member.model for member, _ in chosen]))
        run.record["members"] = [
            {"model": m.name, "run": m.path and m.path.name, **m.record} for m, _ in chosen
        ]
        run.record |= remembered(run.task, dev, **reading) or _shared_reading(members)
        if examples is not None:
            run.metrics["dev"] = run.evaluate(examples)
            run.record["data"] = {"dev": describe(examples)}
        if writer:
            run.save_to(writer)
    return run


def fit(members: Sequence[Run], dev: Examples) -> tuple[np.ndarray, float]:
    """Returns the weights that give the soft vote the least squared error, and its temperature.

    That error (the Brier score) is convex in the weights, so its minimum is far steadier than the
    peak of accuracy, a step function that a search would overfit.
    """
    from scipy import optimize

    labels, count = members[0].labels, len(members)
    dev = dev.with_labels(labels)
    accepted = dev.accepted()
    votes = np.stack(
        [m.predict_proba(dev.pairs())[:, label_places(labels, m.labels)] for m in members]
    )
    is_two_way = dev.two_way | (accepted.sum(axis=1) > 1)
    missed = 1 - (votes * accepted)[:, is_two_way].sum(axis=2)  # Both sides are off by this much.
    errors = np.hstack([(votes - accepted)[:, ~is_two_way].reshape(count, -1), missed, missed])
    gram = errors @ errors.T / len(dev)
    weights = optimize.minimize(
        lambda w: w @ gram @ w,
        np.full(count, 1 / count),
        jac=lambda w: 2 * gram @ w,
        bounds=[(0, 1)] * count,
        constraints=optimize.LinearConstraint(np.ones(count), 1, 1),
        method="SLSQP",
        tol=1e-12,
    ).x
    weights[weights < _NEGLIGIBLE / count] = 0
    return weights / weights.sum(), fit_temperature(np.average(votes, 0, weights), accepted)


def _shares(weights: Sequence[float] | None, count: int) -> np.ndarray:
    if weights is None:
        return np.full(count, 1 / count)
    try:
        numbers = np.array([float(weight) for weight in weights])
    except (TypeError, ValueError):
        raise ConfigError(f"Weights must be numbers, but got {weights!r}.") from None
    if len(numbers) != count:
        raise ConfigError(f"Got {len(numbers)} weights for {count} runs. Give one for each.")
    if numbers.min() < 0 or not 0 < numbers.sum() < math.inf:
        raise ConfigError(f"Weights must be finite, at least 0 and not all 0, but got {weights!r}.")
    return numbers / numbers.sum()


def _check_labels(members: Sequence[Run]) -> None:
    for member in members:
        if not member.labels:
            raise ConfigError(
                f"{_name(member)} has no labels to vote on. Only entailment runs can vote."
            )
    first, *others = members
    for other in others:
        if not same_labels(first.labels, other.labels):
            raise ConfigError(
                f"Members must share their labels, but {_name(first)} has {list(first.labels)} and "
                f"{_name(other)} has {list(other.labels)}. Train with `label_map` to match them."
            )


def _shared_reading(members: Sequence[Run]) -> dict[str, Any]:
    first, *others = (member.record.get("reading") for member in members)
    return {"reading": first} if first and all(other == first for other in others) else {}


def _name(run: Run) -> str:
    return str(run.path or run.name)
