"""A simulated search log with planted topics, and the truth about them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.clock import DAY, HOUR, SECOND, Time, parse_time
from upwell.errors import UpwellError
from upwell.simulation.catalogue import everyday_queries, made_up_names, mistyped, new_products, pick

MOST_SEARCHES = 50_000_000

SHAPES: dict[str, Callable[[Array], Array]] = {
    "spike": lambda age: 3 * np.exp(-age / 1.5),
    "ramp": lambda age: 0.15 + 2 / (1 + np.exp(-(age - 8) / 2.5)),
    "lasting": lambda age: 1 - 0.7 * np.exp(-age),
    "dud": lambda age: np.exp(-age / 0.5),
}
"""Each shape's relative demand by age in days."""

_WEEKDAYS = np.array([1.0, 0.95, 0.95, 0.95, 1.0, 1.2, 1.3])
_TYPO_SHARE, _REPEAT_SHARE = 0.03, 0.08
_DUD_SEARCHES = 4


class Simulation(NamedTuple):
    log: pl.DataFrame
    """`time, user, query`, in time order."""
    truth: pl.DataFrame
    """A row for each planted topic: `topic, shape, first_seen, searches, users`, and its `queries` as typed."""


def simulate(
    searches: int = 100_000, *, days: int = 56, topics: int = 24, seed: int = 0, start: Time = "2026-01-05"
) -> Simulation:
    """A shop's log of about so many searches: a long tail with daily and weekly rhythm, typos, bots and new topics.

    Topics are planted from the 16th day on, or from halfway through a short log. The same seed gives the same log.
    """
    if not (1 <= searches <= MOST_SEARCHES and 1 <= days <= 3660 and 0 <= topics <= 10_000 and seed >= 0):
        raise UpwellError(
            f"A simulation takes 1 to {MOST_SEARCHES:,} searches, 1 to 3,660 days, up to 10,000 topics "
            "and a seed from 0."
        )
    rng, origin = np.random.default_rng(seed), parse_time(start)
    rhythm = _rhythm(origin, days)
    names = made_up_names(topics + 20 + searches // 500, rng)
    planted = _planted(new_products(names[:topics], rng), rhythm, searches / days, rng)
    bots = _bots(days, min(searches // 50, 700 + 24 * days), rng)
    count = max(1, round((searches - len(bots)) / (1 + _REPEAT_SHARE)) - len(planted))
    everyday = pl.DataFrame({"time": _times(rhythm, count, rng), "query": everyday_queries(count, names[topics:], rng)})
    people = _by_people(pl.concat([everyday, planted], how="diagonal"), rng)

    log = pl.concat([people, bots], how="diagonal").filter(pl.col("time") < days * DAY).sort("time", "user", "query")
    log = log.with_columns((pl.col("time") + origin).cast(pl.Datetime("us", "UTC")))
    truth = log.drop_nulls("topic").group_by("topic", "shape", maintain_order=True)
    return Simulation(
        log.select("time", "user", "query"),
        truth.agg(
            first_seen=pl.col("time").min(),
            searches=pl.len(),
            users=pl.col("user").n_unique(),
            queries=pl.col("query").unique().sort(),
        ),
    )


def _rhythm(origin: int, days: int) -> Array:
    """Each hour's relative traffic: quiet at night, and busier at weekends."""
    hours = origin // HOUR + np.arange(24 * days)
    weekday = (hours // 24 + 3) % 7
    return np.asarray((1 - 0.8 * np.cos(2 * np.pi * (hours % 24 - 4) / 24)) * _WEEKDAYS[weekday])


def _times(weights: Array, count: int, rng: np.random.Generator) -> Array:
    return rng.choice(len(weights), count, p=weights / weights.sum()) * HOUR + rng.integers(0, 3600, count) * SECOND


def _planted(products: list[list[str]], rhythm: Array, daily: float, rng: np.random.Generator) -> pl.DataFrame:
    days = len(rhythm) // 24
    frames = [pl.DataFrame(schema={"time": pl.Int64, "query": pl.String, "topic": pl.String, "shape": pl.String})]
    for index, wordings in enumerate(products):
        shape = list(SHAPES)[index % len(SHAPES)]
        age = np.arange(len(rhythm)) / 24 - rng.uniform(min(15, days / 2), days - 0.25)
        demand = np.where(age >= 0, SHAPES[shape](np.maximum(age, 0)), 0) * rhythm
        size = min(max(0.006 * daily, 6), 0.2 * daily / len(products)) * rng.lognormal(0, 0.7)
        count = rng.poisson(_DUD_SEARCHES if shape == "dud" else size * demand.sum() / 24)
        searches = {"time": _times(demand, count, rng), "query": pl.Series(pick(wordings, count, rng), dtype=pl.String)}
        frames.append(pl.DataFrame(searches).with_columns(topic=pl.lit(wordings[0]), shape=pl.lit(shape)))
    return pl.concat(frames)


def _by_people(searches: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Give searches to users, of whom some come often and some search again, and add their typos."""
    users = (len(searches) * rng.random(len(searches)) ** 1.5).astype(np.int64)
    searches = searches.with_columns(user="u" + pl.Series(users).cast(pl.String))
    again = searches.filter(rng.random(len(searches)) < _REPEAT_SHARE)
    waits = (10 + rng.lognormal(6, 2.5, len(again)).clip(max=1e7)).astype(np.int64) * SECOND
    searches = pl.concat([searches, again.with_columns(pl.col("time") + waits)])
    return searches.with_columns(query=mistyped(searches["query"], _TYPO_SHARE, rng))


def _bots(days: int, count: int, rng: np.random.Generator) -> pl.DataFrame:
    """A monitor that asks the same thing all the time, and a scraper and a scanner that each come once."""
    third = count // 3
    scraped = [f"{name} catalogue" for name in made_up_names(third, rng)]
    probes = [
        f"{number}' or {number}={number}--" if number % 2 else f"<script>alert({number})</script>"
        for number in range(third)
    ]
    rush = np.arange(third) * SECOND
    visits = {
        "monitor": (
            np.linspace(0, days * 86_400, third, endpoint=False).astype(np.int64) * SECOND,
            ["uptime check"] * third,
        ),
        "scraper": (int(days * 0.8) * DAY + 3 * HOUR + rush, scraped),
        "scanner": (int(days * 0.9) * DAY + 2 * HOUR + 5 * rush, probes),
    }
    return pl.concat(
        pl.DataFrame({"time": times, "query": pl.Series(queries, dtype=pl.String)}).with_columns(user=pl.lit(user))
        for user, (times, queries) in visits.items()
    )
