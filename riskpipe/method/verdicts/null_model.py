"""A fitted model as a score test needs it: what each person adds, and what the model already explains."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from riskpipe.method.model.fitting import Model
from riskpipe.stats.clustered import Clustered
from riskpipe.stats.groups import coded_totals, group_means, totals
from riskpipe.stats.within import informative

REDUNDANT = 1e-4  # a form with less of its variance left is in the model already


@dataclass(frozen=True, kw_only=True)
class NullModel:
    """`parts` is people × (residual, information, third moment, the model's orthonormal columns).

    Past `width` it has, where there are clusters or weights, each residual's variance by the model, its
    square, and the square of its information. A `table` is one variable's, from `Binned`.
    """

    parts: np.ndarray
    width: int
    strata: np.ndarray | None
    clustered: Clustered | None

    @classmethod
    def of(cls, model: Model) -> Self:
        response, eta, x = model.dataset.response, model.linear_predictor, model.x
        (residual, weight), strata = response.residuals(eta), response.sampling.strata
        root = np.sqrt(np.maximum(weight, 1e-12 * weight.max()))
        if strata is not None:
            x = x - group_means(x, strata, root**2)
            x = x[informative((x * weight) @ x.T, model.x) & (np.ptp(model.x, axis=1) > 0)]
        basis = np.linalg.qr((x * root).T)[0]
        leftover = residual / root @ basis  # of the model's own score, which a penalised fit leaves undone
        fitted = basis * root[:, None]
        baseline, undone = _beyond(response.baseline_information(eta), fitted, root**2, leftover, strata)
        own = [residual - root * (basis @ leftover) - undone, root**2, weight * response.skew(eta)]
        clustered = model.regression if isinstance(model.regression, Clustered) else None
        moments = [clustered.parts.variance, residual**2, weight**2] if clustered else []
        parts = np.ascontiguousarray(np.column_stack([*own, fitted, baseline, *moments]))
        return cls(parts=parts, width=parts.shape[1] - len(moments), strata=strata, clustered=clustered)

    @cached_property
    def _weight(self) -> np.ndarray:
        return self.parts[:, 1].copy()

    def in_strata(self, table: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Strata × columns: the means, and the root of the information that lies between strata.

        Then the totals of `parts` among the gaps, which take their stratum's mean.
        """
        if self.strata is None:
            none = np.zeros((0, table.shape[1] - 1))
            return none, none, np.zeros((none.shape[1], self.width))
        sums = coded_totals(table, codes, self._weight, self.strata, self.strata.max() + 1)
        size = np.maximum(sums[:, -1:], 1e-300)
        means, gaps = sums[:, :-1] / size, np.flatnonzero(~_seen(table, codes))
        return means, means * np.sqrt(size), means[self.strata[gaps]].T @ self.parts[gaps]

    @cached_property
    def _fitted_by_cluster(self) -> np.ndarray:
        assert self.clustered
        return self.clustered.units.totals(self.parts[:, 3 : self.width].T)

    def in_clusters(
        self, table: np.ndarray, codes: np.ndarray, means: np.ndarray, explained: np.ndarray
    ) -> np.ndarray:
        """For each column, the sum of the squares of the clusters' totals of what the model leaves of it."""
        assert self.clustered
        units = self.clustered.units
        sums = coded_totals(table, codes, self._weight, units.of, len(units.stratum))[:, :-1]
        if self.strata is not None:
            sums -= coded_totals(means, self.strata, self._weight * _seen(table, codes), units.of, len(sums))
        return ((sums - self._fitted_by_cluster @ explained.T) ** 2).sum(axis=0)


def _seen(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.append(table[:, -1] > 0, False).take(codes, mode="clip")


def _beyond(
    baseline: np.ndarray,
    fitted: np.ndarray,
    weight: np.ndarray,
    leftover: np.ndarray,
    strata: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The baseline's parameters made orthonormal to the model's, and their part in the leftover score.

    A candidate that follows age, or the date of entry, is partly explained by the baseline hazard.
    """
    shared = (baseline / weight[:, None]).T @ fitted
    unexplained, rest = np.eye(len(shared)) - shared @ shared.T, baseline - fitted @ shared.T
    if strata is not None:
        sums = totals(baseline.T, strata)
        means = sums / np.bincount(strata, weight)[:, None]
        unexplained, rest = unexplained - sums.T @ means, rest - weight[:, None] * means[strata]
    variances, axes = np.linalg.eigh(unexplained)
    whitener = axes / np.sqrt(np.maximum(variances, REDUNDANT))
    rest = rest @ whitener
    return rest, rest @ (-shared @ leftover @ whitener)
