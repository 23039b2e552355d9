"""Choices that apply when searches are read. They can change at any time, as stored searches do not depend on them.

They come from `upwell.toml` in the workspace, or a file that the user names, and a call's arguments add to them.
"""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, Unpack

from upwell.clock import Time, parse_time, time_zone
from upwell.errors import UpwellError, choose
from upwell.logs.rules import NOISE_RULES

_SECTIONS = {
    "alerts": {"least_forecast", "kinds", "words", "without_words", "segments", "again_at"},
    "noise": {"keep"},
    "topics": {"catalog", "method", "semantic", "mute", "rename", "merge", "split"},
}


class Viewing(TypedDict, total=False):
    """The keyword arguments of every call that reads searches."""

    as_of: Time | None
    timezone: str | None
    keep: Iterable[str] | None
    segment: str | Iterable[str] | Mapping[str, str] | None
    config: str | os.PathLike[str] | None


@dataclass(frozen=True)
class Settings:
    as_of: int | None = None
    timezone: str | None = None
    keep: tuple[str, ...] = ()
    """Noise rules that are switched off."""
    segments: tuple[tuple[str, str], ...] = ()
    topics: Mapping[str, Any] = field(default_factory=dict)
    """The file's [topics] section."""
    alerts: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def resolve(cls, default_file: Path, **given: Unpack[Viewing]) -> "Settings":
        if unknown := set(given) - set(Viewing.__annotations__):
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        config, as_of, timezone = given.get("config"), given.get("as_of"), given.get("timezone")
        file = _read(Path(config or default_file)) if config or default_file.exists() else {}
        keep = {*_names(file.get("noise", {}).get("keep")), *_names(given.get("keep"))}
        for rule in keep - {"all"}:
            choose(NOISE_RULES, rule, "noise rule")
        time_zone(timezone)
        return cls(
            as_of=None if as_of is None else parse_time(as_of, timezone),
            timezone=timezone,
            keep=tuple(sorted(NOISE_RULES if "all" in keep else keep)),
            segments=parse_segments(given.get("segment")),
            topics=file.get("topics", {}),
            alerts=file.get("alerts", {}),
        )


def _read(path: Path) -> dict[str, Any]:
    try:
        file = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UpwellError(f"Cannot read the settings in {path}: {error}.") from error
    for section, entries in file.items():
        known = choose(_SECTIONS, section, f"section in {path} named")
        for name in entries if isinstance(entries, dict) else [section]:
            choose(dict.fromkeys(sorted(known)), name, f"setting under [{section}] in {path} named")
    if isinstance(catalog := file.get("topics", {}).get("catalog"), str) and "://" not in catalog:
        file["topics"]["catalog"] = str(path.parent / catalog)
    return file


def _names(names: Iterable[str] | None) -> list[str]:
    listed = [names] if isinstance(names, str) else names or []
    return [name.strip().replace("_", "-") for entry in listed for name in str(entry).split(",")]


def parse_segments(segment: str | Iterable[str] | Mapping[str, str] | None) -> tuple[tuple[str, str], ...]:
    if isinstance(segment, Mapping):
        segment = [f"{name}={value}" for name, value in segment.items()]
    pairs = [text.partition("=") for text in ([segment] if isinstance(segment, str) else segment or [])]
    for name, equals, _ in pairs:
        if not equals:
            raise UpwellError(f"--segment takes a name and a value, like country=DE, not {name!r}.")
    return tuple(sorted((name.strip().lower(), value.strip().lower()) for name, _, value in pairs))
