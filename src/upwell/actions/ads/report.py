"""Reads a Google Ads search-terms report into one row for each term."""

from dataclasses import dataclass

import polars as pl

from upwell.clock import DAY
from upwell.errors import UpwellError
from upwell.files.columns import QUERY_NAMES, find_column, listing, match_column
from upwell.files.numbers import require_numbers
from upwell.files.sources import Source, Table, open_table
from upwell.files.tables import all_rows
from upwell.files.text import with_totals
from upwell.logs.formats.google_ads import DAY_NAMES, HEADER_NAMES, IMPRESSION_NAMES, TERM_NAMES, TOTAL_ROW, date_range
from upwell.logs.times import parse_times
from upwell.text.keys import fingerprints

MEASURES = ("impressions", "clicks", "cost", "conversions")

_NAMES = {
    "impressions": IMPRESSION_NAMES,
    "clicks": ("clicks", "klicks", "clics", "clic", "klikken", "cliques", "interactions"),
    "cost": ("cost", "kosten", "coût", "coste", "costo", "custo", "spend"),
    "conversions": ("conversions", "conv", "conversiones", "conversioni", "conversies", "conversões"),
    "status": (
        "added/excluded", "hinzugefügt/ausgeschlossen", "ajouté/exclu", "ajoutés/exclus", "añadido/excluido",
        "añadidas/excluidas", "aggiunte/escluse", "toegevoegd/uitgesloten", "adicionada/excluída",
    ),
    "keyword": ("keyword", "search keyword", "mot clé", "palabra clave", "parola chiave", "zoekwoord", "palavra-chave"),
    "currency": ("currency code", "currency", "währungscode", "code de la devise", "código de moneda", "valutacode"),
    "converted cost": ("cost (converted currency)",),
    "converted currency": ("converted currency code",),
}  # fmt: skip
_ADDED = r"(?i)added|hinzugef|ajout|añadid|agregad|aggiunt|toegevoegd|adicionad"
_EXCLUDED = r"(?i)exclu|ausgeschl|esclus|uitgesloten"
_WITHHELD = r"(?i):\s*(?:other|sonstige|andere|autres|otros|altri|overige|outros)\b"


@dataclass(frozen=True)
class Report:
    name: str
    terms: pl.DataFrame
    """`term, key, added, excluded` and the `MEASURES`, which are null where the report lacks them."""
    keywords: pl.Series
    """The account's keywords that the report names."""
    withheld: dict[str, float | None]
    """The measures of the terms that Google does not list."""
    currency: str | None
    days: range | None

    @property
    def end(self) -> int | None:
        """The time at which the report's last day ends."""
        return self.days.stop * DAY if self.days else None

    def has(self, column: str) -> bool:
        return not self.terms[column].has_nulls()

    def require(self, column: str, purpose: str) -> None:
        if not self.has(column):
            heading = {"added": "Added/Excluded", "impressions": "Impr."}.get(column, column.title())
            raise UpwellError(f"{self.name} has no {heading} column, which {purpose}; download it with one.")

    def bid_keys(self, language: str) -> pl.Series:
        """The keys of all that the account bids on."""
        added = self.terms.filter("added")["key"]
        return pl.concat([added, fingerprints(self.keywords, language)]).unique()

    def not_bid(self, language: str) -> pl.DataFrame:
        """The terms that are not excluded, and of which no close variant is bid on."""
        return self.terms.remove(pl.col("excluded") | pl.col("key").is_in(self.bid_keys(language).implode()))

    def decided_keys(self, language: str) -> pl.Series:
        """The keys of all that the account bids on or excludes."""
        return pl.concat([self.bid_keys(language), self.terms.filter("excluded")["key"]])


def read_report(
    source: Source,
    language: str,
    query_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Report:
    expected = [*HEADER_NAMES, *(name for names in _NAMES.values() for name in names), query_column or "query"]
    table = open_table(source, expected, format, encoding)
    term = _term_column(table, query_column)
    cells = all_rows(with_totals(table))
    found = {role: name for role, names in _NAMES.items() if (name := match_column(table.columns, names))}
    labels = [pl.col(name).cast(pl.String).fill_null("").str.strip_chars() for name in {cells.columns[0], term}]
    is_total = pl.any_horizontal(label.str.contains(TOTAL_ROW) for label in labels)
    withheld = is_total & pl.any_horizontal(label.str.contains(_WITHHELD) for label in labels)
    # A total that somebody added by hand has no colon, so the file's own footing tells it.
    rows = all_rows(table).remove(is_total)
    cost, currency = _cost_column(rows, found, table.name)
    found |= {"cost": cost} if cost else {}
    rows = rows.filter(pl.col(term).cast(pl.String).str.strip_chars() != "")
    if rows.is_empty():
        raise UpwellError(f"{table.name} lists no search terms; download it for a longer range of dates.")
    hidden = _measures(cells.filter(withheld), found, table.name)
    keywords = (
        rows[found["keyword"]].cast(pl.String) if found.get("keyword", term) != term else pl.Series(dtype=pl.String)
    )
    return Report(
        table.name,
        _by_term(rows, term, found, table.name, language),
        keywords.drop_nulls().unique(),
        {name: hidden[name].sum() if hidden[name].count() else None for name in MEASURES},  # type: ignore[misc]
        currency,
        date_range(table) or _days(rows),
    )


def _term_column(table: Table, chosen: str | None) -> str:
    # `Keyword` holds what was bid on, and must never be taken for what was typed.
    names = [*TERM_NAMES, *(name for name in QUERY_NAMES if name not in _NAMES["keyword"])]
    term = find_column(table.columns, names, chosen, role="query", source=table.name)
    if not any(match_column(table.columns, _NAMES[role]) for role in ("status", "cost", "converted cost")):
        raise UpwellError(
            f"{table.name} is not a search-terms report: it has neither Cost nor Added/Excluded among "
            f"{listing(table.columns)}."
        )
    return term


def _cost_column(rows: pl.DataFrame, found: dict[str, str], source: str) -> tuple[str | None, str | None]:
    """The column of costs that can be added up, and its currency."""
    for cost, currency in (("cost", "currency"), ("converted cost", "converted currency")):
        codes = rows[found[currency]].cast(pl.String).str.extract("([A-Z]{3})") if currency in found else None
        distinct = [] if codes is None else codes.drop_nulls().unique().sort().to_list()
        if cost in found and len(distinct) <= 1:
            return found[cost], next(iter(distinct), None)
    if "cost" in found:
        raise UpwellError(
            f"{source} has costs in several currencies; download it for one account, or with the column "
            "Cost (Converted currency)."
        )
    return None, None


def _measures(rows: pl.DataFrame, found: dict[str, str], source: str) -> pl.DataFrame:
    columns = {}
    for name in MEASURES:
        whole = name in ("impressions", "clicks")
        numbers = pl.Series(dtype=pl.Float64).clear(len(rows))
        if name in found:
            numbers = require_numbers(rows[found[name]], source, whole=whole).fill_nan(0).fill_null(0)
        for row in (numbers.is_infinite() | (numbers < 0) | (numbers > 1e15)).arg_true().head(1):
            raise UpwellError(f"{source}: column {found[name]!r} cannot be {numbers[row]:g}, as in row {row + 1}.")
        columns[name] = numbers.round().cast(pl.Int64) if whole else numbers
    return pl.DataFrame(columns)


def _by_term(rows: pl.DataFrame, term: str, found: dict[str, str], source: str, language: str) -> pl.DataFrame:
    """A term comes once for each keyword, ad group and day that it was shown in."""
    status = rows[found["status"]].cast(pl.String).fill_null("") if "status" in found else None
    texts = rows[term].cast(pl.String).str.normalize("NFC").str.to_lowercase().str.replace_all(r"[\s\x00]+", " ")
    terms = _measures(rows, found, source).with_columns(
        term=texts.str.strip_chars(),
        added=pl.lit(None, pl.Boolean) if status is None else status.str.contains(_ADDED),
        excluded=False if status is None else status.str.contains(_EXCLUDED),
    )
    totals = [pl.col(name).sum() if name in found else pl.col(name).first() for name in MEASURES]
    terms = terms.group_by("term").agg(pl.col("added", "excluded").max(), *totals).sort("term")
    return terms.with_columns(pl.col("cost", "conversions").round(6), key=fingerprints(terms["term"], language))


def _days(rows: pl.DataFrame) -> range | None:
    name = match_column(rows.columns, DAY_NAMES)
    times = name and parse_times(rows.select(name).to_arrow().column(0), None, day_first=False)
    if not times or not times.valid.all():
        return None
    return range(int(times.microseconds.min()) // DAY, int(times.microseconds.max()) // DAY + 1)
