import asyncio

from rtezoo.server.queueing import Batcher


def reciprocals(max_batch=9, budget=99):
    """Returns a batcher, and the list of the batches that it has run."""
    batches = []

    def work(method, rows):
        batches.append(rows)
        return {method: [1 / row for row in rows]}

    return Batcher(work, max_batch, 1, (budget, budget), lambda: 0), batches


def outcomes(requests, methods="yyyy", **limits):
    """Submits all requests at once. Returns the batches that ran, and each request's outcome."""
    batcher, batches = reciprocals(**limits)

    async def submit():
        waiting = map(batcher.submit, methods, requests, map(len, requests))
        return await asyncio.gather(*waiting, return_exceptions=True)

    return batches, asyncio.run(submit())


def test_requests_are_merged_up_to_either_limit():
    for limit in ({"max_batch": 3}, {"budget": 3}):
        batches, results = outcomes([[1], [2, 4], [5, 5], [1, 1, 1, 1]], **limit)

        assert batches == [[1, 2, 4], [5, 5], [1, 1, 1, 1]]
        assert results[:3] == [{"y": [1]}, {"y": [0.5, 0.25]}, {"y": [0.2, 0.2]}]


def test_only_requests_to_one_method_are_merged():
    batches, results = outcomes([[1], [2], [4]], methods="yzy")

    assert batches == [[1, 4], [2]]
    assert results == [{"y": [1]}, {"z": [0.5]}, {"y": [0.25]}]


def test_a_bad_request_fails_alone():
    batches, (first, bad, last) = outcomes([[1], [0], [2]])

    assert batches[0] == [1, 0, 2]
    assert (first, type(bad), last) == ({"y": [1]}, ZeroDivisionError, {"y": [0.5]})


def test_a_cheap_request_passes_costly_ones():
    batches, _ = outcomes([[1, 1, 1], [2, 2, 2], [4]], max_batch=3)

    assert batches == [[4], [1, 1, 1], [2, 2, 2]]


def test_cheap_requests_without_end_do_not_starve_a_costly_one():
    batcher, batches = reciprocals(max_batch=1)

    async def compete():
        costly = asyncio.create_task(batcher.submit("y", [2], 10))

        async def client():
            while not costly.done() and len(batches) < 100:
                await batcher.submit("y", [1], 1)

        await asyncio.gather(client(), client(), costly)

    asyncio.run(compete())

    assert 10 <= batches.index([2]) <= 30  # With two others, it has a third of the thread.


def test_a_cancelled_request_is_left_out():
    batcher, batches = reciprocals()

    async def cancel_one():
        gone, kept = (asyncio.create_task(batcher.submit("y", [n], 1)) for n in (1, 2))
        await asyncio.sleep(0)
        gone.cancel()
        return await kept

    assert asyncio.run(cancel_one()) == {"y": [0.5]} and batches == [[2]]
