"""A random forest, or extra trees, on binned values, with Breiman's out-of-bag permutation importance.

Boruta grows up to 50,000 trees for one answer, which scikit-learn would take minutes over.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from riskpipe.stats.compiled import kernel
from riskpipe.stats.trees import Ensemble, join

BINS = 64  # one bit each, in a word that marks those that a node's people fall in
# Multiplying by de Bruijn's sequence turns a word with one bit set into a place in a table.
DE_BRUIJN = 0x03F79D71B4CB0A89
BIT = np.argsort([(DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(BINS)]).astype(np.uint64)


@dataclass(frozen=True)
class Binned:
    codes: np.ndarray  # columns × people
    edges: np.ndarray  # columns × bins: the upper end of each

    @classmethod
    def of(cls, x: np.ndarray) -> Self:
        """A cut at every step between a column's values, or at its quantiles if there are too many."""
        edges = np.full((len(x), BINS), np.inf)
        for own, column in zip(edges, np.sort(x, axis=1), strict=True):
            steps = np.flatnonzero(np.diff(column)) + 1
            if len(steps) >= BINS:
                steps = np.unique(steps[np.searchsorted(steps[:-1], np.arange(1, BINS) * len(column) / BINS)])
            own[: len(steps)] = (column[steps - 1] + column[steps]) / 2
        return cls(np.array([np.searchsorted(*pair) for pair in zip(edges, x, strict=True)], np.uint8), edges)


@dataclass(frozen=True, kw_only=True)
class Growth:
    tried: int  # columns at each split
    node: int  # a node is split only if it has more people than this
    leaf: int = 1  # and only into parts of at least this many
    extra: bool = False  # extra trees see everyone, and try one cut, at random, in each column


@dataclass(frozen=True)
class Forest:
    nodes: list[list[np.ndarray]]  # of each tree: the columns, cuts between bins, left children and values
    edges: np.ndarray
    error: float  # mean squared, out of bag
    rises: np.ndarray  # trees × groups: in a tree's squared error out of bag, when a group is permuted

    @classmethod
    def grow(
        cls,
        x: Binned,
        y: np.ndarray,
        trees: int,
        growth: Growth,
        rng: np.random.Generator,
        group: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Columns of group -1 are not permuted. Without `group`, nothing is measured out of bag.

        On a 0/1 outcome, squared error splits just as Gini impurity does. On rates weighted by their
        expected events, it splits much as the log-rank test does. A node's size is in people of mean weight.
        """
        most, people, nodes = 2 * len(y), len(y), []
        tree = np.empty(most, np.int32), np.empty(most, np.float32), np.empty(most, np.int32), np.empty(most)
        rises, out_of_bag = np.zeros((trees, 0 if group is None else group.max() + 1)), np.zeros((2, people))
        y, order = np.ascontiguousarray(y), np.arange(len(x.codes))
        weights = np.ones(people) if weights is None else weights / weights.mean()
        rules = (growth.tried, growth.node, growth.leaf, growth.extra)
        for rise, seeds in zip(rises, rng.integers(1, 2**63, (trees, 2)), strict=True):
            drawn = np.arange(people) if growth.extra else rng.integers(people, size=people)
            drawn = np.bincount(drawn, minlength=people)
            size = _grow(x.codes, y, drawn * weights, order, *rules, seeds[0], *tree)
            if group is not None:
                unseen = np.flatnonzero(drawn == 0)
                _permute(x.codes, y, weights, unseen, group, seeds[1], *tree, rise, out_of_bag)
            nodes.append([part[:size].copy() for part in tree])
        seen = out_of_bag[1] > 0
        errors = weights[seen] * (y[seen] - out_of_bag[0, seen] / out_of_bag[1, seen]) ** 2
        return cls(nodes, x.edges, float(errors.mean()) if seen.any() else np.nan, rises)

    @cached_property
    def ensemble(self) -> Ensemble:
        """Made on demand, since Boruta and tuning grow many forests that never predict."""
        trees = []
        for column, cut, left, value in self.nodes:
            threshold, left = self.edges[column, cut.astype(int)], np.where(column < 0, -1, left)
            trees.append((column, threshold, left, left + 1, value / len(self.nodes)))
        return join(trees, 0.0, boosted=False)


@kernel
def _lowest_bit(word: np.uint64) -> np.uint64:
    return BIT[((word & (~word + np.uint64(1))) * np.uint64(DE_BRUIJN)) >> np.uint64(58)]


@kernel
def _draw(state: np.ndarray, below: int) -> int:
    """Marsaglia's xorshift: numpy's generators are slow to hand to a kernel."""
    word = state[0]
    word ^= word << np.uint64(13)
    word ^= word >> np.uint64(7)
    word ^= word << np.uint64(17)
    state[0] = word
    return np.int64(((word >> np.uint64(32)) * np.uint64(below)) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def _grow(
    codes: np.ndarray,
    y: np.ndarray,
    drawn: np.ndarray,
    order: np.ndarray,
    tried: int,
    smallest: int,
    leaf: int,
    extra: bool,
    seed: int,
    column: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
) -> int:
    """One tree, written into the last four arrays. A right child follows its sibling. Returns the nodes."""
    state, rows = np.full(1, seed, np.uint64), np.flatnonzero(drawn).astype(np.uint32)
    begins, ends = np.empty(len(value), np.int64), np.empty(len(value), np.int64)
    own, histogram = np.empty((len(rows), 2)), np.zeros((BINS, 2))
    begins[0], ends[0], size, node = 0, len(rows), 1, -1
    while node + 1 < size:
        node += 1
        here = rows[begins[node] : ends[node]]
        weight, total, pure = 0.0, 0.0, True
        for i, person in enumerate(here):
            own[i, 0], own[i, 1] = drawn[person], drawn[person] * y[person]
            weight, total, pure = weight + own[i, 0], total + own[i, 1], pure and y[person] == y[here[0]]
        column[node], value[node], left[node], threshold[node] = -1, total / max(weight, 1e-300), 0, 0
        if pure or weight <= smallest:
            continue
        best, best_spread = 0.0, 1.0
        for at in range(tried):
            other = at + _draw(state, len(order) - at)
            order[at], order[other] = order[other], order[at]
            values, filled, highest = codes[order[at]], np.uint64(0), 0
            for i in range(len(here)):
                code = values[here[i]]
                histogram[code, 0] += own[i, 0]
                histogram[code, 1] += own[i, 1]
                filled, highest = filled | np.uint64(1) << np.uint64(code), max(highest, int(code))
            below, excess, previous = 0.0, 0.0, np.uint64(0)
            lowest = int(_lowest_bit(filled))
            drawn_cut = lowest + _draw(state, highest - lowest) if extra else -1
            while filled:
                code = _lowest_bit(filled)
                filled &= filled - np.uint64(1)
                spread = below * (weight - below)
                allowed = min(below, weight - below) >= leaf and (
                    not extra or int(previous) <= drawn_cut < int(code)
                )
                if allowed and excess * excess * best_spread > best * spread:
                    best, best_spread = excess * excess, spread
                    column[node], threshold[node] = order[at], (previous + code) / 2
                below += histogram[code, 0]
                excess += histogram[code, 1] - histogram[code, 0] * value[node]
                histogram[code, 0], histogram[code, 1], previous = 0.0, 0.0, code
        if column[node] >= 0:
            values, middle = codes[column[node]], 0
            for i in range(len(here)):
                person = here[i]
                here[i], here[middle] = here[middle], person
                middle += values[person] <= threshold[node]
            left[node], begins[size], ends[size + 1] = size, begins[node], ends[node]
            ends[size] = begins[size + 1] = begins[node] + middle
            size += 2
    return size


@kernel
def _permute(
    codes: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    people: np.ndarray,
    group: np.ndarray,
    seed: int,
    column: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    rise: np.ndarray,
    out_of_bag: np.ndarray,
) -> None:
    """Each person borrows another's values of one group at a time. That matters only where they part ways."""
    state, last_parted = np.full(1, seed, np.uint64), np.full(len(rise), -1)
    parting = np.empty(len(value), np.int64)
    for person in people:
        donor, leaf, count = people[_draw(state, len(people))], 0, 0
        while column[leaf] >= 0:
            right = codes[column[leaf], person] > threshold[leaf]
            parting[count] = leaf
            count += right != (codes[column[leaf], donor] > threshold[leaf])
            leaf = left[leaf] + right
        out_of_bag[0, person] += value[leaf]
        out_of_bag[1, person] += 1
        for node in parting[:count]:
            g = group[column[node]]
            if g >= 0 and last_parted[g] != person:
                last_parted[g] = person
                while column[node] >= 0:
                    row = donor if group[column[node]] == g else person
                    node = left[node] + (codes[column[node], row] > threshold[node])
                change = (y[person] - value[node]) ** 2 - (y[person] - value[leaf]) ** 2
                rise[g] += weights[person] * change / len(people)
