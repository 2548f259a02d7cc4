"""Fills each term's gaps by regression on the other terms of the same model, never on the outcome.

A confounder filled with its mean is only partly adjusted for, so its correlates would look like risk factors.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

HOW_FILLED = (
    "in each model, a variable's missing values were filled by regression on that model's other predictors, "
    "beside an untested indicator of being missing."
)
RIDGE = 5  # people's worth of shrinkage, which steadies the fill of a variable that few have


@dataclass(frozen=True)
class Fill:
    spans: tuple[slice, ...]  # each term's rows, in a matrix whose row 0 is the intercept
    means: np.ndarray
    gappy: tuple[int, ...]  # first rows of the terms that had gaps; their indicators follow the terms
    coefficients: dict[int, np.ndarray]

    @classmethod
    def learn(cls, terms: list[np.ndarray], people: int) -> tuple[Self, np.ndarray]:
        """The rule, and the design that it gives: intercept, filled terms, indicators of gaps."""
        ends = np.cumsum([1, *map(len, terms)])
        spans = tuple(slice(start, stop) for start, stop in pairwise(ends))
        x = np.vstack([np.ones(people), *terms])
        gaps = np.isnan(x)
        gappy = tuple(span.start for span in spans if gaps[span.start].any())
        if not gappy:
            return cls(spans, x.mean(axis=1), (), {}), x
        means = np.where(gaps, 0, x).sum(axis=1) / np.maximum(people - gaps.sum(axis=1), 1)
        rough = np.vstack([np.where(gaps, means[:, None], x), gaps[list(gappy)]])
        gram = rough @ rough.T
        ridge = RIDGE * (np.diag(gram) / people - (gram[0] / people) ** 2) + 1e-9
        fill, design = cls(spans, means, gappy, {}), rough.copy()
        for span in spans:
            if span.start in gappy:
                absent = rough[:, gaps[span.start]]
                observed = gram - absent @ absent.T
                # Columns that are missing whenever this one is, its own among them, can tell nothing.
                known = np.ones(len(rough), bool)
                known[: len(x)] = ~gaps[:, gaps[span.start]].all(axis=1)
                coefficients = np.zeros((span.stop - span.start, len(rough)))
                system = (observed + np.diag(ridge))[np.ix_(known, known)]
                coefficients[:, known] = np.linalg.solve(system, observed[known, span]).T
                fill.coefficients[span.start], design[span, gaps[span.start]] = (
                    coefficients,
                    coefficients @ absent,
                )
        return fill, design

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
