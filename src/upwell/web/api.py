"""The dashboard's read-only JSON API."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response

from upwell.api.base import with_times
from upwell.files.output import to_json
from upwell.topics.request import LIVE_KINDS
from upwell.web import schemas
from upwell.web.dashboard import Dashboard, Standpoint
from upwell.web.topics import Board

if TYPE_CHECKING:
    from upwell.relevance.model import Model

TopicId = Annotated[str, Path(description="A topic's id, or the fingerprint of any of its keys.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most rows to give; 1,000 unless given.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="The rows to skip.")]


async def _standpoint(
    as_of: Annotated[str | None, Query(max_length=40, description="Use only searches before this time.")] = None,
    segment: Annotated[list[str] | None, Query(max_length=8, description="Like country=DE.")] = None,
) -> Standpoint:
    return Standpoint(as_of or None, tuple(sorted(filter(None, segment or ()))))


From = Annotated[Standpoint, Depends(_standpoint)]


def listed_topic(board: Board, topic_id: str) -> dict[str, Any]:
    if (topic := board.overview.find(topic_id)) is None:
        raise HTTPException(404, "No topic with that id is new, surging or falling at this time.")
    return topic


def routes(dashboard: Dashboard, model: "Model | None") -> APIRouter:
    api = APIRouter(prefix="/api")

    @api.get("/topics", response_model=list[schemas.Topic])
    async def topics(
        at: From,
        kind: Annotated[
            Literal["new", "surging", "falling", "variant"] | None, Query(description="Default: new and surging.")
        ] = None,
        limit: Limit = 1000,
        offset: Offset = 0,
    ) -> Response:
        """Topics, the most important first."""
        overview = (await dashboard.board(at)).overview
        table = overview.variants if kind == "variant" else overview.topics.drop("row")
        table = table.filter(pl.col("kind").is_in([kind] if kind else LIVE_KINDS))
        return _page_of(with_times(table, overview.timezone), limit, offset)

    @api.get("/topics/{topic_id}", response_model=schemas.Topic)
    async def topic(at: From, topic_id: TopicId) -> Response:
        """One listed topic."""
        board = await dashboard.board(at)
        table = board.overview.topics.filter(row=listed_topic(board, topic_id)["row"]).drop("row")
        return _json(to_json(with_times(table, board.overview.timezone))[1:-1])

    @api.get("/topics/{topic_id}/series", response_model=list[schemas.Step])
    async def series(at: From, topic_id: TopicId) -> Response:
        """A listed topic's searches and users, period by period."""
        board = await dashboard.board(at)
        return _json(to_json(pl.DataFrame(board.overview.series(listed_topic(board, topic_id)["row"]))))

    @api.get("/gaps", response_model=list[schemas.Gap])
    async def gaps(at: From, limit: Limit = 1000, offset: Offset = 0) -> Response:
        """Rising topics by the searches expected to go unanswered."""
        return _page_of((await dashboard.board(at)).overview.gaps, limit, offset)

    @api.post("/score", response_model=list[schemas.Score])
    def score(given: schemas.Candidates) -> Response:
        """Scores one query's candidates with the model named by --relevance, in the order given."""
        if model is None:
            raise HTTPException(404, "No model is loaded; start the server with --relevance MODEL.")
        rows = given.candidates
        signals = [name for name in model.signals if any(name in row for row in rows)]
        ids = {"query_id": ["query"] * len(rows), "doc_id": [str(row.get("doc_id", at)) for at, row in enumerate(rows)]}
        values = {name: [row.get(name) for row in rows] for name in signals}
        scored = model.predict(pl.DataFrame(ids | values, strict=False))
        return _json(to_json(scored.drop("query_id")))

    return api


def _page_of(table: pl.DataFrame, limit: int, offset: int) -> Response:
    response = _json(to_json(table.slice(offset, limit)))
    response.headers["X-Total-Count"] = str(len(table))
    return response


def _json(text: str) -> Response:
    return Response(text, media_type="application/json")
