"""Estimates and tests pooled over multiple imputations. The first axis is the imputation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtrc, stdtr, stdtrit

MANY = 1e9  # degrees of freedom that stand for infinity


@dataclass(frozen=True)
class Pooled:
    estimate: float
    standard_error: float
    df: float

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.estimate) / self.standard_error))

    def margin(self, level: float) -> float:
        return float(-stdtrit(self.df, (1 - level) / 2) * self.standard_error)


def pool(estimates: ArrayLike, variances: ArrayLike, complete_df: float = np.inf) -> Pooled:
    """Rubin's rules for one coefficient, with the degrees of freedom of Barnard and Rubin (1999)."""
    estimates = np.asarray(estimates, float)
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(ddof=1)
    total = np.asarray(variances, float).mean() + between
    share, complete_df = between / total, min(complete_df, MANY)
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
    df = 1 / (share**2 / (m - 1) + 1 / observed_df)
    return Pooled(float(estimates.mean()), float(np.sqrt(total)), float(df))


def pool_roots(statistics: ArrayLike, estimates: ArrayLike) -> Pooled:
    """Rubin's rules on the signed roots of one-parameter χ² statistics, whose variance is 1.

    Without gaps this is the likelihood ratio test itself, so it holds in sparse data where a Wald
    test does not. `margin(level)` is the root at which each imputation's profile limits belong.
    """
    return pool(np.sign(estimates) * np.sqrt(np.maximum(statistics, 0)), 1.0)


def pool_chi2(statistics: ArrayLike, df: int) -> np.ndarray:
    """The p-value of D2 (Li, Meng, Raghunathan and Rubin 1991). Further axes hold further tests."""
    statistics = np.maximum(statistics, 0)
    m = len(statistics)
    r = (1 + 1 / m) * np.sqrt(statistics).var(axis=0, ddof=1)
    pooled = (statistics.mean(axis=0) / df - (m + 1) / (m - 1) * r) / (1 + r)
    denominator_df = df ** (-3 / m) * (m - 1) * (1 + 1 / np.maximum(r, 1 / MANY)) ** 2
    return fdtrc(df, np.minimum(denominator_df, MANY), np.maximum(pooled, 0))
