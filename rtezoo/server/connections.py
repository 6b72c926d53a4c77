"""Reads a request's body, answers while its client is there, and writes a long answer in pieces."""

import asyncio
import contextlib
import gzip
import io
import zlib
from collections.abc import AsyncIterable, Callable, Coroutine
from typing import Any

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from rtezoo.server.protocol import HTTPError

_DISCARDING_SECONDS, _STALLED_SECONDS = 2, 60

Handler = Callable[[Request, bytes, Send], Coroutine[Any, Any, None]]


class Endpoint:
    """An ASGI app that calls `handler` with the whole body, and cancels it if the client goes."""

    def __init__(self, handler: Handler, max_body: int) -> None:
        self.handler, self.max_body = handler, max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        body = await _body(request, self.max_body)
        if "gzip" in request.headers.get("content-encoding", "").lower():
            body = await asyncio.to_thread(_inflated, body, self.max_body)
        answering = asyncio.create_task(self.handler(request, body, send))
        leaving = asyncio.create_task(_disconnection(receive))
        leaving.add_done_callback(lambda _: answering.cancel())
        try:
            await answering
        except asyncio.CancelledError:
            if not leaving.done():
                raise
        finally:
            leaving.cancel()


async def stream(pieces: AsyncIterable[bytes], media_type: str, send: Send) -> None:
    """Sends an answer no faster than its client reads. One that stops reading is given up."""
    headers = [(b"content-type", media_type.encode())]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    with contextlib.suppress(TimeoutError):
        async for piece in pieces:
            async with asyncio.timeout(_STALLED_SECONDS):
                await send({"type": "http.response.body", "body": piece, "more_body": True})
        async with asyncio.timeout(_STALLED_SECONDS):
            await send({"type": "http.response.body"})


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def _body(request: Request, limit: int) -> bytes:
    body, chunks = bytearray(), request.stream()
    if (size := int(request.headers.get("content-length", 0))) <= limit:
        async for chunk in chunks:
            body += chunk
            if (size := len(body)) > limit:
                break
    if size <= limit:
        return bytes(body)
    if body or "expect" not in request.headers:  # A client that is still sending hears no answer.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_DISCARDING_SECONDS):
                async for _ in chunks:
                    pass
    raise HTTPError(f"The body is larger than {limit:,} bytes. Split the request.", 413)


def _inflated(body: bytes, limit: int) -> bytes:
    """Never inflates more than the limit allows, since a few kilobytes can hold gigabytes."""
    try:
        inflated = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise HTTPError(
            f"The body is not the gzip that its Content-Encoding says: {error}. Send it whole, or "
            "send plain JSON without that header."
        ) from None
    if len(inflated) > limit:
        raise HTTPError(f"The body inflates to more than {limit:,} bytes. Split the request.", 413)
    return inflated
