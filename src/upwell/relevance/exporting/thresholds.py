"""Engines disagree on which way a value at a threshold goes. All compare in float32.

A `Forest` holds the largest value that goes left; these give the number that makes an engine agree.
"""

from dataclasses import replace

import numpy as np

from upwell.arrays import Array
from upwell.relevance.models.forest import LEAF, Forest

_SOLR_SLACK = np.float32(1e-6)
_DOWN, _UP = np.float32(-np.inf), np.float32(np.inf)


def for_less_than(largest_left: Array) -> Array:
    """XGBoost's format goes left when x < t."""
    return np.asarray(np.nextafter(largest_left, _UP))


def for_solr(largest_left: Array) -> Array:
    """Solr goes left when x <= t + 1e-6, with the sum rounded to float32."""
    written = np.nextafter(np.nextafter(largest_left - _SOLR_SLACK, _UP), _UP)
    while (too_high := written + _SOLR_SLACK > largest_left).any():
        written = np.where(too_high, np.nextafter(written, _DOWN), written)
    return np.asarray(written)


def solr_reach(largest_left: Array) -> Array:
    """The threshold that Solr will really use. Near zero, it cannot reach every float32."""
    return np.asarray(for_solr(largest_left) + _SOLR_SLACK)


def engine_ready(forest: Forest) -> Forest:
    """The forest with no negative score, which Lucene forbids, and thresholds that every engine can express.

    Thresholds lie midway between training values, so moving them by their last bits changes nothing learned.
    LightGBM's ±1e-35 stands for zero.
    """
    reached = solr_reach(forest.values)
    harmless = (np.abs(reached - forest.values) <= 1e-4 * np.abs(forest.values)) | (np.abs(forest.values) < 1e-30)
    values = np.where((forest.features != LEAF) & harmless, reached, forest.values)
    return replace(forest, values=values).without_negative_leaves()
