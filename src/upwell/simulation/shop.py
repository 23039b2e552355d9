"""A simulated shop: its catalogue, how well each product answers each query, and a log of clicks."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.simulation.catalogue import made_up_names

_THINGS = (
    "armchair", "backpack", "blender", "desk", "drill", "hammock", "jacket", "kettle", "keyboard", "ladder",
    "lamp", "mirror", "pillow", "printer", "rug", "sofa", "speaker", "suitcase", "tent", "toaster",
)  # fmt: skip
_QUALITIES = ("black", "white", "red", "blue", "small", "large", "folding", "vintage", "steel", "travel")
_EXTRAS = ("cover", "spare part", "cleaner", "sticker")
_PRODUCTS_OF_A_THING, _SHOWN, _DAYS = 40, 12, 28
_START = datetime(2026, 3, 1, tzinfo=UTC)

APPEAL = (0.03, 0.2, 0.45, 0.8)
"""The chance that someone who looks at a product clicks it, by its grade."""
DEFINITIONS: dict[str, Any] = {
    "text": ["title", "description"],
    "fields": ["kind", "price", "sales", "stars", "in_stock"],
    "retrieve": {
        "bool": {
            "filter": {"match": {"category": "{{query}}"}},
            "should": [{"match": {"title": "{{query}}"}}, {"match": {"description": "{{query}}"}}],
        }
    },
}
"""The signals of an index of the catalogue, for `relevance.collect`."""


@dataclass(frozen=True)
class Shop:
    catalogue: pl.DataFrame
    """`id, title, description, category, kind, price, sales, stars, in_stock`."""
    truth: pl.DataFrame
    """`query, doc_id, grade` for every product of the thing that a query names. All others have grade 0."""
    log: pl.DataFrame
    """`time, user, query, shown, clicks`."""

    @property
    def signals(self) -> pl.DataFrame:
        """The pairs of `truth` with signals like an engine's, for learning without one."""
        pairs = self.truth.drop("grade").join(self.catalogue, left_on="doc_id", right_on="id", maintain_order="left")
        matches = (_overlap(field).alias(f"{field}_match") for field in DEFINITIONS["text"])
        return pairs.select("query", "doc_id", *matches, *DEFINITIONS["fields"])


def simulate_shop(searches: int = 20_000, *, bias: float = 1.0, churn: float = 0.15, seed: int = 0) -> Shop:
    """The shop ranks by words in the title, and so is fooled by accessories and blind to stock and quality.

    People look at position p with chance p^-`bias`. `churn` is how much rankings vary between searches.
    """
    if searches < 1 or seed < 0:
        raise UpwellError("Simulate at least one search, with a seed of 0 or more.")
    random = np.random.default_rng(seed)
    products = _products(random)
    pairs = _graded(products, random)
    log = _log(pairs, searches, bias, churn, random)
    return Shop(products.drop("thing", "quality", "merit"), pairs.select("query", "doc_id", "grade"), log)


def _products(random: np.random.Generator) -> pl.DataFrame:
    count = len(_THINGS) * _PRODUCTS_OF_A_THING
    merit = random.normal(size=count)
    parts = pl.DataFrame(
        {
            "id": [f"p{number:04}" for number in random.permutation(count)],
            "thing": np.repeat(_THINGS, _PRODUCTS_OF_A_THING),
            "quality": random.choice(_QUALITIES, count),
            "brand": random.choice(made_up_names(30, random), count),
            "extra": random.choice(_EXTRAS, count),
            "merit": merit,
        }
    )
    accessory, titled = pl.Series(random.random(count) < 0.3), pl.Series(random.random(count) < 0.6)
    quality = pl.when(titled | accessory).then("quality")
    title = pl.concat_str("brand", quality, "thing", pl.when(accessory).then("extra"), separator=" ", ignore_nulls=True)
    stars = np.where(random.random(count) < 0.15, np.nan, (3.8 + 0.5 * merit + random.normal(0, 0.3, count)).clip(1, 5))
    return parts.select(
        "id",
        "thing",
        "quality",
        "merit",
        title=title,
        description=pl.format("A {} {} by {}", "quality", pl.when(accessory).then("extra").otherwise("thing"), "brand"),
        category="thing",
        kind=pl.when(accessory).then(pl.lit("accessory")).otherwise(pl.lit("product")),
        price=random.lognormal(3.5, 0.7, count).round(2),
        sales=np.exp(4 + merit + random.normal(0, 0.7, count)).astype(np.int64),
        stars=pl.Series(stars.round(1)).fill_nan(None),
        in_stock=random.random(count) < 0.8,
    )


def _graded(products: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """Each query's candidates stand together, with the `rank_score` that the shop gives them."""
    wishes = pl.DataFrame({"wish": _QUALITIES}).join(pl.DataFrame({"thing": _THINGS}), how="cross")
    pairs = wishes.join(products, "thing").with_columns(query=pl.format("{} {}", "wish", "thing")).sort("query", "id")
    worth = (
        0.7
        + 1.5 * (pl.col("wish") == pl.col("quality"))
        + 0.6 * pl.col("merit")
        + 0.8 * pl.col("in_stock")
        - 2.2 * (pl.col("kind") == "accessory")
        + pl.Series(random.normal(0, 0.3, len(pairs)))
    )
    return pairs.select(
        "query",
        doc_id="id",
        grade=worth.floor().clip(0, 3).cast(pl.Int64),
        rank_score=_overlap("title") + pl.Series(random.normal(0, 0.3, len(pairs))),
    )


def _overlap(field: str) -> pl.Expr:
    words = pl.col(field).str.split(" ")
    return pl.col("query").str.split(" ").list.set_intersection(words).list.len() * 2 / words.list.len().sqrt()


def _log(pairs: pl.DataFrame, searches: int, bias: float, churn: float, random: np.random.Generator) -> pl.DataFrame:
    rows = np.arange(len(pairs)).reshape(-1, _PRODUCTS_OF_A_THING)
    popularity = random.permutation(1 / (np.arange(len(rows)) + 10))
    candidates = rows[random.choice(len(rows), searches, p=popularity / popularity.sum())]
    scores = pairs["rank_score"].to_numpy()[candidates] + random.normal(0, churn, candidates.shape)
    shown = np.take_along_axis(candidates, np.argsort(-scores, axis=1)[:, :_SHOWN], axis=1)
    chances = np.take(APPEAL, pairs["grade"].to_numpy()[shown]) * np.arange(1, _SHOWN + 1) ** -float(bias)
    seconds = np.sort(random.integers(_DAYS * 86_400, size=searches))
    return pl.select(
        time=_START + pl.duration(seconds=pl.lit(seconds)),
        user="u" + pl.Series(random.integers(searches // 2 + 1, size=searches)).cast(pl.String),
        query=pairs["query"].gather(shown[:, 0]),
        shown=_lists(pairs["doc_id"], shown, np.ones(shown.shape, bool)),
        clicks=_lists(pairs["doc_id"], shown, random.random(shown.shape) < chances),
    )


def _lists(ids: pl.Series, rows: Array, kept: Array) -> pl.Series:
    chosen = ids.gather(rows.ravel()).set(pl.Series(~kept.ravel()), None)
    return chosen.reshape(rows.shape).arr.to_list().list.drop_nulls()
