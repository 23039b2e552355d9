"""Builders of small logs with known content."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2026, 1, 5, tzinfo=UTC)
STAPLES = [
    "milk", "bread", "butter", "cheese", "apples", "bananas", "coffee", "rice", "pasta", "onions", "tomatoes",
    "chicken", "yogurt", "honey", "lentils", "spinach", "olives", "flour", "sugar", "salmon",
]  # fmt: skip


def at(days=0.0, seconds=0.0):
    return START + timedelta(days=days, seconds=seconds)


def log_of(rows):
    """From (time, user, query) rows."""
    schema = {"time": pl.Datetime("us", "UTC"), "user": pl.String, "query": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def demand(query, daily, first_day=0, seed=0, hours=(0, 24)):
    """Searches by distinct users, `daily[i]` of them on day `first_day + i`."""
    rng = np.random.default_rng([seed, *query.encode()])
    return log_of(
        [
            (at(first_day + day, int(rng.integers(3600 * hours[0], 3600 * hours[1]))), f"{query}/{day}/{n}", query)
            for day, count in enumerate(daily)
            for n in range(count)
        ]
    )


def grocery(days=42, rate=8, traffic=None, seed=0):
    """A shop in which nothing happens. `traffic` scales each day."""
    rng = np.random.default_rng(seed)
    rates = rate * np.array(traffic if traffic is not None else [1.0] * days)
    return pl.concat(demand(query, rng.poisson(rates), seed=seed) for query in STAPLES)


def csv_text(log):
    return log.write_csv(datetime_format="%Y-%m-%d %H:%M:%S")


def files_of(folder):
    """Every file's content, to show that a workspace is as it was."""
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
