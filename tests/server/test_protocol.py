import json

import numpy as np
import pytest

from rtezoo.server.protocol import answer

VALUES = np.arange(30_000, dtype=np.float32).reshape(-1, 3)
LABELS = np.array([f'"{n}"' for n in range(len(VALUES))], object)
BOTH = {"label": LABELS, "p": VALUES}


@pytest.mark.parametrize(
    ("outputs", "by_row", "expected"),
    [
        ({"p": VALUES}, True, {"predictions": VALUES.tolist()}),
        ({"p": VALUES}, False, {"outputs": VALUES.tolist()}),
        (BOTH, False, {"outputs": {"label": LABELS.tolist(), "p": VALUES.tolist()}}),
        (
            BOTH,
            True,
            {
                "predictions": [
                    {"label": a, "p": b.tolist()} for a, b in zip(LABELS, VALUES, strict=True)
                ]
            },
        ),
    ],
)
def test_a_large_answer_is_the_usual_json_in_small_pieces(outputs, by_row, expected):
    pieces = list(answer(outputs, by_row))

    assert b"".join(pieces).decode() == json.dumps(expected)
    assert all(pieces) and max(map(len, pieces)) < 70_000
