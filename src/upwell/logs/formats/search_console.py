"""Google Search Console: the bulk export's two tables, and the web page's Queries.csv. They count impressions."""

from dataclasses import replace

import polars as pl

from upwell.files.columns import QUERY_NAMES, match_column
from upwell.files.sources import Table
from upwell.logs.formats.reading import Reading
from upwell.logs.formats.table import TableLog, prepare
from upwell.logs.options import LogOptions
from upwell.logs.searches import SEGMENT

_BULK_NAMES = ("site url", "is anonymized query", "sum top position", "sum position")
_TOP_QUERIES = (
    "top queries", "häufigste suchanfragen", "requêtes les plus fréquentes", "consultas principales",
    "query più frequenti", "meest uitgevoerde zoekopdrachten", "top consultas",
)  # fmt: skip
_IMPRESSIONS = ("impressions", "impressionen", "impresiones", "impressioni", "vertoningen", "impressões")
_CLICKS = ("clicks", "klicks", "clics", "clic", "aantal klikken", "cliques")

HEADER_NAMES = (*_TOP_QUERIES, *_IMPRESSIONS, *_BULK_NAMES)


def fits(table: Table) -> bool:
    def has(*aliases: str) -> bool:
        return match_column(table.columns, aliases) is not None

    bulk = has("data date") and has("query") and has(*_BULK_NAMES)
    return (bulk or has(*_TOP_QUERIES)) and _ending_in(table, _IMPRESSIONS) is not None


def read(table: Table, options: LogOptions) -> Reading:
    names = table.columns
    options = replace(
        options,
        query_column=options.query_column or match_column(names, [*_TOP_QUERIES, *QUERY_NAMES]),
        count_column=options.count_column or _ending_in(table, _IMPRESSIONS),
    )
    others = {
        "click_count": _ending_in(table, _CLICKS),
        "origin": match_column(names, ["site url"]),
        SEGMENT + "site": match_column(names, ["site url"]),
        SEGMENT + "search_type": match_column(names, ["search type"]),
    }
    table, log = prepare(table, options)
    roles = {**log.roles, **{role: name for role, name in others.items() if name}}
    withheld = pl.col(roles["query"]).cast(pl.String).fill_null("") == ""
    return Reading(table, TableLog(replace(log, roles=roles), {"anonymized": withheld}), "search-console", roles)


def _ending_in(table: Table, words: tuple[str, ...]) -> str | None:
    """A comparison of two periods has `Last 28 days Impressions` first, and then the period before."""
    return next((name for name in table.columns if name.casefold().endswith(words)), None)
