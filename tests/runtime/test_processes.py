"""A run in another process than the one that loaded it."""

import pickle

import numpy as np
import pytest

import rtezoo
from tests.support import PAIRS, in_fresh_process, main_output, tiny

POOL = """
import multiprocessing, rtezoo

def ask(method, function, argument):
    with multiprocessing.get_context(method).Pool(1) as pool:
        try:
            return pool.apply_async(function, [argument]).get(timeout=90)
        except rtezoo.RunError as error:
            return str(error)

run = rtezoo.load(ARGUMENTS[0])
here = run.predict(PAIRS * 20)
forked = [ask("fork", run.predict, PAIRS * 20), ask("fork", rtezoo.load, ARGUMENTS[0])]
print(json.dumps([here, ask("spawn", run.predict, PAIRS * 20), *forked]))
"""


def test_a_run_pickles_whole_whether_or_not_it_was_saved(lexical):
    vote = rtezoo.vote([lexical, rtezoo.Run(tiny("infersent_gru"))], verbose=False)

    for run in (vote, rtezoo.Run(tiny("gru_ranker"))):
        copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(run))))

        assert (copy.labels, copy.record) == (run.labels, run.record)
        np.testing.assert_allclose(main_output(copy, PAIRS), main_output(run, PAIRS), atol=1e-6)


@pytest.mark.slow
def test_a_spawned_worker_answers_and_a_forked_one_says_why_it_cannot(lexical):
    here, spawned, *forked = in_fresh_process(POOL, lexical.path)

    assert spawned == here
    assert all("get_context('spawn')" in message for message in forked)


def test_the_runtime_and_the_server_import_no_tensorflow():
    script = "import sys, rtezoo.server.app\nprint(json.dumps('tensorflow' in sys.modules))"

    assert in_fresh_process(script) is False
