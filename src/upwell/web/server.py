"""The dashboard: pages, API, health and metrics."""

import time
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, Histogram, generate_latest

from upwell.clock import SECOND
from upwell.errors import TooEarlyError, UpwellError
from upwell.topics.request import KINDS
from upwell.web import api, assets
from upwell.web.dashboard import Dashboard, Standpoint
from upwell.web.guards import Guard
from upwell.web.pages import render
from upwell.web.snapshots import BusyError

if TYPE_CHECKING:
    from upwell.relevance.model import Model

MOST_REQUEST_BYTES = 2 << 20

_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Referrer-Policy": "no-referrer"}


def application(dashboard: Dashboard, model: "Model | None", token: str | None, check: Callable[[], object]) -> FastAPI:
    """`check` raises if the workspace cannot be read."""
    description = "Read-only. Every call takes as_of and segment, as the commands do."
    app = FastAPI(
        title="Upwell",
        version=version("upwell"),
        description=description,
        docs_url=None,
        redoc_url=None,
        max_body_size=MOST_REQUEST_BYTES,
        telemetry={"auto_configure": False},
    )
    app.include_router(api.routes(dashboard, model))
    app.include_router(_pages(dashboard, app), include_in_schema=False)
    _add_monitoring(app, dashboard, check)
    app.add_middleware(Guard, token=token)

    async def explain(request: Request, error: Exception) -> Response:
        status, reason = _status_of(error)
        if request.url.path.startswith("/api/"):
            return JSONResponse({"detail": reason}, status)
        at = Standpoint(request.query_params.get("as_of"))
        return _page("waiting.html", at, 200 if status == 409 else status, name=dashboard.name, reason=reason)

    for kind in (UpwellError, BusyError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, explain)
    return app


def _status_of(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 400, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()[:5])
        case BusyError():
            return 503, "Too many other dates are being worked out; try again soon."
        case _:
            return 409 if isinstance(error, TooEarlyError) else 400, str(error)


def _pages(dashboard: Dashboard, app: FastAPI) -> APIRouter:
    pages = APIRouter()

    @pages.get("/")
    async def overview(at: api.From) -> Response:
        return _page("overview.html", at, name=dashboard.name, board=await dashboard.board(at))

    @pages.get("/topics/{topic_id}")
    async def topic(at: api.From, topic_id: str) -> Response:
        board = await dashboard.board(at)
        return _page("topic.html", at, board=board, topic=board.topic(api.listed_topic(board, topic_id)))

    @pages.get("/trust")
    async def trust(at: api.From) -> Response:
        return _page("trust.html", at, name=dashboard.name, checks=await dashboard.checks(at))

    @pages.get("/docs")
    async def docs() -> Response:
        return _page("api.html", Standpoint(), api=app.openapi())

    @pages.get("/static/{name}")
    async def script(name: str) -> Response:
        if name not in assets.scripts():
            raise HTTPException(404, "There is no such file.")
        return Response(assets.scripts()[name], media_type="text/javascript", headers={"Cache-Control": "max-age=3600"})

    return pages


def _page(template: str, at: Standpoint, status: int = 200, **values: Any) -> Response:
    query = urlencode({name: value for name, value in at._asdict().items() if value}, doseq=True)
    page = render(template, served=True, query=query and f"?{query}", as_of=(at.as_of or "")[:10], **values)
    return HTMLResponse(page.html, status)


def _add_monitoring(app: FastAPI, dashboard: Dashboard, check: Callable[[], object]) -> None:
    registry = CollectorRegistry()
    seconds = Histogram("upwell_request_seconds", "Time to answer.", ["route", "status"], registry=registry)
    topics = Gauge("upwell_significant_topics", "Topics that chance does not explain.", ["kind"], registry=registry)
    latest = Gauge("upwell_last_search_timestamp_seconds", "The time that topics are as of.", registry=registry)

    @app.middleware("http")
    async def timed(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        started, response = time.perf_counter(), await answer(request)
        route = getattr(request.scope.get("route"), "path", "other")
        seconds.labels(route, response.status_code).observe(time.perf_counter() - started)
        response.headers.update(_HEADERS)
        return response

    @app.get("/health")
    async def health() -> Response:
        """200 while the workspace can be read, and else 503. It needs no token."""
        try:
            check()
        except (UpwellError, OSError):
            return JSONResponse({"status": "unreadable"}, 503)
        return JSONResponse({"status": "ok"})

    @app.get(
        "/metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}},
    )
    async def metrics() -> Response:
        """Prometheus metrics: request times, significant topics by kind, and the time of the last search."""
        if (board := dashboard.ready_board()) is not None:
            latest.set(board.overview.now / SECOND)
            for kind in KINDS[:3]:
                topics.labels(kind).set(len(board.overview.topics.filter("significant", kind=kind)))
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
