"""A small neural network that sees a row together with a learned summary of its query (a Deep Set).

Its errors differ from those of trees, so the two together beat either.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from upwell.arrays import Array
from upwell.relevance.models.scorers import standardisation

_BATCH_ROWS = 400
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 20, 200, 12_000
_LEARNING_RATE, _WARM_UP_STEPS = 0.004, 30
_SCORED_AT_ONCE = 2_000


@dataclass(frozen=True)
class Network:
    """Its inputs x are the listed columns, each kept within its `lows` and `highs`, then standardised.

    With `layers` A, a, B, C, b, w, c: h = relu(xA + a); s joins the mean and the root mean square of h over
    the query; and the score is relu(hB + sC + b)w + c.
    """

    columns: Array
    lows: Array
    highs: Array
    centre: Array
    scale: Array
    layers: tuple[Array, ...]

    def inputs(self, features: Array) -> Array:
        return np.asarray((features[:, self.columns].clip(self.lows, self.highs) - self.centre) / self.scale)

    def score(self, features: Array, starts: Array) -> Array:
        # In float64, the last bits that depend on a row's place in the batch are lost in rounding later.
        layers = tuple(layer.astype(np.float64) for layer in self.layers)
        blocks = [
            Pass(layers, self.inputs(features[starts[first] : starts[end]]), np.diff(starts[first : end + 1])).scores
            for first, end in pairwise(_cuts(starts, _SCORED_AT_ONCE))
        ]
        return np.concatenate(blocks)


class Pass:
    """One batch of whole queries through the layers, keeping what the gradient needs."""

    def __init__(self, layers: tuple[Array, ...], inputs: Array, sizes: Array) -> None:
        first, first_bias, own, context, second_bias, last, last_bias = self._layers = layers
        self._inputs, self._sizes, self._counts = inputs, sizes, sizes[:, None].astype(inputs.dtype)
        ends = np.concatenate([[0], np.cumsum(sizes)])
        self._sum = csr_array((np.ones(len(inputs), inputs.dtype), np.arange(len(inputs)), ends))
        self._hidden = np.maximum(inputs @ first + first_bias, 0)
        self._roots = np.sqrt(self._sum @ self._hidden**2 / self._counts + 1e-3)
        self._summary = np.hstack([self._sum @ self._hidden / self._counts, self._roots])
        self._mixed = np.maximum(self._hidden @ own + self._spread(self._summary @ context + second_bias), 0)
        self.scores: Array = self._mixed @ last + last_bias

    def gradients(self, of_scores: Array) -> tuple[Array, ...]:
        """The loss's gradient for each layer, given that for each score."""
        _, _, own, context, _, last, _ = self._layers
        of_mixed = of_scores[:, None] * last * (self._mixed > 0)
        of_queries = self._sum @ of_mixed
        of_means, of_roots = np.hsplit(of_queries @ context.T / self._counts, 2)
        of_hidden = of_mixed @ own.T + self._spread(of_means) + self._spread(of_roots / self._roots) * self._hidden
        of_hidden *= self._hidden > 0
        return (
            self._inputs.T @ of_hidden,
            of_hidden.sum(axis=0),
            self._hidden.T @ of_mixed,
            self._summary.T @ of_queries,
            of_queries.sum(axis=0),
            of_scores @ self._mixed,
            of_scores.sum(keepdims=True),
        )

    def pointwise_gradient(self, relevant: Array) -> Array:
        """Of the mean log loss."""
        return np.asarray((expit(self.scores) - relevant) / len(relevant))

    def listwise_gradient(self, gains: Array) -> Array:
        """Of ListNet's loss: the cross-entropy from a query's shares of gain to its scores' softmax."""
        odds, totals = np.exp(self.scores.clip(-30, 30)), self._spread(self._sum @ gains)
        shares = odds / self._spread(self._sum @ odds)
        return np.asarray((shares * (totals > 0) - gains / np.maximum(totals, 1e-9)) / len(self._sizes))

    def _spread(self, of_queries: Array) -> Array:
        return np.repeat(of_queries, self._sizes, axis=0)


def fit_network(
    features: Array, starts: Array, targets: Array, listwise: bool, pieced: Sequence[int], seed: int
) -> Network:
    """Train by AdamW. `targets` are gains for the listwise loss, and otherwise 0 or 1.

    The `pieced` columns also enter as four pieces, cut at their quartiles, which makes bends easier to learn.
    """
    random = np.random.default_rng(seed)
    roomy = len(features) > 20_000
    columns, lows, highs = _input_ranges(features, pieced)
    centre, scale = standardisation(features[:, columns].clip(lows, highs))
    layers = new_layers(len(columns), 64 if roomy else 32, random)
    network = Network(columns, lows, highs, centre, scale, layers)
    inputs, targets = network.inputs(features).astype(np.float32), targets.astype(np.float32)
    steps = int(np.clip(_EPOCHS * len(features) / _BATCH_ROWS, _FEWEST_STEPS, _MOST_STEPS))
    optimiser = _AdamW(network.layers, steps, decay=0.2 if roomy else 0.5)
    while not optimiser.finished:
        for rows, sizes in _batches(starts, random)[: optimiser.steps_left]:
            batch = Pass(network.layers, inputs[rows], sizes)
            of_scores = batch.listwise_gradient if listwise else batch.pointwise_gradient
            optimiser.step(batch.gradients(of_scores(targets[rows])))
    return network


def _input_ranges(features: Array, pieced: Sequence[int]) -> tuple[Array, Array, Array]:
    centre, scale = standardisation(features)
    lows, highs = (
        np.maximum(centre - 5 * scale, features.min(axis=0)),
        np.minimum(centre + 5 * scale, features.max(axis=0)),
    )
    ranges = list(zip(range(len(centre)), lows, highs, strict=True))
    for column in pieced:
        cuts = np.quantile(features[:, column], [0, 0.25, 0.5, 0.75, 1]).clip(lows[column], highs[column])
        ranges += [(column, low, high) for low, high in pairwise(np.unique(cuts))]
    columns, *ends = zip(*ranges, strict=True)
    return np.array(columns, np.int32), np.array(ends[0], np.float32), np.array(ends[1], np.float32)


def new_layers(inputs: int, width: int, random: np.random.Generator) -> tuple[Array, ...]:
    def weights(*shape: int) -> Array:
        return np.asarray(random.normal(size=shape) / np.sqrt(shape[0]), np.float32)

    def zeros(size: int) -> Array:
        return np.zeros(size, np.float32)

    own, context = weights(width, width), weights(2 * width, width)
    return weights(inputs, width), zeros(width), own, context, zeros(width), weights(width), zeros(1)


def _batches(starts: Array, random: np.random.Generator) -> list[tuple[Array, Array]]:
    """One epoch, as the rows and the query sizes of each batch."""
    order = random.permutation(len(starts) - 1)
    sizes = np.diff(starts)[order]
    ends = np.concatenate([[0], np.cumsum(sizes)])
    rows = np.repeat(starts[order] - ends[:-1], sizes) + np.arange(ends[-1])
    return [(rows[ends[first] : ends[end]], sizes[first:end]) for first, end in pairwise(_cuts(ends, _BATCH_ROWS))]


def _cuts(starts: Array, rows: int) -> Array:
    """Query numbers that divide the queries into runs of about so many rows."""
    return np.asarray(np.unique(np.searchsorted(starts, np.linspace(0, starts[-1], 2 + starts[-1] // rows))))


class _AdamW:
    """Changes the layers in place, at a rate that warms up and then falls to zero."""

    def __init__(self, layers: tuple[Array, ...], steps: int, decay: float) -> None:
        self._layers, self._steps, self._decay, self.steps_left = layers, steps, decay, steps
        self._moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in layers]

    @property
    def finished(self) -> bool:
        return not self.steps_left

    def step(self, gradients: tuple[Array, ...]) -> None:
        self.steps_left -= 1
        done = self._steps - self.steps_left
        rate = _LEARNING_RATE * min(done / _WARM_UP_STEPS, 1) * self.steps_left / self._steps
        for layer, gradient, (mean, square) in zip(self._layers, gradients, self._moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            if layer.ndim > 1:
                layer *= 1 - rate * self._decay
            layer -= rate * mean / (np.sqrt(square / (1 - 0.99**done)) + 1e-8)
