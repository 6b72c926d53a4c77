import asyncio

from rtezoo.server.queueing import Batcher


def outcomes(requests, **limits):
    """Submits all requests at once. Returns the batches that ran, and each request's outcome."""
    batches = []

    def reciprocals(rows):
        batches.append(rows)
        return {"y": [1 / row for row in rows]}

    async def submit():
        batcher = Batcher(reciprocals, **limits)
        waiting = (batcher.submit(rows, len(rows)) for rows in requests)
        return await asyncio.gather(*waiting, return_exceptions=True)

    return batches, asyncio.run(submit())


def test_requests_are_merged_up_to_the_limit_and_never_split():
    batches, results = outcomes([[1], [2, 4], [5], [1, 1, 1, 1]], max_batch=3, max_queue=9)

    assert batches == [[1, 2, 4], [5], [1, 1, 1, 1]]
    assert results[:3] == [{"y": [1]}, {"y": [0.5, 0.25]}, {"y": [0.2]}]


def test_a_bad_request_fails_alone():
    batches, (first, bad, last) = outcomes([[1], [0], [2]], max_batch=9, max_queue=9)

    assert batches[0] == [1, 0, 2]
    assert (first, type(bad), last) == ({"y": [1]}, ZeroDivisionError, {"y": [0.5]})


def test_a_full_queue_refuses_only_the_newcomer():
    _, (*served, refused) = outcomes([[1], [2], [4]], max_batch=1, max_queue=2)

    assert served == [{"y": [1]}, {"y": [0.5]}] and refused.status == 429
