"""A Google Ads search-terms report, read as a log of impressions."""

import re
from dataclasses import replace
from itertools import islice

import polars as pl

from upwell.clock import DAY, to_datetime
from upwell.files.columns import match_column
from upwell.files.sources import Table, TextTable
from upwell.logs.dates import parse_date
from upwell.logs.formats.reading import Reading
from upwell.logs.formats.table import Dated, TableLog, prepare
from upwell.logs.options import LogOptions
from upwell.logs.searches import SEGMENT

TERM_NAMES = (
    "search term", "suchbegriff", "terme de recherche", "término de búsqueda", "termine di ricerca", "zoekterm",
    "termo de pesquisa",
)  # fmt: skip
IMPRESSION_NAMES = ("impr", "impressions", "impressionen", "vertoningen", "vert")
_OWN_NAMES = ("impr", "added/excluded", "ad group", "anzeigengruppe", "advertentiegroep")
_CAMPAIGN = ("campaign", "kampagne", "campagne", "campaña", "campagna", "campanha")
DAY_NAMES = ("day", "tag", "jour", "día", "giorno", "dag", "dia")
TOTAL_ROW = r"(?i)^\s*(?:tota[a-z]*|gesamt)\s?:(?:\s|$)"

HEADER_NAMES = (*TERM_NAMES, *_OWN_NAMES, *_CAMPAIGN)


def fits(table: Table) -> bool:
    return bool(match_column(table.columns, TERM_NAMES) and match_column(table.columns, _OWN_NAMES))


def read(table: Table, options: LogOptions) -> Reading:
    names, days = table.columns, date_range(table)
    options = replace(
        options,
        query_column=options.query_column or match_column(names, TERM_NAMES),
        count_column=options.count_column or match_column(names, IMPRESSION_NAMES),
        time_column=options.time_column or match_column(names, DAY_NAMES),
        user_column="none",
        date=options.date or (to_datetime(days.start * DAY).date() if days else None),
    )
    table, log = prepare(table, options)
    roles = dict(log.roles)
    if campaign := match_column(names, _CAMPAIGN):
        roles |= {"origin": campaign, SEGMENT + "campaign": campaign}
    totals = pl.any_horizontal(
        pl.col(name).cast(pl.String).str.contains(TOTAL_ROW) for name in {names[0], roles["query"]}
    )
    reading = Reading(table, TableLog(replace(log, roles=roles), {"not-data": totals}), "google-ads", roles)
    if not isinstance(table, Dated):
        return reading
    whole_range = days and table.date == str(to_datetime(days.start * DAY).date())
    return replace(reading, roles=roles | {"time": table.date}, days=days if whole_range else None)


def date_range(table: Table) -> range | None:
    """The days named above the header, as in `March 1, 2026 - March 7, 2026`."""
    if not isinstance(table, TextTable):
        return None
    titles = b"".join(islice(table.content(), 1))[: table.layout.start].decode(errors="replace")
    for line in titles.splitlines():
        days = [parse_date(text, day_first=True) for text in re.split(r"\s[-–]\s", line.strip('",;\t '))]
        if len(days) <= 2 and days[0] is not None and days[-1] is not None:
            return range(days[0], days[-1] + 1) or None
    return None
