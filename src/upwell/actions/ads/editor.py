"""Rising topics as rows for Google Ads Editor to import."""

import re
from dataclasses import dataclass
from urllib.parse import quote_plus, urlsplit

import polars as pl

from upwell.actions.ads.spending import words_of
from upwell.errors import UpwellError, choose
from upwell.feedback import counted, note
from upwell.text.keys import EMPTY_KEY, fingerprints

MOST_CHARACTERS, MOST_WORDS = 80, 10
MATCH_TYPES = {"phrase": "Phrase", "exact": "Exact", "broad": "Broad"}

_MASKED = r"\[(?:email|phone|number)\]"


@dataclass(frozen=True)
class Campaign:
    name: str
    match_type: str
    final_url: str | None
    most_keywords: int

    def __post_init__(self) -> None:
        choose(MATCH_TYPES, self.match_type.lower(), "match type")
        if not re.match(r"(?!\[\]$)[^\s=+@-][^\x00-\x1f]{0,254}\Z", self.name):
            raise UpwellError(f"{self.name!r} cannot name a campaign; start it with a letter or digit.")
        if self.final_url is not None and not _is_web_address(self.final_url):
            raise UpwellError(
                f"--final-url takes an address like https://shop.example/s?q={{query}}, not {self.final_url!r}."
            )
        if self.most_keywords < 1:
            raise UpwellError("--max-keywords takes a number from 1 up.")


def keyword_rows(topics: pl.DataFrame, campaign: Campaign, taken: pl.Series, language: str) -> pl.DataFrame:
    """One paused keyword for each valid query whose key is not `taken`, in one ad group a topic."""
    queries = topics.select("topic_id", "label", query="queries").explode("query").drop_nulls("query")
    queries = queries.with_columns(keyword=as_keywords(pl.col("query")))
    queries = queries.with_columns(key=fingerprints(queries["keyword"], language))
    valid = queries.filter(pl.col("keyword").is_not_null(), pl.col("key") != EMPTY_KEY)
    fresh = valid.remove(pl.col("key").is_in(taken.implode()))
    # Google reads points and dashes as spaces, and refuses a keyword that it already has.
    distinct = fresh.filter(pl.col("keyword").str.replace_all(r"[ .-]+", " ").is_first_distinct())
    kept = distinct.filter(pl.int_range(pl.len()).over("topic_id") < campaign.most_keywords)
    if invalid := len(queries) - len(valid):
        note(f"Left out {counted(invalid, 'query', 'queries')} that cannot be a keyword.")
    if known := len(valid) - len(fresh):
        note(f"Left out {counted(known, 'query', 'queries')} that the report already bids on or excludes.")
    if surplus := len(distinct) - len(kept):
        note(f"Left out {counted(surplus, 'rarer query', 'rarer queries')}; --max-keywords allows more a topic.")
    columns = {
        "Campaign": pl.lit(campaign.name),
        "Ad Group": _group_names(),
        "Keyword": pl.col("keyword"),
        "Criterion Type": pl.lit(MATCH_TYPES[campaign.match_type.lower()]),
        "Status": pl.lit("Paused"),
    }
    if campaign.final_url is not None:
        urls = [campaign.final_url.replace("{query}", quote_plus(keyword)) for keyword in kept["keyword"]]
        columns["Final URL"] = pl.lit(pl.Series(urls, dtype=pl.String))
    return kept.with_columns(**columns).select(*columns)


def with_negatives(rows: pl.DataFrame, waste: pl.DataFrame) -> pl.DataFrame:
    """Add the wasteful words and terms to each ad group that they could reach and whose keywords they spare.

    A negative cannot be paused. In an ad group it stays idle until that group's keywords are enabled, whereas on
    a campaign that already runs it would act at once.
    """
    groups = rows.group_by("Campaign", "Ad Group", maintain_order=True).agg(
        keywords="Keyword", words=words_of(pl.col("Keyword")).explode()
    )
    negatives = waste.select("kind", Keyword=as_keywords(pl.col("negative"))).drop_nulls()
    pairs = groups.join(negatives, how="cross", maintain_order="left_right")
    shared = words_of(pl.col("Keyword")).list.set_intersection("words").list.len() > 0
    is_word = pl.col("kind") == "word"
    useful = pl.when(is_word).then(~shared).otherwise(shared & ~pl.col("keywords").list.contains(pl.col("Keyword")))
    kind = pl.when(is_word).then(pl.lit("Negative Phrase")).otherwise(pl.lit("Negative Exact"))
    added = pairs.filter(useful).select("Campaign", "Ad Group", "Keyword", kind.alias("Criterion Type"))
    return pl.concat([rows, added], how="diagonal")


def as_keywords(queries: pl.Expr) -> pl.Expr:
    """Lower case, without symbols that Google refuses or reads as operators. Null where nothing valid is left."""
    text = queries.str.normalize("NFKC").str.to_lowercase().str.replace_all("[’‘ʼ`]", "'")
    text = text.str.replace_all(r"[\p{Cf}\p{Variation_Selector}\p{Me}]", "")
    text = text.str.replace_all(r"[^\pL\pM\pN#$&_'+./-]+", " ").str.replace_all(r"(?:^| )[ '+./-]+", " ")
    text = text.str.replace_all(r"[./-]+(?: |$)", " ").str.strip_chars()
    words = text.str.count_matches(r"[^ ./-]+")
    fits = words.is_between(1, MOST_WORDS) & (text.str.len_chars() <= MOST_CHARACTERS)
    return pl.when(fits & ~queries.str.contains(_MASKED)).then(text)


def _group_names() -> pl.Expr:
    """The topic's label, and its id too where labels would clash."""
    name = pl.coalesce(as_keywords(pl.col("label")), pl.col("keyword").first().over("topic_id"))
    clash = pl.col("topic_id").n_unique().over(name) > 1
    return pl.when(clash).then(name + " " + pl.col("topic_id")).otherwise(name)


def _is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not re.search(r"\s", text)
