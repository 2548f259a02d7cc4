"""Least squares with tests that hold under unequal variance.

Each answer is the more cautious of two: the classical one, and the HC2 sandwich with Bell and McCaffrey's
degrees of freedom. The first fails when a small group varies more than the rest; the second when a small
group happens to look tight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from riskpipe.stats.groups import totals


@dataclass(frozen=True)
class LeastSquares:
    x: np.ndarray
    beta: np.ndarray
    residual: np.ndarray
    bread: np.ndarray  # (X'X)⁻¹
    strata: np.ndarray | None = None  # whose means were taken from `x` and the outcome

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray, strata: np.ndarray | None = None) -> Self:
        bread = np.linalg.inv(x @ x.T)
        beta = bread @ (x @ y)
        return cls(x, beta, y - beta @ x, bread, strata)

    @property
    def df(self) -> int:
        return max(self.x.shape[1] - len(self.x) - (0 if self.strata is None else self.strata.max() + 1), 1)

    @cached_property
    def variance(self) -> float:
        return max(self.residual @ self.residual / self.df, 1e-200)

    @cached_property
    def _influence(self) -> np.ndarray:
        return self.bread @ self.x

    @cached_property
    def _slack(self) -> np.ndarray:
        """One minus each person's leverage."""
        of_mean = 0 if self.strata is None else 1 / np.bincount(self.strata)[self.strata]
        return np.maximum(1 - of_mean - np.einsum("kn,kn->n", self._influence, self.x), 1e-8)

    @cached_property
    def covariance(self) -> np.ndarray:
        # Someone alone in a level has no residual to learn from, and takes the common variance.
        own = np.where(self._slack > 1e-7, self.residual**2 / self._slack, self.variance)
        return (self._influence * (own + 1e-10 * self.variance)) @ self._influence.T

    def robust_df(self, column: int) -> float:
        usable = self._slack > 1e-7
        if (self._influence[column][~usable] ** 2).sum() > 0.5 * self.bread[column, column]:
            return 1.0
        a = self._influence[column] ** 2 / self._slack * usable
        inner = self.bread @ ((self.x * a) @ self.x.T)
        squares = a**2 @ (2 * self._slack - 1) + (inner * inner.T).sum()
        if self.strata is not None:
            size, sums = np.bincount(self.strata), totals(self.x * a, self.strata)
            squares += ((np.bincount(self.strata, a) / size) ** 2).sum()
            squares += 2 * np.einsum("sk,sk,s->", sums @ self.bread, sums, 1 / size)
        return float(np.clip((a @ self._slack) ** 2 / squares, 1, self.df)) if squares > 0 else 1.0

    def approximate(self) -> Self:
        return self

    def p_value(self, columns: Sequence[int]) -> float:
        k, beta, block = len(columns), self.beta[list(columns)], np.ix_(columns, columns)
        classical = beta @ np.linalg.solve(self.bread[block], beta) / self.variance / k
        robust = beta @ np.linalg.solve(self.covariance[block], beta) / k
        df = k / sum(1 / self.robust_df(column) for column in columns)
        return float(max(special.fdtrc(k, self.df, classical), special.fdtrc(k, df, robust)))

    def interval(self, column: int, alpha: float) -> tuple[float, float]:
        half = max(
            -special.stdtrit(self.df, alpha / 2) * np.sqrt(self.variance * self.bread[column, column]),
            -special.stdtrit(self.robust_df(column), alpha / 2) * np.sqrt(self.covariance[column, column]),
        )
        return self.beta[column] - half, self.beta[column] + half
