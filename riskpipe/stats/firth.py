"""Firth's logistic regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from riskpipe.stats.losses import logistic_loss
from riskpipe.stats.profile import Point, Profile, Slope, root_and_penalty


@dataclass(frozen=True)
class LogisticPoint(Point):
    risk: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class LogisticLikelihood:
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | float = 1.0  # as counts of people

    def at(self, beta: np.ndarray) -> LogisticPoint:
        eta = beta @ self.x
        small = np.exp(-np.abs(eta))  # of the two odds
        large = 1 / (1 + small)
        weight = small * large * large * self.weights
        root, penalty = root_and_penalty((self.x * weight) @ self.x.T)
        loglik = penalty - (logistic_loss(self.y, eta) * self.weights).sum()
        return LogisticPoint(beta, loglik, root, risk=np.where(eta > 0, large, small * large), weight=weight)

    def slope(self, point: LogisticPoint) -> Slope:
        whitened = point.whitener @ self.x * np.sqrt(point.weight)
        leverage = np.einsum("kn,kn->n", whitened, whitened)

        def curvature() -> np.ndarray:
            # The penalty acts as `leverage` extra people; without their weight, sparse fits oscillate.
            return (self.x * (point.weight * (1 + leverage / self.weights))) @ self.x.T

        return self.x @ (self.weights * (self.y - point.risk) + leverage * (0.5 - point.risk)), curvature


class Firth(Profile):
    @classmethod
    def fit(
        cls, x: np.ndarray, y: np.ndarray, start: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> Self:
        """`x` has full rank, and its first column is the intercept."""
        likelihood, flat = LogisticLikelihood(x, y, 1.0 if weights is None else weights), np.zeros(len(x))
        events, people = (y.sum(), len(y)) if weights is None else (y @ weights, weights.sum())
        flat[0] = special.logit((events + 0.5) / (people + 1))
        return cls.climb(likelihood, likelihood.at(flat), start)


def corrected_intercept(eta: np.ndarray, y: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """What to add to the intercept so that the risks average to the observed rate (FLIC)."""
    reach = np.abs(eta).max() + 50
    return optimize.brentq(
        lambda shift: (special.expit(eta + shift) * weights).sum() - (y * weights).sum(),
        -reach,
        reach,
        xtol=1e-12,
    )
