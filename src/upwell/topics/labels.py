"""Labels and example queries that are fit to share.

Only runs of words that at least two users typed are shown or, without user ids, that stood in three searches.
"""

import polars as pl

from upwell.logs.searches import UNKNOWN_USER
from upwell.text.personal import mask
from upwell.text.words import plain_words

UNLABELLED = "(too rare to show)"

LEAST_SEARCHES = 3

_LONGEST_RUN, _MOST_WORDS = 6, 30
_MOST_PHRASINGS = 200
_TYPICAL_SHARE = 0.1


def phrasings(searches: pl.DataFrame, show_rare: bool) -> pl.DataFrame:
    """The ways in which each `row` of `searches` was typed, most searched first.

    Spellings with the same words are one phrasing: `row, words, query, searches, recent, shared`, and the fields
    from which `shared` follows. `searches` needs `row, query, user, count` and `recent`, a part of `count`.
    """
    typed = searches.group_by("row", "query").agg(*first_tally(), pl.col("recent").sum())
    typed = typed.with_columns(mask(typed["query"]).str.replace_all(r"\s+", " "))
    typed = typed.with_columns(words=plain_words(typed["query"]).list.join(" "))
    # Phones capitalise the first letter, so the most typed spelling is shown in lower case if anyone typed it so.
    lower = pl.col("query").str.to_lowercase()
    typed = typed.with_columns(lower=lower).with_columns(votes=pl.col("searches").sum().over("row", "lower"))
    ranked = typed.sort("votes", "lower", pl.col("query") == pl.col("lower"), "searches", "query", descending=True)
    merged = ranked.group_by("row", "words").agg(pl.col("query").first(), *_tally(), pl.col("recent").sum())
    merged = merged.with_columns(shared=is_shared() | show_rare)
    return merged.sort("row", "recent", "searches", "words", descending=[False, True, True, False])


def describe(phrased: pl.DataFrame) -> pl.DataFrame:
    """`row, label, queries, hidden_queries` from the phrasings of some rows."""
    shared, searches = pl.col("shared"), pl.col("searches")
    described = phrased.group_by("row").agg(
        label=pl.col("query").filter(shared).first(),
        queries=pl.col("query").filter(shared),
        hidden_queries=(~shared).sum().cast(pl.Int64),
        typical=(searches.filter(shared).first() >= _TYPICAL_SHARE * searches.sum()).fill_null(False),
    )
    # Where no one query stands for the topic, the words that its queries have in common do.
    runs = _best_runs(phrased.join(described.filter(~pl.col("typical")), on="row", how="semi"), phrased)
    described = described.join(runs, on="row", how="left")
    return described.select(
        "row", pl.coalesce("run", "label", pl.lit(UNLABELLED)).alias("label"), "queries", "hidden_queries"
    )


def first_tally() -> list[pl.Expr]:
    """Two users typed a thing exactly when the least and greatest of its user hashes differ."""
    users = pl.col("user").filter(pl.col("user") != UNKNOWN_USER)
    anonymous = pl.col("count").filter(pl.col("user") == UNKNOWN_USER).sum()
    return [
        users.min().alias("low"),
        users.max().alias("high"),
        anonymous.alias("anonymous"),
        pl.col("count").sum().alias("searches"),
    ]


def _tally() -> list[pl.Expr]:
    return [pl.col("low").min(), pl.col("high").max(), pl.col("anonymous", "searches").sum()]


def is_shared() -> pl.Expr:
    return (pl.col("low") != pl.col("high")).fill_null(False) | (pl.col("anonymous") >= LEAST_SEARCHES)


def _best_runs(phrased: pl.DataFrame, everything: pl.DataFrame) -> pl.DataFrame:
    """Each row's shared run of words with the highest tf-idf: its searches times the rarity of its words."""
    word_lists = pl.col("words").str.split(" ").list.head(_MOST_WORDS)
    if phrased.is_empty():
        return pl.DataFrame(schema={"row": phrased.schema["row"], "run": pl.String})
    spread = everything.select("row", word=word_lists).explode("word").unique().group_by("word").len()
    rarity = spread.select("word", weight=((everything["row"].n_unique() + 1) / pl.col("len")).log())
    words = (
        phrased.filter(pl.int_range(pl.len()).over("row") < _MOST_PHRASINGS)
        .with_columns(word=word_lists)
        .with_row_index("phrasing")
        .explode("word")
        .join(rarity, on="word", maintain_order="left")
    )
    runs = pl.concat(_runs_of(words, length) for length in range(1, _LONGEST_RUN + 1))
    tallied = runs.unique(["phrasing", "run"]).group_by("row", "run").agg(*_tally(), pl.col("weight").first())
    scored = tallied.filter(is_shared()).with_columns(score=(pl.col("searches") * pl.col("weight")).round(6))
    best = scored.sort("score", "run", descending=[True, False]).unique("row", keep="first")
    return best.select("row", "run")


def _runs_of(words: pl.DataFrame, length: int) -> pl.DataFrame:
    steps = range(length)
    run = pl.concat_str((pl.col("word").shift(-step) for step in steps), separator=" ")
    # Each word pays a toll, so that a run does not grow by words that say little.
    weight = pl.sum_horizontal(pl.col("weight").shift(-step) - pl.col("weight").max() / 4 for step in steps)
    within = pl.col("phrasing") == pl.col("phrasing").shift(1 - length)
    tally = ("phrasing", "row", "low", "high", "anonymous", "searches")
    return words.select(*tally, run=run, weight=weight, within=within).filter("within").drop("within")
