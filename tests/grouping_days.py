"""Builds a grouper's batches from a few lines of counts."""

import polars as pl

from upwell.grouping.batch import DAY
from upwell.grouping.engine import Batch, Grouper
from upwell.text.keys import fingerprints

WARM_UP = 14
_THINGS = "lamp rug sofa desk tent mug fan drill vase shelf radio scarf kettle ladder mirror pillow".split()  # noqa: SIM905
_KINDS = "red blue small large cheap wooden steel folding vintage outdoor round soft".split()  # noqa: SIM905
EVERYDAY = {f"{kind} {thing}": 1 for kind in _KINDS for thing in _THINGS}


def key_of(query):
    return fingerprints(pl.Series([query]), "english")[0]


class Log:
    """Feeds days to a grouper, and keeps each key's latest row."""

    def __init__(self, **options):
        self.grouper, self.rows, self.first_seen = Grouper("english", **options), {}, {}

    def batch(self, day, users, clicks=(), rewordings=()):
        keys = pl.DataFrame({"query": list(users), "users": list(users.values())})
        keys = keys.with_columns(key=fingerprints(keys["query"], "english"), searches="users")
        times = pl.Series([self.first_seen.setdefault(key, day * DAY + at) for at, key in enumerate(keys["key"])])
        keys = keys.with_columns(first_seen=times, novel=times >= WARM_UP * DAY).unique("key", keep="first")
        clicked = [(key_of(query), document, count) for query, document, count in clicks]
        reworded = [(key_of(query), key_of(following), count) for query, following, count in rewordings]
        return Batch(
            day,
            keys.sort("key"),
            pl.DataFrame(clicked, {"key": pl.UInt64, "document": pl.UInt64, "clicks": pl.Int64}, orient="row"),
            pl.DataFrame(reworded, {"key": pl.UInt64, "next_key": pl.UInt64, "users": pl.Int64}, orient="row"),
        )

    def day(self, day, users, **behaviour):
        changes = self.grouper.advance(self.batch(day, users, **behaviour))
        self.rows |= {row["key"]: row for row in changes.rows(named=True)}
        return self

    def row(self, query):
        return self.rows[key_of(query)]

    def together(self, *queries):
        return len({self.row(query)["topic"] for query in queries}) == 1

    def apart(self, *queries):
        return len({self.row(query)["topic"] for query in queries}) == len(queries)


def shop(users=(), **options):
    """A log whose first day has everyday queries, and these."""
    return Log(**options).day(0, EVERYDAY | dict(users))
