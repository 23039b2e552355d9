"""Which topics deserve an alert, from the [alerts] section of upwell.toml."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from upwell.errors import UpwellError, choose
from upwell.settings import parse_segments
from upwell.text.keys import key_texts
from upwell.topics.labels import UNLABELLED
from upwell.topics.request import LIVE_KINDS

Segment = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Rules:
    kinds: tuple[str, ...] = LIVE_KINDS
    least_forecast: float = 0
    words: tuple[str, ...] = ()
    """If any are given, a topic must have one of them."""
    without_words: tuple[str, ...] = ()
    segments: tuple[Segment, ...] = ()
    """Each is watched by itself."""
    again_at: float = 4
    """How many times larger a topic must get to alert again."""

    @classmethod
    def of(cls, section: Mapping[str, Any]) -> "Rules":
        kinds = _texts(section, "kinds") or LIVE_KINDS
        for kind in kinds:
            choose(dict.fromkeys((*LIVE_KINDS, "falling")), kind, "kind of alert")
        return cls(
            kinds=kinds,
            least_forecast=_number(section, "least_forecast", cls.least_forecast, least=0),
            words=_texts(section, "words"),
            without_words=_texts(section, "without_words"),
            segments=tuple(parse_segments(entry.split(",")) for entry in _texts(section, "segments")),
            again_at=_number(section, "again_at", cls.again_at, least=1.5),
        )

    def choose(self, topics: pl.DataFrame, horizon: str, language: str) -> pl.DataFrame:
        """The topics that pass. One with nothing fit to show waits until it has."""
        large = (pl.col(f"forecast_{horizon}") >= self.least_forecast) | (pl.col("kind") == "falling")
        topics = topics.filter(large, pl.col("kind").is_in(self.kinds), pl.col("label") != UNLABELLED)
        if self.words:
            topics = topics.filter(_mentions(topics, self.words, language))
        return topics.filter(~_mentions(topics, self.without_words, language)) if self.without_words else topics


def _mentions(topics: pl.DataFrame, words: tuple[str, ...], language: str) -> pl.Series:
    """Words match as keys do, so `Shoes` finds `running shoe` and not `shoehorn`."""
    texts = topics.select(text=pl.concat_list("label", "queries")).with_row_index().explode("text")
    wanted = " " + key_texts(pl.Series(words), language) + " "
    found = (" " + key_texts(texts["text"], language) + " ").str.contains_any(wanted.to_list())
    return pl.int_range(len(topics), eager=True).is_in(texts["index"].filter(found).to_list())


def _texts(section: Mapping[str, Any], name: str) -> tuple[str, ...]:
    value = section.get(name, [])
    if not isinstance(value, list) or not all(isinstance(entry, str) for entry in value):
        raise UpwellError(f'Under [alerts], {name} takes a list of texts, like {name} = ["a", "b"].')
    return tuple(value)


def _number(section: Mapping[str, Any], name: str, default: float, least: float) -> float:
    value = section.get(name, default)
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= least:
        raise UpwellError(f"Under [alerts], {name} takes a number from {least} up, not {value!r}.")
    return value
