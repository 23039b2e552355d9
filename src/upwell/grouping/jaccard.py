"""The volume paper's method: agglomerative clustering by the Jaccard distance to a cluster's tf-idf label.

The paper gives no threshold or label length. Its examples have labels of up to five words, and the threshold
is the one that did best on three labelled lists.
"""

import numpy as np

from upwell.arrays import Array
from upwell.grouping.batch import Reason
from upwell.grouping.centroids import centres, merges, overlaps, renumbered
from upwell.grouping.forest import roots
from upwell.grouping.memory import Memory
from upwell.grouping.sparse import Ragged, descending, entries, invert, neighbours
from upwell.grouping.vocabulary import Vocabulary
from upwell.numbering import Numbering
from upwell.ordering import stable_order

_LABEL_WORDS = 5
_INCLUSION = 0.2
_MOST_ROUNDS, _DEPTH, _CANDIDATES = 8, 100, 5


def link(memory: Memory, searched: Array, day: int, period: int) -> Array:
    """The keys with their links, after the clusters of the rows in `searched` have had their turn."""
    keys = memory.keys.copy()
    keys["via"] = agglomerate(memory.words, memory.vocabulary, keys["via"], searched)
    keys["reason"] = np.where(keys["via"] == np.arange(len(keys)), Reason.FOUNDER, Reason.MATCHES_LABEL)
    return keys


def agglomerate(words: Ragged, vocabulary: Vocabulary, via: Array, active: Array) -> Array:
    """Extend the trees in `via`. The inclusion rule: what is too far from every label joins no cluster."""
    stems, distinct = Numbering().add(vocabulary.spellings["stem"])
    columns, via = len(distinct), via.astype(np.int64)
    sets = centres(Ragged(words.starts, entries(stems[words.items], 1)), np.arange(words.rows), columns).vectors
    in_queries = np.bincount(sets.items["column"], minlength=columns)
    idf = np.log((sets.rows + 1) / np.maximum(in_queries, 1))
    weighed = Ragged(sets.starts, entries(sets.items["column"], idf[sets.items["column"]]))
    for _ in range(_MOST_ROUNDS):
        root = roots(via)
        cluster, founders = renumbered(root), np.flatnonzero(root == np.arange(len(root)))
        sizes = np.bincount(cluster)
        labels = _labels(centres(weighed, cluster, columns).vectors, sizes)
        index = invert(labels, descending(sizes), columns, _DEPTH)
        asking = np.flatnonzero(np.bincount(cluster[active]))
        left, right = neighbours(labels, asking, asking, index, _CANDIDATES, 0.0)
        sets = Ragged(labels.starts, entries(labels.items["column"], 1))
        shared = overlaps(sets, left, sets, right, columns).total
        jaccard = shared / (sets.sizes()[left] + sets.sizes()[right] - shared)
        into = merges(left, right, jaccard, _INCLUSION, labels.rows)
        if (into == np.arange(len(into))).all():
            break
        via[founders] = founders[into]
    return via


def _labels(summed: Ragged, sizes: Array) -> Ragged:
    """Each cluster's words of highest tf-idf, all of one weight. A lone query stands for itself."""
    owners = summed.owners()
    order = descending(summed.items["value"])
    order = order[stable_order(owners[order])]
    kept = (np.arange(len(order)) - summed.starts[owners] < _LABEL_WORDS) | (sizes[owners] == 1)
    starts, items = Ragged(summed.starts, summed.items[order]).where(kept)
    lengths = np.diff(starts)
    return Ragged(starts, entries(items["column"], np.repeat(np.maximum(lengths, 1) ** -0.5, lengths)))
