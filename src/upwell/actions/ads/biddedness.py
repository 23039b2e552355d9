"""The volume paper's biddedness: which queries advertisers bid on, learned from a report's Added column.

Match type and keyword would give the answer away, so no model sees them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from upwell.arrays import Array
from upwell.errors import UpwellError
from upwell.relevance.metrics import auc
from upwell.text.words import plain_words

FOLDS = 5
LEAST_EXAMPLES = 10

_LONGEST_PHRASE = 5
_STRENGTH = 0.5
"""Scikit-learn's C. On a real report, the AUC is level from 0.3 to 1."""

Features = Mapping[str, sparse.csr_matrix]
"""Blocks of columns by name: text, volume and series."""


class TooFewExamplesError(UpwellError):
    pass


@dataclass(frozen=True)
class Examples:
    features: Features
    labels: Array
    groups: Array
    """Terms of one topic are so alike that they are held out together."""

    def held_out(self, blocks: Sequence[str]) -> Array:
        """Each example's chance, from a model that saw nothing of its topic."""
        matrix, folds = _stacked(self.features, blocks), self._folds()
        chances = np.empty(len(self.labels))
        for fold in range(FOLDS):
            out = folds == fold
            chances[out] = _fit_and_predict(matrix[~out], self.labels[~out], matrix[out])
        return chances

    def predict(self, blocks: Sequence[str], others: Features) -> Array:
        self._folds()
        return _fit_and_predict(_stacked(self.features, blocks), self.labels, _stacked(others, blocks))

    def auc(self, scores: Array) -> float:
        return round(auc(scores, self.labels), 4)

    def _folds(self) -> Array:
        """Topics are dealt out in turn, those with most positives first, so that every fold has its share."""
        groups, group = np.unique(self.groups, return_inverse=True)
        positives, negatives = (np.bincount(group, kind, len(groups)) for kind in (self.labels, ~self.labels))
        folds = np.empty(len(groups), np.int64)
        folds[np.argsort(-positives, kind="stable")] = np.arange(len(groups)) % FOLDS
        is_spread = np.count_nonzero(positives) >= FOLDS and len(np.unique(folds[negatives > 0])) > 1
        if not is_spread or min(positives.sum(), negatives.sum()) < LEAST_EXAMPLES:
            raise TooFewExamplesError(
                f"Learning takes {LEAST_EXAMPLES} added terms in {FOLDS} topics, and as many that are not added; "
                f"here {positives.sum():,.0f} of {len(group):,} are. Download a longer range of dates."
            )
        return np.asarray(folds[group])


def text_features(known: pl.Series, texts: pl.Series) -> sparse.csr_matrix:
    """Words, pairs of words, length, and how usual the text is among the `known` terms of a report."""
    counts = _phrases(known).group_by("phrase").agg(pl.len(), pl.col("size").first()).sort("phrase")
    columns = counts.filter(pl.col("size") <= 2, pl.col("len") > 1).select("phrase").with_row_index("column")
    phrases = _phrases(texts)
    cells = phrases.join(columns, on="phrase")
    words = sparse.csr_matrix((np.ones(len(cells)), (cells["row"], cells["column"])), (len(texts), len(columns)))

    # A term of the report is no evidence that it is itself usual.
    own = pl.lit(texts.is_in(known.implode())).gather(pl.col("row"))
    phrases = phrases.join(counts.drop("size"), on="phrase", how="left")
    phrases = phrases.with_columns(own=own, others=(pl.col("len").fill_null(0) - own).log1p())
    others, single = pl.col("others"), pl.col("size") == 1
    shape = phrases.group_by("row").agg(
        rarest=others.filter(single).min(),
        usual=others.filter(single).mean(),
        rarest_pair=others.filter(pl.col("size") == 2).min(),
        # Many terms extend a head term. They also hold `for` and `home`, for which no ad was ever shown.
        extended=others.filter(pl.col("size") == pl.col("words"), "own").max(),
        words=pl.col("words").first(),
    )
    shape = texts.alias("text").to_frame().with_row_index("row").join(shape, "row", "left", maintain_order="left")
    dense = shape.fill_null(0).select(
        pl.exclude("row", "text", "words").round(9),
        *((pl.col("words") == size).alias(f"{size} words") for size in range(1, _LONGEST_PHRASE)),
        words=pl.col("words").log1p(),
        letters=pl.col("text").str.len_chars().log1p() - 3,
        digits=pl.col("text").str.contains(r"\d"),
    )
    return sparse.hstack([words, sparse.csr_matrix(dense.cast(pl.Float64).to_numpy())], format="csr")


def count_features(counts: pl.DataFrame) -> sparse.csr_matrix:
    """Logarithms, and whether the row has any counts at all."""
    values = counts.cast(pl.Float64).select(
        pl.all().log1p().fill_null(0), _seen=pl.any_horizontal(pl.all().is_not_null())
    )
    return sparse.csr_matrix(values.cast(pl.Float64).to_numpy())


def _phrases(texts: pl.Series) -> pl.DataFrame:
    """`row, phrase, size, words`: each text's distinct runs of words, and its own number of words."""
    lists = pl.DataFrame({"word": plain_words(texts)}).with_row_index("row")
    words = lists.with_columns(words=pl.col("word").list.len()).explode("word").drop_nulls()
    runs = (
        words.select(
            "row",
            "words",
            phrase=pl.concat_str((pl.col("word").shift(-step) for step in range(size)), separator=" "),
            size=size,
        ).filter(pl.col("row") == pl.col("row").shift(1 - size))
        for size in range(1, _LONGEST_PHRASE + 1)
    )
    return pl.concat(runs).unique(["row", "phrase"], maintain_order=True)


def _stacked(features: Features, blocks: Sequence[str]) -> sparse.csr_matrix:
    return sparse.hstack([features[name] for name in blocks], format="csr")


def _fit_and_predict(training: sparse.csr_matrix, labels: Array, others: sparse.csr_matrix) -> Array:
    from sklearn.linear_model import LogisticRegression

    if not others.shape[0]:
        return np.empty(0)
    model = LogisticRegression(solver="newton-cg")
    return np.asarray(model.fit(training, labels, np.full(len(labels), _STRENGTH)).predict_proba(others)[:, 1])
