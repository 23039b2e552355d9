"""Renders templates. Everything is escaped, except Upwell's own scripts and styles."""

import html
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from upwell.clock import time_zone, to_datetime
from upwell.feedback import counted, note, printable
from upwell.files.output import replacing
from upwell.web import assets, charts

_LONGEST_TEXT = 100
_UNITS = {"s": "second", "m": "minute", "h": "hour", "d": "day"}


@dataclass(frozen=True, repr=False)
class Page:
    """A self-contained page. A notebook shows it in a frame."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as draft:
            draft.write_text(self.html, encoding="utf-8", errors="replace", newline="\n")
        note(f"Wrote the report to {path}.")

    def _repr_html_(self) -> str:
        frame = 'title="Upwell" sandbox="allow-scripts allow-downloads" style="width:100%;height:52rem;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Upwell page of {len(self.html):,} characters>"


def render(template: str, *, served: bool = False, **values: Any) -> Page:
    """A page that is `served` links to its scripts; any other holds them."""
    return Page(_environment().get_template(template).render(served=served, **values))


def number(value: float | None) -> str:
    """About three significant digits, with all those before the point."""
    if value is None:
        return ""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def whole(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value / 1e6:,.1f}M" if value >= 10_000_000 else f"{value:,.0f}"


def percent(share: float | None, digits: int = 0) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def text(typed: object) -> str:
    """Strangers' text, at a length and in a form that cannot disturb the page."""
    typed = str(typed)
    return printable(typed if len(typed) <= _LONGEST_TEXT else typed[: _LONGEST_TEXT - 1] + "…")


def day(time: int, timezone: str | None = None, year: bool = False) -> str:
    moment = to_datetime(time).astimezone(time_zone(timezone))
    return f"{moment.day} {moment:%b}" + f" {moment.year}" * year


def span(duration: str) -> str:
    """`7d` as `7 days`, and `1d` as `day`."""
    amount, unit = re.split("(?=[a-z])", duration)
    return _UNITS.get(unit, unit) if amount == "1" else f"{amount} {_UNITS.get(unit, unit)}s"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("upwell.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {f.__name__: f for f in (number, whole, percent, text, day, span, counted)}
    environment.globals |= {"assets": assets, "charts": charts}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
