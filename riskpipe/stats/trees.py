"""Tree ensembles as flat arrays that are quick to permute, and boosted trees from xgboost."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskpipe.stats.compiled import kernel
from riskpipe.stats.losses import Loss


@dataclass(frozen=True)
class Ensemble:
    """All trees' nodes in one series. A person goes left where their value is at most the threshold."""

    roots: np.ndarray
    column: np.ndarray  # -1 at a leaf
    threshold: np.ndarray
    children: np.ndarray  # nodes × (left, right)
    value: np.ndarray
    offset: float
    boosted: bool  # the leaves then add up to a linear predictor, not to a mean

    def predict(self, x: np.ndarray, loss: Loss) -> np.ndarray:
        """`x` is columns × people."""
        totals = self.shuffled(x, np.full(len(x), -1), np.empty((x.shape[1], 0), int), slice(None))[0]
        return loss.mean(totals) if self.boosted else totals

    def shuffled(
        self, x: np.ndarray, group: np.ndarray, donors: np.ndarray, people: slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each person's sum of leaves, and how it changes when a group of columns takes a donor's values.

        `donors` is people × repeats, and the changes are people × groups × repeats.
        """
        totals, changes = _walk(
            self.roots,
            self.column,
            self.threshold,
            self.children,
            self.value,
            np.ascontiguousarray(x.T, np.float32),
            group.astype(np.int64),
            np.arange(x.shape[1])[people],
            np.ascontiguousarray(donors, np.int64),
        )
        return totals + self.offset, changes


@kernel
def _walk(
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
    x: np.ndarray,
    group: np.ndarray,
    people: np.ndarray,
    donors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A permutation can only matter from the first split at which the donor goes the other way."""
    groups, repeats = group.max() + 1, donors.shape[1]
    totals, changes = np.zeros(len(people)), np.zeros((len(people), groups, repeats))
    last_parted = np.full((groups, repeats), -1)
    for tree, root in enumerate(roots):
        for i, person in enumerate(people):
            walk, leaf = i * len(roots) + tree, root
            while column[leaf] >= 0:
                leaf = children[leaf, int(x[person, column[leaf]] > threshold[leaf])]
            totals[i] += value[leaf]
            node = root
            while repeats and column[node] >= 0:
                g, side = group[column[node]], int(x[person, column[node]] > threshold[node])
                for r in range(repeats if g >= 0 else 0):
                    donor = donors[person, r]
                    if int(x[donor, column[node]] > threshold[node]) != side and last_parted[g, r] != walk:
                        last_parted[g, r] = walk
                        other = children[node, 1 - side]
                        while column[other] >= 0:
                            row = donor if group[column[other]] == g else person
                            other = children[other, int(x[row, column[other]] > threshold[other])]
                        changes[i, g, r] += value[other] - value[leaf]
                node = children[node, side]
    return totals, changes


def join(trees: Sequence[tuple[np.ndarray, ...]], offset: float, boosted: bool) -> Ensemble:
    """Each tree is its nodes' columns, thresholds, left and right children (-1 at a leaf) and values."""
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    column, threshold, left, right, value = (np.concatenate(part) for part in zip(*trees, strict=True))
    rounded = threshold.astype(np.float32)  # down, so that single-precision values compare as before
    rounded = np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return Ensemble(
        roots=roots.astype(np.int32),
        column=np.where(left < 0, -1, column).astype(np.int32),
        threshold=rounded,
        children=(np.c_[left, right] + np.repeat(roots, sizes)[:, None]).astype(np.int32),
        value=value.astype(np.float64),
        offset=offset,
        boosted=boosted,
    )


def boosting(
    x: np.ndarray,
    y: np.ndarray,
    count: int,
    loss: Loss,
    depth: int,
    rate: float,
    weights: np.ndarray | None = None,
) -> Ensemble:
    import xgboost

    mean = np.average(y, weights=weights)
    settings = {
        "objective": loss.objective,
        "base_score": mean,
        "max_depth": depth,
        "eta": rate,
        "nthread": 1,
    }
    booster = xgboost.train(settings, xgboost.DMatrix(x.T, y, weight=weights, nthread=1), count)
    trees = []
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        condition = np.array(tree["split_conditions"], np.float32)  # a leaf keeps its value here
        below = np.nextafter(condition, np.float32(-np.inf))  # xgboost goes left on "less than"
        columns, left, right = (
            np.array(tree[key]) for key in ("split_indices", "left_children", "right_children")
        )
        trees.append((columns, below, left, right, condition))
    return join(trees, float(loss.link(mean)), boosted=True)
