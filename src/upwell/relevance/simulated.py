"""Simulated judgements of a shop's search results, for trying things out and for tests."""

import numpy as np
import polars as pl

from upwell.errors import UpwellError

_BRAND_EFFECTS = {"acme": 0.7, "bolt": 0.0, "crest": -0.2, "dune": -0.7}


def simulate(queries: int = 300, *, seed: int = 0) -> pl.DataFrame:
    """Grades from 0 to 3 for 5 to 15 documents of each query.

    They follow `title_score` against the query's other documents, skewed `sales`, `brand` and `in_stock`.
    `stars` is often missing and matters a little; `price` does not matter.
    """
    if queries < 1 or seed < 0:
        raise UpwellError("Simulate at least one query, with a seed of 0 or more.")
    random = np.random.default_rng(seed)
    query = np.repeat(np.arange(queries), random.integers(5, 16, queries))
    match, popularity, quality, noise = random.normal(size=(4, len(query)))
    brand, in_stock = random.integers(len(_BRAND_EFFECTS), size=len(query)), random.random(len(query)) < 0.8
    merit = 1.3 * match + 0.6 * popularity + 0.3 * quality + np.take(list(_BRAND_EFFECTS.values()), brand)
    # As with BM25, a text score means little until it is set beside those of the same query.
    scale = random.lognormal(2, 0.5, queries)[query]
    table = {
        "query_id": [f"q{number}" for number in query],
        "doc_id": [f"d{number}" for number in random.permutation(len(query))],
        "title_score": (scale * np.exp(0.3 * match)).round(3),
        "sales": np.exp(3 + 1.8 * popularity).astype(np.int64),
        "stars": np.where(random.random(len(query)) < 0.2, np.nan, (3.8 + 0.6 * quality).clip(1, 5).round(1)),
        "price": random.uniform(5, 200, len(query)).round(2),
        "brand": np.take(list(_BRAND_EFFECTS), brand),
        "in_stock": in_stock,
        "grade": np.digitize(merit + 0.8 * in_stock + 0.8 * noise, [1.0, 2.0, 3.0]),
    }
    return pl.DataFrame(table, nan_to_null=True)
