"""Groups a log's keys into topics, one day at a time."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError, choose
from upwell.grouping import jaccard, linking
from upwell.grouping.batch import REASONS, Batch
from upwell.grouping.encoder import chosen_model, load_encoder
from upwell.grouping.forest import earliest, roots
from upwell.grouping.memory import Memory
from upwell.text.words import check_language

__all__ = ["GROUPING_VERSION", "METHODS", "Batch", "Grouper"]

GROUPING_VERSION = 5
"""Rises whenever saved state, or the topics that the same searches give, would differ."""

METHODS: dict[str, Callable[[Memory, Array, int, int], Array]] = {"default": linking.link, "jaccard": jaccard.link}

_SETTINGS = "grouper.json"
_HALF_LIFE_DAYS, _HALF_LIFE_PERIODS = 28, 6


class Grouper:
    """The topics of a log so far. The result of a step depends on the state and the batch alone."""

    def __init__(
        self, language: str, method: str = "default", semantic: str | bool | None = None, period_days: int = 1
    ) -> None:
        self._link = choose(METHODS, method, "grouping method")
        self.language, self.method = check_language(language), method
        self.semantic, self.period_days = chosen_model(semantic, method), period_days
        self._half_life = max(_HALF_LIFE_DAYS, _HALF_LIFE_PERIODS * period_days)
        self._memory = Memory.empty()

    def advance(self, batch: Batch) -> pl.DataFrame:
        """Take in a day, and give a row for each key whose membership is new or has changed.

        The columns are `key`; `topic`, the topic's earliest key; `reason`; `via`, the key that it matched;
        and `variant`, whether it is another way to type `via`. A key's latest row is its membership.
        """
        self._memory, changes = self._step(batch)
        return changes

    def preview(self, batch: Batch) -> pl.DataFrame:
        """The rows that `advance` would give, leaving the state as it is."""
        return self._step(batch)[1]

    def _step(self, batch: Batch) -> tuple[Memory, pl.DataFrame]:
        if batch.keys.is_empty():
            return self._memory, _table(self._memory.keys[:0])
        memory, searched = self._memory.absorb(batch, self.language, self._half_life)
        if self.semantic is not None:
            memory = memory.with_meanings(load_encoder(self.semantic), searched, batch.keys["query"])
        return _settle(memory, self._link(memory, searched, batch.day, self.period_days))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._memory.save(folder)
        settings = {name: getattr(self, name) for name in ("language", "method", "semantic", "period_days")}
        (folder / _SETTINGS).write_text(json.dumps({"version": GROUPING_VERSION, **settings}), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Grouper":
        """The grouper that `save` wrote, with its settings."""
        try:
            settings = json.loads((folder / _SETTINGS).read_text("utf-8"))
            version = settings.pop("version")
        except (OSError, ValueError, KeyError) as error:
            raise UpwellError(f"{folder / _SETTINGS} is missing or damaged ({error}).") from error
        if version != GROUPING_VERSION:
            raise UpwellError(f"{folder} holds topics of version {version}; this Upwell reads {GROUPING_VERSION}.")
        grouper = cls(**settings)
        grouper._memory = Memory.load(folder)
        return grouper


def _settle(memory: Memory, keys: Array) -> tuple[Memory, pl.DataFrame]:
    """Name the topics that the links in `keys` form, and list what differs from `memory`."""
    before, retired, root = memory.keys, memory.retired.copy(), roots(keys["via"])
    topics = earliest(
        np.concatenate([root, root[retired["via"]]]),
        *(np.concatenate([keys[name], retired[name]]) for name in ("first_seen", "key")),
    )
    keys["topic"], retired["topic"] = topics[: len(keys)], topics[len(keys) :]
    keys["via_key"], keys["reported"] = keys["key"][keys["via"]], True
    changed = ~before["reported"]
    for name in ("topic", "via_key", "reason", "variant"):
        changed |= keys[name] != before[name]
    moved = retired.compress(retired["topic"] != memory.retired["topic"])
    return replace(memory, keys=keys, retired=retired), _table(np.concatenate([keys.compress(changed), moved]))


def _table(keys: Array) -> pl.DataFrame:
    order = np.argsort(keys["key"])
    return pl.DataFrame(
        [
            pl.Series("key", keys["key"][order]),
            pl.Series("topic", keys["topic"][order]),
            REASONS.gather(keys["reason"][order].astype(np.uint32)),
            pl.Series("via", keys["via_key"][order]),
            pl.Series("variant", keys["variant"][order]),
        ]
    )
