"""The routes, and the process that serves them."""

import contextlib
import re
import signal
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any, NamedTuple

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import Send

from rtezoo.errors import ConfigError, RtezooError
from rtezoo.runtime.run import Run
from rtezoo.server import protocol
from rtezoo.server.connections import Endpoint, stream
from rtezoo.server.playground import Playground
from rtezoo.server.protocol import HTTPError
from rtezoo.server.scheduling import SMALL_SIZE, Scheduler
from rtezoo.server.servable import Servable

_GRACE_SECONDS = 30
_JSON = "application/json"
# A small request takes Python's lock some dozens of times, and waits this long each time for a
# thread that is reading or writing a large one. Python's default is five times as long.
_SWITCH_SECONDS = 0.001


class Limits(NamedTuple):
    """Rows merged into a batch, requests under way, and bytes in a request's body."""

    batch: int
    queue: int
    body: int


def create_app(run: Run, name: str, limits: Limits) -> FastAPI:
    scheduler = Scheduler(run.predictor, limits.batch, limits.queue)
    servable, playground = Servable(run, scheduler), Playground(run, name, scheduler)

    def check_address(request: Request) -> None:
        asked, version = request.path_params["name"], request.path_params.get("version")
        if asked != name or version not in (None, int(servable.version)):
            which = f"Latest({asked})" if version is None else f"Specific({asked}, {version})"
            raise HTTPError(f"Servable not found for request: {which}", 404)

    async def predict(request: Request, body: bytes, send: Send) -> None:
        check_address(request)
        query = await scheduler.call(len(body), protocol.parse, body, servable.signatures)
        with scheduler.admitting(len(body) + servable.size(query)):
            outputs = await servable.predict(query)
            pieces = protocol.answer(outputs, query.by_row)
            if (size := sum(values.size for values in outputs.values())) <= SMALL_SIZE:
                response = Response(b"".join(pieces), media_type=_JSON)
                await response(request.scope, request.receive, send)
            else:
                await stream(in_turns(size, pieces), _JSON, send)

    async def in_turns(size: int, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
        while piece := await scheduler.call(size, next, pieces, b""):
            yield piece

    async def status(request: Request) -> Response:
        check_address(request)
        fine = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return JSONResponse({"model_version_status": [{"version": servable.version, **fine}]})

    async def metadata(request: Request) -> Response:
        check_address(request)
        spec = {"name": name, "signature_name": "", "version": servable.version}
        signatures = {"signature_def": {"signature_def": servable.describe()}}
        return JSONResponse({"model_spec": spec, "metadata": signatures})

    async def page(request: Request, body: bytes, send: Send) -> None:
        with scheduler.admitting(len(body)):
            response = HTMLResponse(await playground.page(body))
        await response(request.scope, request.receive, send)

    # FastAPI's own pages would load scripts from other sites.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for model in ("/v1/models/{name}", "/v1/models/{name}/versions/{version:int}"):
        app.routes.append(
            Route(f"{model}:predict", Endpoint(predict, limits.body), methods=["POST"])
        )
        app.add_route(model, status)
        app.add_route(f"{model}/metadata", metadata)
    app.routes.append(Route("/", Endpoint(page, limits.body), methods=["GET", "POST"]))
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
        sys.setswitchinterval(_SWITCH_SECONDS)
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


async def _refusal(request: Request, error: Any) -> Response:
    message, status = str(error), getattr(error, "status", 400)
    if isinstance(error, HTTPException):
        message = f"Malformed request: {request.method} {request.url.path}"
    elif not isinstance(error, HTTPError | RtezooError | ClientDisconnect):
        message, status = "The server failed. Its log has the cause.", 500
    content = {"error": message.encode(errors="replace").decode()}
    return JSONResponse(content, status, {"Retry-After": "1"} if status == 429 else None)
