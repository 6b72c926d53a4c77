"""Pairs with the same words in other roles, labelled by rule, beside pairs whose roles agree.

`benchmarks/understanding.py` scores patterns that are not here. Keep them apart.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from random import Random

from tools.cross_encoder_en.edits import CALENDAR, NAME
from tools.cross_encoder_en.sets import Row, row_of

_FILLERS = {
    "person": "the manager, the clerk, the lawyer, the client, the doctor, the patient, the editor,"
    " the author, the coach, the referee, the landlord, the tenant, the driver, the "
    "officer, the student, the senator, the banker, the artist, the judge, the engineer, "
    "my sister, her uncle, our neighbour, the old man, a young woman, the buyer, the "
    "seller, Anna, Omar, Priya, Tom, Mr. Okafor, Dr. Weiss, Lucia, Chen, Maria Lopez, "
    "David Kim, Sofia, James",
    "body": "the bank, the supplier, the council, the union, the startup, the airline, the "
    "ministry, the insurer, the agency, Acme, Norwood Ltd, Vertex Labs, France, Brazil, "
    "Japan, Canada, the museum",
    "thing": "the sofa, the printer, the van, the blue box, the old model, the new plan, the "
    "laptop, the bridge, the tower, the contract, the first draft, the red wine, rice, "
    "steel, the basic tier",
    "event": "the fire, the outage, the strike, the delay, the price rise, the flood, the merger, "
    "the audit, the protest, the crash, the update, the shortage, stress, inflation, the "
    "election",
}
_VERBS = {
    "person": "paid hired called blamed followed helped warned interviewed trained admired "
    "recommended contacted pushed visited accused promoted insulted rescued invited",
    "body": "sued acquired funded fined criticised defeated supplied billed audited attacked",
    "event": "caused triggered prevented delayed worsened preceded",
}
# The fillers, a statement, another way to say it, and the label once its roles are swapped.
_PATTERNS = [
    ("person", "{a} gave {b} the keys", "{b} got the keys from {a}", "not_entailment"),
    ("person", "{a} sent a letter to {b}", "{a} sent {b} a letter", "not_entailment"),
    ("body", "{a} sold the land to {b}", "{b} bought the land from {a}", "not_entailment"),
    ("body", "{a} lent money to {b}", "{b} borrowed money from {a}", "not_entailment"),
    ("person", "{a} asked {b} to leave", "{b} was asked to leave by {a}", "not_entailment"),
    ("person", "{a} is waiting for {b}", "{a} waits for {b}", "not_entailment"),
    ("person", "{a} is afraid of {b}", "{a} fears {b}", "not_entailment"),
    ("person", "{a} often complains about {b}", "{a} complains about {b}", "not_entailment"),
    ("person", "{a} said that {b} was late", "according to {a}, {b} was late", "not_entailment"),
    ("person", "{a} is the boss of {b}", "{a} is {b}'s boss", "contradiction"),
    ("person", "{a} is older than {b}", "{b} is younger than {a}", "contradiction"),
    ("thing", "{a} is cheaper than {b}", "{b} is more expensive than {a}", "contradiction"),
    ("body", "{a} grew faster than {b}", "{b} grew more slowly than {a}", "contradiction"),
    ("event", "{a} came before {b}", "{a} came earlier than {b}", "contradiction"),
    ("event", "{a} led to {b}", "{b} was a result of {a}", "contradiction"),
    ("thing", "{a} is to the left of {b}", "{b} is to the right of {a}", "contradiction"),
    ("thing", "they replaced {a} with {b}", "{b} took the place of {a}", "contradiction"),
    ("thing", "he ordered {a}, not {b}", "he did not order {b} but {a}", "contradiction"),
    ("thing", "we picked {a} over {b}", "we picked {a} rather than {b}", "contradiction"),
    ("person", "{a} agreed and {b} refused", "{b} refused and {a} agreed", "contradiction"),
    ("person", "{a} got 40 votes and {b} got 25", "{b} got 25 votes", "contradiction"),
    ("person", "{a} met {b}", "{a} and {b} met", "entailment"),
    ("person", "{a} is married to {b}", "{b} and {a} are married", "entailment"),
    ("person", "{a} and {b} went home", "{b} went home", "entailment"),
    ("body", "{a} merged with {b}", "{b} and {a} merged", "entailment"),
    ("thing", "{a} is similar to {b}", "{b} resembles {a}", "entailment"),
    ("thing", "{a} is next to {b}", "{b} is beside {a}", "entailment"),
    ("thing", "they looked at {a} and {b}", "they looked at {b}", "entailment"),
]
_FRAMES = [
    "{}",
    "{}",
    "{}",
    "last year, {}",
    "in the end, {}",
    "the report shows that {}",
    "{} again",
]
_JOINED = re.compile(r",? (?:and|or) ")
# Between two names, these leave it open whether their order matters.
_UNCLEAR = re.compile(r"\b(?:and|or|with|as|is|was|near|married|met|called|named|versus)\b|[,(/;:]")


def from_patterns(count: int, random: Random) -> list[Row]:
    transitive = [
        (kind, f"{{a}} {verb} {{b}}", f"{{b}} was {verb} by {{a}}", "not_entailment")
        for kind, verbs in _VERBS.items()
        for verb in verbs.split()
    ]
    rows = []
    for _ in range(count):
        kind, *forms, label = random.choice(transitive if random.random() < 0.3 else _PATTERNS)
        a, b = random.sample(_FILLERS[kind].split(", "), 2)
        first, second = random.choice([(0, 0), (0, 0), (0, 1)])
        frame = random.choice(_FRAMES)
        premise = sentence(frame.format(forms[first].format(a=a, b=b)))
        if random.random() < (0.3 if first == second else 0.6):
            label = "entailment"
        else:
            a, b = b, a
        hypothesis = random.choice([frame, "{}"]).format(forms[second].format(a=a, b=b))
        rows.append(row_of(premise, sentence(hypothesis), label))
    return rows


def from_sentences(sentences: Sequence[str], count: int) -> list[Row]:
    """Swaps two names of a real sentence. Joined by "and", they say the same."""
    rows = [row for text in sentences if len(text) < 170 for row in _swapped(text)]
    differing = [row for row in rows if row["label"] != "entailment"][: count * 3 // 5]
    copies = [row_of(row["premise"], row["premise"], "entailment") for row in differing[::3]]
    return differing + copies + [row for row in rows if row["label"] == "entailment"][: count // 5]


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _swapped(text: str) -> Iterator[Row]:
    names = [n for n in NAME.finditer(text) if n[0] not in CALENDAR[0] + CALENDAR[1]]
    for a, b in itertools.pairwise(names):
        between = text[a.end() : b.start()]
        swapped = text[: a.start()] + b[0] + between + a[0] + text[b.end() :]
        if a[0] in b[0] or b[0] in a[0]:
            continue
        if _JOINED.fullmatch(between) and a[0].count(" ") == b[0].count(" "):
            yield row_of(text, swapped, "entailment")
            return
        if len(between) > 5 and not _UNCLEAR.search(between):
            yield row_of(text, swapped, "not_entailment")
            return
