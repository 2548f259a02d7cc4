"""Fills each term's gaps by regression on the other terms of the same model, never on the outcome.

A confounder filled with its mean is only partly adjusted for, so its correlates would look like risk factors.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from riskpipe.stats.groups import group_means

HOW_FILLED = (
    "in each model, a variable's missing values were filled by regression on that model's other predictors, "
    "beside an untested indicator of being missing, and tests and intervals allowed for the uncertainty of "
    "that regression."
)
RIDGE = 5  # people's worth of shrinkage, which steadies the fill of a variable that few have


@dataclass(frozen=True)
class Guesses:
    """How sure one term's filled values are. They rest on the same coefficients, and so err together."""

    rows: np.ndarray
    given: np.ndarray  # the regression's columns, for those people
    inverse: np.ndarray  # of its cross-products
    scatter: np.ndarray  # the term's covariance about it

    def score_variance(self, beta: np.ndarray, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """What this error adds to the score of a model with columns `x`, in which the term has `beta`."""
        moved = (x[:, self.rows] * weight[self.rows]) @ self.given.T
        return (beta @ self.scatter @ beta) * moved @ self.inverse @ moved.T


@dataclass(frozen=True)
class Fill:
    spans: tuple[slice, ...]  # each term's rows, in a matrix whose row 0 is the intercept
    means: np.ndarray
    gappy: tuple[int, ...]  # first rows of the terms that had gaps; their indicators follow the terms
    coefficients: dict[int, np.ndarray]

    @classmethod
    def learn(
        cls, terms: list[np.ndarray], people: int, strata: np.ndarray | None = None
    ) -> tuple[Self, np.ndarray, dict[int, Guesses]]:
        """The rule; the design that it gives (intercept, filled terms, indicators of gaps); its guesses."""
        ends = np.cumsum([1, *map(len, terms)])
        spans = tuple(slice(start, stop) for start, stop in pairwise(ends))
        x = np.vstack([np.ones(people), *terms])
        gaps = np.isnan(x)
        gappy = tuple(span.start for span in spans if gaps[span.start].any())
        if not gappy:
            return cls(spans, x.mean(axis=1), (), {}), x, {}
        means = np.where(gaps, 0, x).sum(axis=1) / np.maximum(people - gaps.sum(axis=1), 1)
        rough = np.vstack([np.where(gaps, means[:, None], x), gaps[list(gappy)]])
        gram = rough @ rough.T
        ridge = RIDGE * (np.diag(gram) / people - (gram[0] / people) ** 2) + 1e-9
        fill, design, guesses = cls(spans, means, gappy, {}), rough.copy(), {}
        for span in spans:
            if span.start in gappy:
                absent = rough[:, gaps[span.start]]
                observed = gram - absent @ absent.T
                # Columns that are missing whenever this one is, its own among them, can tell nothing.
                known = np.ones(len(rough), bool)
                known[: len(x)] = ~gaps[:, gaps[span.start]].all(axis=1)
                coefficients = np.zeros((span.stop - span.start, len(rough)))
                system = (observed + np.diag(ridge))[np.ix_(known, known)]
                inverse, cross = np.linalg.inv(system), observed[known, span]
                coefficients[:, known] = (inverse @ cross).T
                fill.coefficients[span.start], design[span, gaps[span.start]] = (
                    coefficients,
                    coefficients @ absent,
                )
                if strata is not None:  # a stratum's own level, which no rule could carry to other people
                    errors = rough[span] - coefficients @ rough
                    level = group_means(errors, strata, 1.0 * ~gaps[span.start])
                    design[span] += level * gaps[span.start]
                scatter = (observed[span, span] - coefficients[:, known] @ cross) / max(
                    observed[0, 0] - known.sum(), 1
                )
                guesses[span.start] = Guesses(gaps[span.start], absent[known], inverse, scatter)
        return fill, design, guesses

    def apply(self, terms: list[np.ndarray], people: int) -> np.ndarray:
        """The intercept and filled terms of other people."""
        x = np.vstack([np.ones(people), *terms])
        gaps = np.isnan(x)
        x = np.where(gaps, self.means[:, None], x)
        rough = np.vstack([x, gaps[list(self.gappy)]])
        for span in self.spans:
            if span.start in self.gappy:
                x[span, gaps[span.start]] = self.coefficients[span.start] @ rough[:, gaps[span.start]]
        return x
