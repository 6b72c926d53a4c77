"""The routes, and the process that serves them."""

import asyncio
import contextlib
import re
import signal
import socket
import sys
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rtezoo.errors import ConfigError, RtezooError
from rtezoo.runtime.run import Run
from rtezoo.server import playground, protocol
from rtezoo.server.protocol import HTTPError
from rtezoo.server.queueing import Batcher
from rtezoo.server.servable import Servable

_GRACE_SECONDS, _DISCARDING_SECONDS, _WAITING_FORMS = 30, 2, 8
_VALUES_ON_THE_LOOP = 10_000  # A larger answer is written in a thread, so that others go on.


class Limits(NamedTuple):
    """Rows merged into a batch, requests waiting for one, and bytes in a request's body."""

    batch: int
    queue: int
    body: int


def create_app(run: Run, name: str, limits: Limits) -> FastAPI:
    servable = Servable(run, limits.batch, limits.queue)
    forms = Batcher(lambda rows: {"page": [playground.page(run, name, *rows)]}, 1, _WAITING_FORMS)

    def check_address(request: Request) -> None:
        asked, version = request.path_params["name"], request.path_params.get("version")
        if asked != name or version not in (None, int(servable.version)):
            which = f"Latest({asked})" if version is None else f"Specific({asked}, {version})"
            raise HTTPError(f"Servable not found for request: {which}", 404)

    async def predict(request: Request) -> Response:
        check_address(request)
        query = protocol.parse(await _body(request, limits.body), servable.signatures)
        outputs = await servable.predict(query)
        if sum(values.size for values in outputs.values()) <= _VALUES_ON_THE_LOOP:
            content = protocol.answer(outputs, query.by_row)
        else:
            content = await asyncio.to_thread(protocol.answer, outputs, query.by_row)
        return Response(content, media_type="application/json")

    async def status(request: Request) -> Response:
        check_address(request)
        fine = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return JSONResponse({"model_version_status": [{"version": servable.version, **fine}]})

    async def metadata(request: Request) -> Response:
        check_address(request)
        spec = {"name": name, "signature_name": "", "version": servable.version}
        signatures = {"signature_def": {"signature_def": servable.describe()}}
        return JSONResponse({"model_spec": spec, "metadata": signatures})

    async def page(request: Request) -> Response:
        form = (await _body(request, limits.body)).decode(errors="replace")
        pages = await forms.submit([dict(parse_qsl(form, keep_blank_values=True))], len(form))
        return HTMLResponse(pages["page"][0])

    # FastAPI's own pages would load scripts from other sites.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for model in ("/v1/models/{name}", "/v1/models/{name}/versions/{version:int}"):
        app.add_route(f"{model}:predict", predict, ["POST"])
        app.add_route(model, status)
        app.add_route(f"{model}/metadata", metadata)
    app.add_route("/", page, ["GET", "POST"])
    for kind in (HTTPError, RtezooError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refusal)
    return app


def serve(run: Run, name: str, host: str, port: int, limits: Limits) -> None:
    """Serves until SIGTERM or SIGINT, and then finishes the requests that are under way."""
    if not re.fullmatch(r"[^/:]+", name):
        raise ConfigError(f"The name {name!r} cannot stand in an address. Give another as `name`.")
    with _listen(host, port) as listener:
        app = create_app(run, name, limits)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS
        )
        # uvicorn repeats the signal once it has stopped. This makes that a normal end.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            print(
                f"Serving {address}/v1/models/{name}:predict\nTry it at {address}/", file=sys.stderr
            )
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another `port` or `host`."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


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


async def _refusal(request: Request, error: Any) -> Response:
    message, status = str(error), getattr(error, "status", 400)
    if isinstance(error, HTTPException):
        message = f"Malformed request: {request.method} {request.url.path}"
    elif not isinstance(error, HTTPError | RtezooError | ClientDisconnect):
        message, status = "The server failed. Its log has the cause.", 500
    content = {"error": message.encode(errors="replace").decode()}
    return JSONResponse(content, status, {"Retry-After": "1"} if status == 429 else None)
