"""Firth's logistic regression, with penalised likelihood ratio tests and profile intervals.

A restricted fit keeps the full model's penalty (Heinze and Schemper 2002), as R's logistf does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import optimize, special
from scipy.linalg import lapack

from riskpipe.stats.losses import logistic_loss
from riskpipe.stats.wald import Wald

LONGEST_STEP = 5.0
NEWTON_STEPS, MOST_STEPS = 10, 60
CONVERGED = 1e-12  # the gain that a further step promises


@dataclass(frozen=True)
class Point:
    beta: np.ndarray
    loglik: float  # penalised
    risk: np.ndarray
    weight: np.ndarray
    root: np.ndarray  # Cholesky factor of the information


def _evaluate(x: np.ndarray, y: np.ndarray, beta: np.ndarray) -> Point:
    eta = beta @ x
    small = np.exp(-np.abs(eta))  # of the two odds
    large = 1 / (1 + small)
    weight = small * large * large
    root, singular = lapack.dpotrf((x * weight) @ x.T, lower=True)
    penalty = -np.inf if singular else np.log(root.diagonal()).sum()
    loglik = penalty - logistic_loss(y, eta).sum()
    return Point(beta, loglik, np.where(eta > 0, large, small * large), weight, root)


def _maximise(x: np.ndarray, y: np.ndarray, point: Point, free: np.ndarray) -> tuple[Point, np.ndarray]:
    """Climb over the `free` coefficients. Returns the top, and the gradient there.

    Far out in sparse data the penalty bends more than the likelihood does, and Newton's steps on the
    likelihood's curvature only crawl. Secant (BFGS) updates then learn the rest.
    """
    moving, step, before = x[free], np.zeros(len(x)), np.zeros(len(x))
    for count in range(MOST_STEPS):
        whitened = lapack.dtrtri(point.root, lower=True)[0] @ x * np.sqrt(point.weight)
        leverage = np.einsum("kn,kn->n", whitened, whitened)
        gradient = x @ (y - point.risk + leverage * (0.5 - point.risk))
        if count < NEWTON_STEPS:
            # The penalty acts as `leverage` extra people; without their weight, sparse fits oscillate.
            curvature = (moving * (point.weight * (1 + leverage))) @ moving.T
            curvature.flat[:: len(curvature) + 1] += 1e-9 if count < NEWTON_STEPS - 1 else 0.1
        elif (change := (before - gradient)[free]) @ step[free] > 0:
            expected = curvature @ step[free]
            curvature += np.outer(change, change) / (change @ step[free])
            curvature -= np.outer(expected, expected) / (expected @ step[free])
        step[free], before = lapack.dposv(curvature, gradient[free])[1] if free.any() else 0, gradient
        step /= max(1, np.abs(step).max() / LONGEST_STEP)
        while gradient @ step > CONVERGED:
            if (trial := _evaluate(x, y, point.beta + step)).loglik > point.loglik:
                break
            step /= 2
        else:
            break
        point = trial
    return point, gradient


@dataclass(frozen=True)
class Firth:
    x: np.ndarray
    y: np.ndarray
    top: Point

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> Self:
        """`x` has full rank, and its first column is the intercept."""
        flat = np.zeros(len(x))
        flat[0] = special.logit((y.sum() + 0.5) / (len(y) + 1))
        return cls(x, y, _maximise(x, y, _evaluate(x, y, flat), np.ones(len(x), bool))[0])

    @property
    def beta(self) -> np.ndarray:
        return self.top.beta

    @cached_property
    def covariance(self) -> np.ndarray:
        inverse = lapack.dtrtri(self.top.root, lower=True)[0]
        return inverse.T @ inverse

    def approximate(self) -> Wald:
        return Wald(self.beta, self.covariance)

    def _restricted(self, columns: Sequence[int], value: float) -> tuple[float, np.ndarray]:
        """The likelihood ratio statistic for `columns` held at `value`, and the gradient there."""
        fixed, covariance = list(columns), self.covariance
        shift = np.linalg.solve(covariance[np.ix_(fixed, fixed)], value - self.beta[fixed])
        held, along_ridge = self.beta.copy(), self.beta + covariance[:, fixed] @ shift
        held[fixed] = along_ridge[fixed] = value
        free = np.ones(len(held), bool)
        free[fixed] = False
        start = max((_evaluate(self.x, self.y, beta) for beta in (held, along_ridge)), key=lambda p: p.loglik)
        if start.loglik == -np.inf:
            return np.inf, np.zeros(len(held))
        point, gradient = _maximise(self.x, self.y, start, free)
        return max(2 * (self.top.loglik - point.loglik), 0), gradient

    def p_value(self, columns: Sequence[int]) -> float:
        return float(special.chdtrc(len(columns), self._restricted(columns, 0)[0]))

    def interval(self, column: int, alpha: float) -> tuple[float, float]:
        z = -special.ndtri(alpha / 2)
        return self._limit(column, -1, z), self._limit(column, 1, z)

    def _limit(self, column: int, side: int, z: float) -> float:
        """Newton's method on the root of the statistic, which is nearly straight, kept within a bracket.

        Infinite where the limit lies beyond what floating point can follow.
        """
        inside, outside = 0.0, np.inf
        distance = z * np.sqrt(self.covariance[column, column])
        for _ in range(25):
            statistic, gradient = self._restricted([column], self.beta[column] + side * distance)
            root = np.sqrt(statistic)
            if abs(root - z) < 1e-7:
                return float(self.beta[column] + side * distance)
            if outside - inside < 1e-3 * inside:  # rounding error is all that is left to follow
                break
            inside, outside = (distance, outside) if root < z else (inside, distance)
            slope = -side * gradient[column]
            distance += (z - root) * root / slope if slope > 0 and root > 0 else np.inf
            if not inside < distance < min(outside, 4 * inside or np.inf):
                distance = (inside + outside) / 2 if outside < np.inf else 2 * inside
        return float(self.beta[column] + side * outside) if abs(root - z) < 0.5 else side * np.inf


def corrected_intercept(eta: np.ndarray, y: np.ndarray) -> float:
    """What to add to the intercept so that the risks average to the observed rate (FLIC)."""
    reach = np.abs(eta).max() + 50
    return optimize.brentq(
        lambda shift: special.expit(eta + shift).sum() - y.sum(), -reach, reach, xtol=1e-12
    )
