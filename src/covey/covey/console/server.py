"""The console's HTTP API and page. Viewers ask for news when they are ready, so none is ever queued."""

import inspect
import re
import shutil
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import create_model
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from covey.console import tiles
from covey.console.access import Refused, Tokens, may_command
from covey.console.operations import OPERATIONS, import_file
from covey.console.state import State, encode
from covey.console.station import Station
from uav_core.config import Settings
from uav_core.errors import InputError
from uav_core.textfile import MEGABYTE, stated_format
from uav_geo.features import MAX_BYTES

PAGE = Path(__file__).parent / "page"
MAX_JSON_BYTES, MAX_RASTER_BYTES = MEGABYTE, 8000 * MEGABYTE
USUAL_PORTS = range(8642, 8662)
POLICY = (
    "default-src 'self'; img-src 'self' data: {}; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)
Index = Annotated[int, InPath(ge=0, lt=2**tiles.MAX_ZOOM)]


def make_app(station: Station, tokens: Tokens | None = None, online_tiles: str = "") -> ASGIApp:
    app = FastAPI(title="Covey", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    state, exporting = State(station, online_tiles), threading.Lock()

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return _problems(400, *error.problems)

    @app.exception_handler(OSError)
    def fail(request: Request, error: OSError) -> Response:
        return _problems(507, f"The console could not write to its folder: {error.strerror or error}.")

    @app.exception_handler(RequestValidationError)
    def explain(request: Request, error: RequestValidationError) -> Response:
        problems = (
            f"{'.'.join(map(str, e['loc'][1:])) or 'The request'}: {e['msg']}." for e in error.errors()[:5]
        )
        return _problems(400, *problems)

    @app.get("/api/state")
    def read_state(request: Request, since: int = 0) -> Response:
        """The session, and each part that has changed since the version given."""
        commands = request.scope["may_command"] and not station.is_replay
        return Response(state.since(since, commands), media_type="application/json")

    @app.get("/api/tiles/{use}/{zoom}/{x}/{y}")
    def read_tile(
        use: Literal["base_map", "terrain"],
        zoom: Annotated[int, InPath(ge=0, le=tiles.MAX_ZOOM)],
        x: Index,
        y: Index,
    ) -> Response:
        """A PNG of the base map, or of the terrain's shadows."""
        files = station.draft.used(use) * (max(x, y) < 2**zoom)
        image = tiles.tile(files[0].path(station.folder), use, zoom, x, y) if files else b""
        return Response(image, 200 if image else 204, media_type="image/png")

    @app.put("/api/files/{name}")
    async def write_file(name: str, request: Request) -> Any:
        """Import the file that is the request's body."""
        if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name) or len(name.encode()) > 200:
            raise InputError("That file's name cannot be kept. Rename it.")
        most = MAX_RASTER_BYTES if stated_format(Path(name)) in tiles.RASTERS else MAX_BYTES
        if int(request.headers.get("content-length", 0)) > most:
            raise InputError(f"{name}: over the limit of {most // MEGABYTE:,} MB. Keep only what you need.")
        with TemporaryDirectory(dir=station.folder, prefix=".") as folder:
            with NamedTemporaryFile(dir=folder, delete=False) as received:
                async for chunk in request.stream():
                    received.write(chunk)
            return await run_in_threadpool(import_file, station, name, Path(received.name))

    @app.get("/api/export")
    def read_export(file: Literal["export.zip", "debrief.html"] = "export.zip") -> Response:
        """The files of `covey export` for the mission so far, or its debrief alone."""
        from covey.results.handover import write_handover
        from covey.results.outcome import read_outcome

        if station.phase not in ("launched", "ended", "replay"):
            raise InputError("No mission has been flown yet.")
        with exporting, TemporaryDirectory() as folder:
            (out := Path(folder, "export")).mkdir()
            write_handover(read_outcome(station.log, is_live=station.phase == "launched"), out)
            path = Path(shutil.make_archive(str(out), "zip", out)) if file == "export.zip" else out / file
            return Response(
                path.read_bytes(), headers={"content-disposition": f"attachment; filename={file}"}
            )

    for name, function in OPERATIONS.items():
        app.post(f"/api/{name}", name=name, description=function.__doc__)(_endpoint(function, station))
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return _guarded(app, tokens, station.is_replay, online_tiles)


def _endpoint(function: Callable[..., Any], station: Station) -> Callable[..., Response]:
    fields: dict[str, Any] = {
        name: (each.annotation, ... if each.default is each.empty else each.default)
        for name, each in list(inspect.signature(function).parameters.items())[1:]
    }
    model = create_model(function.__name__, __base__=Settings, **fields)

    def endpoint(arguments: model) -> Response:  # type: ignore[valid-type]
        return Response(encode(function(station, **dict(arguments)) or {}), media_type="application/json")

    return endpoint


def _guarded(app: ASGIApp, tokens: Tokens | None, is_replay: bool, online_tiles: str) -> ASGIApp:
    policy = POLICY.format("/".join(online_tiles.split("/")[:3]))

    def admit(scope: Scope) -> None:
        headers, is_reading = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
        scope["may_command"] = may_command(headers, tokens)
        if is_reading or (is_replay and scope["path"] == "/api/seek"):
            return
        if is_replay or not scope["may_command"]:
            raise Refused(403, "This is a replay." if is_replay else "This link can only look.")
        if "transfer-encoding" in headers:
            raise Refused(411, "State the request's length.")
        if scope["method"] == "POST" and not headers.get("content-type", "").startswith("application/json"):
            raise Refused(415, "Send JSON, with the content type application/json.")
        if scope["method"] == "POST" and int(headers.get("content-length", 0)) > MAX_JSON_BYTES:
            raise Refused(413, f"A request may have up to {MAX_JSON_BYTES:,} bytes.")

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                marks = {"content-security-policy": policy, "x-content-type-options": "nosniff"}
                MutableHeaders(scope=message).update(marks | {"cache-control": "no-store"})
            await send(message)

        answer = app
        try:
            # The page itself holds nothing of the mission.
            if scope["type"] == "http" and (scope["path"].startswith("/api/") or scope["method"] != "GET"):
                admit(scope)
        except Refused as refusal:
            answer = _problems(refusal.status, refusal.problem)
        await answer(scope, receive, send_marked)

    return guarded


def _problems(status: int, *problems: str) -> Response:
    return JSONResponse({"problems": [each.encode(errors="replace").decode() for each in problems]}, status)


def listening(host: str, port: int | None) -> socket.socket:
    """With no port, on the first usual one that is free."""
    for each in USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server(
                (host, each), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            problem = f"Cannot listen on {host} port {each}: {error.strerror}. Change --host or --port."
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise InputError(problem)


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Until a signal."""
    config = uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])
