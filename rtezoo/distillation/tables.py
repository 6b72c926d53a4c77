"""The rows that `rtezoo label` reads, and the table that it writes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rtezoo.data import soft_labels
from rtezoo.data.layouts import QUESTIONS, Layout, Pair
from rtezoo.data.question_tables import all_right, faq_label, in_folder, is_folder
from rtezoo.data.tables import Source, describe_sources, read_rows, separate
from rtezoo.distillation.augmentation import HeldOut
from rtezoo.errors import DataError
from rtezoo.text.tokenizer import refuse_long


class Entry(NamedTuple):
    """A row to write. `kind` says how a new pair was made."""

    pair: Pair
    label: str = ""
    question_id: str = ""
    kind: str = ""


def read_entries(
    data: Source, layout: Layout, truncate: bool, table: dict[str, Any]
) -> list[Entry]:
    """Without labels, an FAQ's answers are right: it has one a question, or the user says so."""
    sources, entries = separate(data), []
    is_ranking, layout = layout is QUESTIONS, layout._replace(needs_label=False)
    if is_faq := is_ranking and all_right(table["columns"]):
        table = _without_label(table)
    for number, source in enumerate(sources, 1):
        for row in read_rows(in_folder(source, "train"), layout=layout, **table):
            refuse_long(row.long_texts().items(), truncate)
            name = row.ids.get("question_id", "")
            name = f"{number}:{name}" if name and len(sources) > 1 else name
            entries.append(Entry(row.pair, row.label or "", name))
    if not entries:
        raise DataError(f"{describe_sources(sources)} holds no pairs.")
    if is_ranking and not any(entry.label for entry in entries):
        is_faq |= len({entry.pair[0] for entry in entries}) == len(entries)
    if is_faq:
        return [entry._replace(label=faq_label(entry.pair[1])) for entry in entries]
    return entries


def read_held_out(exclude: Source, layout: Layout, table: dict[str, Any]) -> HeldOut:
    sources = [
        in_folder(each, split)
        for each in separate(exclude)
        for split in (("dev", "test") if is_folder(each) else ("test",))
    ]
    table = _without_label(table)
    return HeldOut(
        row.pair
        for source in sources
        for row in read_rows(source, labelled=False, layout=layout, **table)
    )


def taught_rows(
    entries: Sequence[Entry],
    answers: np.ndarray,
    labels: Sequence[str],
    layout: Layout,
    columns: Mapping[str, str],
) -> Iterator[dict[str, Any]]:
    """Yields each entry with the teacher's answer. A column that no entry fills is left out."""
    theirs = [*map(soft_labels.PROBABILITY.format, labels)] or [soft_labels.SCORE]
    optional = {"label": "label", "question_id": "question_id", soft_labels.AUGMENTATION: "kind"}
    used = {role: part for role, part in optional.items() if any(getattr(e, part) for e in entries)}
    header = _header([*layout.texts, *used, *theirs], columns)
    for entry, answer in zip(entries, answers, strict=True):
        cells: dict[str, Any] = dict(zip(layout.texts, entry.pair, strict=True))
        cells |= {role: getattr(entry, part) for role, part in used.items()}
        cells |= {role: float(f"{p:.5g}") for role, p in zip(theirs, answer.tolist(), strict=True)}
        yield {name: cells.get(role, "") for name, role in header.items()}


def _header(roles: Sequence[str], columns: Mapping[str, str]) -> dict[str, str]:
    """Returns each column's name and role, such that the input's `columns` fit the output too."""
    given = {role: str(column).strip() for role, column in columns.items() if column != "-"}
    places = {role: int(column) - 1 for role, column in given.items() if column.isdecimal()}
    names = {role: column for role, column in given.items() if role not in places}
    order = [role for role in dict.fromkeys([*roles, *given]) if role not in places]
    for role in sorted(places, key=places.__getitem__):
        order += (f"unused_{n + 1}" for n in range(len(order), places[role]))
        order.insert(places[role], role)
    return {names.get(role, role): role for role in order}


def _without_label(table: dict[str, Any]) -> dict[str, Any]:
    columns = {role: name for role, name in (table["columns"] or {}).items() if role != "label"}
    return {**table, "columns": columns}
