"""Calls that make pictures."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from upwell.api.base import Calls
from upwell.extras import require
from upwell.feedback import note
from upwell.settings import Settings, Viewing
from upwell.workspace.store import MANIFEST, SETTINGS

if TYPE_CHECKING:
    from fastapi import FastAPI

    from upwell.files.sources import Source
    from upwell.pipeline.topics import Analysis
    from upwell.relevance.model import Model
    from upwell.web.pages import Page


class PageCalls(Calls):
    def report(self, file: str | os.PathLike[str] | None = None, *, title: str | None = None, **options: Any) -> Page:
        """One self-contained page, which a notebook shows. `options` are those of `gaps`."""
        from upwell.actions.gaps.results import Judges
        from upwell.web.report import report

        self._check_output(file, *options.values())
        judges, name = Judges.taken_from(options), title or self._store.root.resolve().name
        viewing: Any = {name: options.pop(name) for name in Viewing.__annotations__ if name in options}
        page = self._analyse(lambda analysis: report(analysis, judges, name), viewing, **options)
        if file is not None:
            page.save(file)
        return page

    def dashboard(
        self,
        *,
        token: str | None = None,
        relevance: Model | str | os.PathLike[str] | None = None,
        catalog: Source | None = None,
        show_rare: bool = False,
        **viewing: Unpack[Viewing],
    ) -> FastAPI:
        """The dashboard as an ASGI application. Without a token it answers only to loopback host names."""
        require("fastapi", "serve")
        from upwell.actions.gaps.results import Judges
        from upwell.relevance.model import load
        from upwell.web.assets import chart_library
        from upwell.web.dashboard import Dashboard, Standpoint
        from upwell.web.server import application
        from upwell.web.snapshots import Snapshots

        root = self._store.root
        self._store.manifest()
        settings = Settings.resolve(root / SETTINGS, **viewing)
        chart_library()
        watched = [root / MANIFEST, viewing.get("config") or root / SETTINGS, catalog or settings.topics.get("catalog")]

        def analyse(answer: Callable[[Analysis], Any], at: Standpoint) -> Any:
            asked: Any = viewing | {name: value for name, value in at._asdict().items() if value}
            return self._analyse(answer, asked, catalog=catalog, show_rare=show_rare)

        board = Dashboard(root.resolve().name, analyse, Snapshots(lambda: list(map(_stamp, watched))), Judges())
        model = None if relevance is None else load(relevance)
        board.ready_board()
        return application(board, model, token, self._store.manifest)

    def serve(self, *, host: str = "127.0.0.1", port: int = 8000, token: str | None = None, **options: Any) -> None:
        """Run the `dashboard` until stopped. Any host but loopback needs a token, which UPWELL_TOKEN may give."""
        import socket

        uvicorn = require("uvicorn", "serve")
        from upwell.web.guards import TOKEN_VARIABLE, check_exposure

        token = token or os.environ.get(TOKEN_VARIABLE) or None
        check_exposure(host, token)
        app = self.dashboard(token=token, **options)
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        with socket.create_server((host, port), family=family, backlog=512) as listener:
            # Sockets that are handed to Uvicorn would otherwise wait 40 ms between a response's head and body.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            note(f"Serving http://{shown}:{listener.getsockname()[1]}/ until Ctrl-C.")
            config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2, server_header=False)
            uvicorn.Server(config).run([listener])


def _stamp(file: object) -> object:
    with suppress(OSError, TypeError):
        status = Path(file).stat()  # type: ignore[arg-type]
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None
