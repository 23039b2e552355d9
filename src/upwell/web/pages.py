"""Renders templates. Everything is escaped unless a template says otherwise, and none does."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from upwell.files.output import replacing


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def write_page(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(render(template, **values), encoding="utf-8", errors="replace")


def number(value: float | None) -> str:
    """About three significant digits, with all those before the point."""
    if value is None:
        return ""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("upwell.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    return environment
