"""What the dashboard knows of a live workspace."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from upwell.actions.gaps.results import Judges
from upwell.pipeline.overview import overview
from upwell.pipeline.topics import Analysis
from upwell.pipeline.trust import trust
from upwell.web.snapshots import Snapshots
from upwell.web.topics import Board
from upwell.web.trust import checks


class Standpoint(NamedTuple):
    as_of: str | None = None
    segment: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dashboard:
    name: str
    analyse: Callable[[Callable[[Analysis], Any], Standpoint], Any]
    snapshots: Snapshots
    judges: Judges

    async def board(self, standpoint: Standpoint) -> Board:
        made: Board = await self._kept(self._board, standpoint)
        return made

    def ready_board(self) -> Board | None:
        """The present board if one is at hand. Asking sets the next under way."""
        key = "board", Standpoint()
        self.snapshots.get(key, lambda: self.analyse(self._board, Standpoint()))
        return self.snapshots.last(key)  # type: ignore[no-any-return]

    async def checks(self, standpoint: Standpoint) -> dict[str, Any]:
        horizon = (await self.board(standpoint)).overview.horizon
        return dict(await self._kept(lambda analysis: checks(trust(analysis, horizon)), standpoint, "checks"))

    def _board(self, analysis: Analysis) -> Board:
        board = Board(overview(analysis, self.judges))
        # These are worked out on first use, which should not be during a request.
        _ = board.detailed, board.download
        return board

    async def _kept(self, make: Callable[[Analysis], Any], standpoint: Standpoint, part: str = "board") -> Any:
        future = self.snapshots.get((part, standpoint), lambda: self.analyse(make, standpoint))
        # A visitor who leaves must not cancel what others wait for.
        return future.result() if future.done() else await asyncio.shield(asyncio.wrap_future(future))
