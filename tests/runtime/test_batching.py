"""Batches keep within the memory that a model declares. A fake predictor records what it gets."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rtezoo
from rtezoo.costs import Cost, Costs
from rtezoo.models.classifiers.fast_align import FastAlign
from rtezoo.runtime.batching import WORKING_BYTES, batches, in_batches
from rtezoo.runtime.predictor import ModelInfo
from rtezoo.text.vocabulary import split_words
from tests.support import PAIRS, main_output, sample, tiny


class Recorder:
    methods = ("predict",)

    def __init__(self, costs):
        self.info = ModelInfo("fake", "entailment", ("no", "yes"), False, costs)
        self.batches, self.tokenized = [], []

    def __call__(self, method, columns):
        self.batches.append([*zip(*columns, strict=True)])
        return {"size": np.array([*map(len, columns[0])])}

    def count_tokens(self, texts):
        self.tokenized += texts
        return np.array([*map(len, texts if self.info.costs.subwords else split_words(texts))])


@pytest.fixture(scope="module")
def default_costs():
    return rtezoo.build("fast_align").costs


def test_short_pairs_keep_their_large_batches_and_are_not_tokenized_twice(default_costs):
    recorder, rows = Recorder(default_costs), [row[:2] for row in sample("train")] * 4

    in_batches(recorder, "predict", rows, 2)

    assert sorted(recorder.batches) == sorted(batches(rows))
    assert not recorder.tokenized


def test_pairs_of_many_cells_run_one_by_one(default_costs):
    recorder = Recorder(default_costs)

    in_batches(recorder, "predict", [("!" * 4096, "?" * 4096)] * 24, 2)

    assert [*map(len, recorder.batches)] == [1] * 24


def test_threads_share_one_allowance():
    """Each pair takes more than half of it, so no two may ever meet."""
    meeting, met = threading.Barrier(2), []

    class Waiting(Recorder):
        def __call__(self, method, columns):
            try:
                met.append(meeting.wait(0.2))
            except threading.BrokenBarrierError:
                meeting.reset()
            return super().__call__(method, columns)

    recorder = Waiting(Costs(Cost(token=0.3 * WORKING_BYTES)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: in_batches(recorder, "predict", [("a", "b")] * 2, 2), range(2)))

    assert len(recorder.batches) == 4 and not met


def test_a_model_that_likes_small_batches_gets_like_lengths_and_answers_in_order():
    recorder = Recorder(Costs(Cost(1, pads=True), batch_tokens=20, subwords=True))
    sizes = [9, 1, 8, 2, 30, 1]

    found = in_batches(recorder, "predict", [("a" * size, "b") for size in sizes], 2)

    assert found["size"].tolist() == sizes
    got = sorted([len(first) for first, _ in batch] for batch in recorder.batches)
    assert got == [[1, 1, 2], [8, 9], [30]]


def test_only_the_exact_count_refuses_a_pair():
    recorder = Recorder(Costs(Cost(0, cell=WORKING_BYTES / 100**2)))
    spaced, long = " " * 200 + "a", "a " * 101

    assert len(in_batches(recorder, "predict", [(spaced, spaced)], 2)["size"]) == 1
    with pytest.raises(rtezoo.DataError, match=r"^Row 41: running fake on 101 and 101 .* to 100 "):
        in_batches(recorder, "predict", [("a", "b")] * 40 + [(long, long)], 2)


def test_answers_do_not_depend_on_the_parts(monkeypatch):
    model = tiny("fast_align")
    expected = main_output(rtezoo.Run(model), PAIRS)
    monkeypatch.setattr(FastAlign, "costs", Costs(Cost(WORKING_BYTES / 50), batch_tokens=30))

    np.testing.assert_allclose(main_output(rtezoo.Run(model), PAIRS), expected, atol=1e-6)


def test_a_costly_pair_is_refused_by_its_line(trained, tmp_path, command, monkeypatch):
    costs = Costs(Cost(WORKING_BYTES / 500))
    monkeypatch.setattr(type(trained.model), "costs", costs)
    data = tmp_path / "pairs.csv"
    data.write_text(f"premise,hypothesis,label\na,b,neutral\n{'a ' * 600},b,neutral\n")

    for name in ("predict", "evaluate"):
        message = command(name, f"--model={trained.path}", f"--data={data}", fails=True)
        assert "pairs.csv:3: running inner_attention on 600 and 1 tokens" in message


def test_words_of_many_characters_are_not_copied_for_each_deletion():
    with pytest.raises(rtezoo.DataError, match="up to 32,768 characters"):
        rtezoo.Run(tiny("infersent_lstm")).explain(("a" * 999 + " ") * 40, "b")
