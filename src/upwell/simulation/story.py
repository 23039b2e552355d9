"""The simulated shop of the demo: its searches, what came of them, and what it sells."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from upwell.simulation.log import simulate
from upwell.simulation.shop import Shop, simulate_shop

_SEARCHES, _SEARCHES_WITH_RESULT_LISTS = 60_000, 12_000
_CLICKED, _CLICKED_WHEN_SOLD_OUT = 0.55, 0.12
_BOOMING, _BROKEN = "umbrella", "lunch box"


class Story(NamedTuple):
    log: pl.DataFrame
    """`time, user, query, results, clicks`, and `shown` for the searches of `shop`."""
    catalog: pl.DataFrame
    shop: Shop
    """The range whose result lists are logged, and whose true relevance is known."""


def simulate_story(seed: int = 0) -> Story:
    """Of the new products that people want, the shop lacks one and has run out of another."""
    random, simulation = np.random.default_rng(seed), simulate(_SEARCHES, seed=seed)
    log = _with_a_boom_and_a_broken_link(simulation.log, random)
    end = log["time"][-1]
    lately = simulation.truth.filter(pl.col("shape") != "spike", pl.col("first_seen") > end - timedelta(24))
    _, missing, sold_out, *_ = lately.sort("searches", descending=True)["topic"]

    wordings = simulation.truth.select("topic", query="queries").explode("query").unique("query", keep="first")
    log = log.join(wordings, on="query", how="left", maintain_order="left")
    log = log.with_columns(title=pl.coalesce("topic", pl.col("query").str.to_lowercase()))
    stocked = log["title"].value_counts().filter(pl.col("count") >= 3, pl.col("title") != missing).sort("title")
    products = stocked.select(
        id=pl.format("n{}", pl.int_range(pl.len())), title="title", in_stock=pl.col("title") != sold_out
    )
    log = log.join(products, on="title", how="left", maintain_order="left")
    appeal = pl.when(pl.col("title") == sold_out).then(_CLICKED_WHEN_SOLD_OUT).otherwise(_CLICKED)
    clicked = pl.when(pl.Series(random.random(len(log))) < appeal).then("id")
    log = log.select(
        "time",
        "user",
        "query",
        results=pl.when(pl.col("title") == missing).then(0).otherwise(pl.Series(random.integers(3, 90, len(log)))),
        clicks=pl.concat_list(clicked).list.drop_nulls(),
    )

    shop = simulate_shop(_SEARCHES_WITH_RESULT_LISTS, seed=seed)
    # The shop's searches are moved to times of the main log, so that they have its span and rhythm.
    times = log["time"].gather(random.integers(len(log), size=len(shop.log)))
    listed = shop.log.with_columns(
        time=times + pl.Series(random.integers(-1800, 0, len(times)) * 10**6).cast(pl.Duration("us"))
    )
    catalog = pl.concat([products, shop.catalogue.select(products.columns)])
    return Story(
        pl.concat([log, listed], how="diagonal_relaxed").sort("time", "user", "query"),
        catalog.with_columns(pl.col("title").str.to_titlecase()),
        shop,
    )


def _with_a_boom_and_a_broken_link(log: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    days_left = (pl.col("time").max() - pl.col("time")).dt.total_seconds() / 86_400
    booming = log.filter(pl.Series(random.random(len(log))) < 0.05 * (1 - days_left / 6))
    booming = booming.with_columns(query=pl.lit(_BOOMING), user="w" + pl.col("user"))
    steady = log.sample(fraction=0.012, seed=0).with_columns(query=pl.lit(_BROKEN), user="b" + pl.col("user"))
    together = pl.concat([log, booming, steady]).sort("time", "user", "query")
    return together.filter(~(pl.col("query").str.to_lowercase().str.contains(_BROKEN) & (days_left < 5)))
