"""What a user asks of `topics`. This module is light, so that a remembered answer needs no other."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from upwell.clock import Duration, parse_duration
from upwell.errors import choose

LIVE_KINDS = ("new", "surging")
KINDS = (*LIVE_KINDS, "falling", "variant")


@dataclass(frozen=True)
class Request:
    kinds: tuple[str, ...] = LIVE_KINDS
    horizons: tuple[int, ...] = ()
    """Empty for those that suit the log."""
    model: str = "auto"
    method: str = "default"
    semantic: str | None = None
    show_rare: bool = False
    catalog: Any = None
    """A file or frame of products."""

    @classmethod
    def of(
        cls,
        section: Mapping[str, Any],
        *,
        kind: str | Iterable[str] | None = None,
        horizon: Duration | Iterable[Duration] | None = None,
        model: str | None = None,
        method: str | None = None,
        semantic: str | bool | None = None,
        show_rare: bool = False,
        catalog: Any = None,
    ) -> "Request":
        """`section` is the [topics] section of the settings, which arguments override."""
        kinds = [name.strip() for entry in _listed(kind) for name in entry.split(",")]
        for name in kinds:
            choose(dict.fromkeys((*KINDS, "all")), name, "kind")
        durations = [
            part for entry in _listed(horizon) for part in (entry.split(",") if isinstance(entry, str) else [entry])
        ]
        semantic = section.get("semantic") if semantic is None else semantic
        if semantic is True:
            from upwell.grouping.encoder import DEFAULT_MODEL

            semantic = DEFAULT_MODEL
        return cls(
            kinds=tuple(name for name in KINDS if name in kinds or "all" in kinds) or LIVE_KINDS,
            horizons=tuple(sorted(set(map(parse_duration, durations)))),
            model=model or "auto",
            method=method or section.get("method", "default"),
            semantic=str(semantic) if semantic else None,
            show_rare=show_rare,
            catalog=section.get("catalog") if catalog is None else catalog,
        )


def main_horizon(columns: Iterable[str]) -> str:
    """The horizon to show where there is room for one: 7d, or else the shortest that a table has."""
    horizons = [name.removeprefix("forecast_") for name in columns if name.startswith("forecast_")]
    return "7d" if "7d" in horizons else horizons[0]


def _listed(value: Any) -> list[Any]:
    return [] if value is None else [value] if isinstance(value, Duration) else list(value)
