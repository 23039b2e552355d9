"""A person's corrections to topics, from the [topics] section of upwell.toml. Topics are named by their queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.feedback import note
from upwell.text.keys import fingerprints
from upwell.topics.timeline import Timeline


@dataclass(frozen=True)
class Edited:
    timeline: Timeline
    muted: Array
    labels: dict[int, str]


def apply_edits(timeline: Timeline, section: Mapping[str, Any], language: str) -> Edited:
    """Split, then merge, then mute and rename. Searches stay as they are, so any edit can be taken back."""

    def numbers(queries: object, setting: str) -> Array:
        if not isinstance(queries, list) or not all(isinstance(query, str) for query in queries):
            raise UpwellError(f"Under [topics], {setting} is malformed; write it like {_EXAMPLES[setting]}")
        keys = fingerprints(pl.Series(queries, dtype=pl.String), language).to_numpy()
        found = np.flatnonzero(np.isin(timeline.keys, keys))
        for query in np.array(queries)[~np.isin(keys, timeline.keys[found])]:
            note(f"Under [topics], {setting} names {str(query)!r}, which nobody has searched for yet.")
        return found

    def groups(setting: str) -> list[Array]:
        listed = section.get(setting, [])
        listed = listed if isinstance(listed, list) else [listed]
        return [
            numbers([group] if isinstance(group, str) and setting == "split" else group, setting) for group in listed
        ]

    if splits := groups("split"):
        timeline = _split(timeline, splits)
    if merges := groups("merge"):
        timeline = _merge(timeline, merges)
    names = section.get("rename", {})
    if not isinstance(names, dict) or not all(isinstance(label, str) for label in names.values()):
        raise UpwellError(f"Under [topics], rename is malformed; write it like {_EXAMPLES['rename']}")
    labels = {int(timeline.topics[key]): label for query, label in names.items() for key in numbers([query], "rename")}
    return Edited(timeline, timeline.topics[numbers(section.get("mute", []), "mute")], labels)


_EXAMPLES = {
    "mute": 'mute = ["gift card"]',
    "rename": 'rename = { "oat mlk" = "Oat milk" }',
    "merge": 'merge = [["sofa", "couch"]]',
    "split": 'split = [["apple juice", "apple cider"]]',
}


def _split(timeline: Timeline, groups: Sequence[Array]) -> Timeline:
    """Each group becomes a topic, with the keys that joined through its queries."""
    size = len(timeline.keys)
    via, variant, marks = timeline.via.copy(), timeline.variant.copy(), timeline.topics.copy()
    for index, group in enumerate(groups):
        via[group], variant[group], marks[group] = group, False, size + index
    # The key that a whole topic hangs from takes only its own variants along, or nothing would be left behind.
    hung_from = np.concatenate(groups)[timeline.via[np.concatenate(groups)] == np.concatenate(groups)]
    stays = np.isin(via, hung_from) & ~variant
    via[stays] = np.flatnonzero(stays)
    source = via
    for _ in range(size.bit_length()):
        source = source[source]
    marks = np.where(marks[source] >= size, marks[source], marks)
    earliest = np.full(size + len(groups), size)
    np.minimum.at(earliest, marks, np.arange(size))
    return replace(timeline, topics=earliest[marks], via=via, variant=variant)


def _merge(timeline: Timeline, groups: Sequence[Array]) -> Timeline:
    topics = timeline.topics.copy()
    for group in filter(len, groups):
        topics[np.isin(topics, topics[group])] = topics[group].min()
    return replace(timeline, topics=topics)
