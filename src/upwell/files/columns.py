"""Finds a table's columns by name, however they are capitalised or spaced."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from upwell.errors import UpwellError

QUERY_NAMES = (
    "query", "user query", "search query", "search term", "search terms", "query text", "query string",
    "search phrase", "search text", "search keyword", "top queries", "queries", "keyword", "keywords", "q",
    "term", "search", "phrase", "suchbegriff", "suchanfrage", "häufigste suchanfragen", "requete", "requête",
    "requêtes les plus fréquentes", "terme de recherche", "consulta", "consultas principales", "término de búsqueda",
    "zoekterm", "zoekopdracht", "termine di ricerca", "termo de pesquisa",
)  # fmt: skip


def simplify(name: str) -> str:
    """`Search Term`, `search_term` and `searchTerm` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def numbered(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [f"column {number}" for number in range(1, width + 1)]


def match_column(names: Sequence[str], aliases: Iterable[str]) -> str | None:
    """The column that has the earliest of these aliases."""
    by_simple_name = {simplify(name): name for name in reversed(names)}
    return next((by_simple_name[alias] for alias in map(simplify, aliases) if alias in by_simple_name), None)


def find_optional_column(
    names: Sequence[str], aliases: Iterable[str], chosen: str | None, *, role: str, source: str
) -> str | None:
    """The column that the user chose, by name or by number from 1, or else one with a usual name."""
    if chosen is None:
        return match_column(names, aliases)
    found = chosen if chosen in names else match_column(names, [chosen])
    if found is None and chosen.isdecimal() and 1 <= int(chosen) <= len(names):
        return names[int(chosen) - 1]
    if found is None:
        raise UpwellError(f"{source} has no column {chosen!r} for --{role}-column; it has {listing(names)}.")
    return found


def find_column(names: Sequence[str], aliases: Iterable[str], chosen: str | None, *, role: str, source: str) -> str:
    """As `find_optional_column`, for a column that must exist. `role` names the option: --ROLE-column."""
    found = find_optional_column(names, aliases, chosen, role=role, source=source)
    if found is None and list(names) == numbered(len(names)):
        raise UpwellError(
            f"{source} has no header, so no {role} column by name; give its number, from 1, with --{role}-column."
        )
    if found is None:
        raise UpwellError(
            f"{source} has no {role} column that Upwell recognises among {listing(names)}; "
            f"name it with --{role}-column."
        )
    return found


def listing(names: Sequence[str], most: int = 15) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
