"""The smallest effects that a cohort could detect, from the expected likelihood ratio statistic."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri, xlogy

POWER = 0.8
LARGEST_LOG_ODDS = np.log(1000)


def detectable_odds_ratio(people: int, events: int, alpha: float, exposed: float | None = None) -> float:
    """For an exposure that this share of people have, or else per SD of a normal predictor."""
    (x, weights), rate = _predictor(exposed), events / people

    def statistic(slope: float) -> float:
        intercept = brentq(lambda b: weights @ expit(b + slope * x) - rate, -100, 100)
        risk = expit(intercept + slope * x)
        return 2 * people * weights @ (xlogy(risk, risk / rate) + xlogy(1 - risk, (1 - risk) / (1 - rate)))

    return _least_ratio(statistic, alpha)


def detectable_hazard_ratio(people: int, events: int, alpha: float, exposed: float | None = None) -> float:
    """As for an odds ratio. Everyone is taken to be followed alike, and those at most risk leave first."""
    (x, weights), share = _predictor(exposed), min(events / people, 0.999)

    def statistic(slope: float) -> float:
        level = brentq(lambda b: weights @ -np.expm1(-np.exp(b + slope * x)) - share, -100, 100)
        # Through follow-up, in steps that shorten towards its start: who is still at risk, and who fails.
        hazard = np.exp(level + slope * x)
        free = weights * np.exp(-np.r_[0, np.geomspace(1e-6, 1, 400)][:, None] * hazard)
        failing, present = free[:-1] - free[1:], (free[:-1] + free[1:]) / 2 + 1e-300
        expected = present * (failing.sum(axis=1) / present.sum(axis=1))[:, None] + 1e-300
        return 2 * events / share * float(xlogy(failing, failing / expected).sum())

    return _least_ratio(statistic, alpha)


def _predictor(exposed: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Its values, and the share of people at each."""
    if exposed is not None:
        return np.array([0.0, 1.0]), np.array([1 - exposed, exposed])
    x, weights = np.polynomial.hermite_e.hermegauss(80)
    return x, weights / weights.sum()


def _least_ratio(statistic: Callable[[float], float], alpha: float) -> float:
    needed = _noncentrality(alpha)
    if statistic(LARGEST_LOG_ODDS) < needed:
        return np.inf
    return float(np.exp(brentq(lambda slope: statistic(slope) - needed, 0, LARGEST_LOG_ODDS)))


def detectable_difference(people: int, alpha: float, exposed: float | None = None) -> float:
    """In standard deviations of the outcome, exposed against unexposed or else per SD of the predictor."""
    explained = -np.expm1(-_noncentrality(alpha) / max(people - 2, 1))
    return float(np.sqrt(explained / (1 if exposed is None else exposed * (1 - exposed))))


def _noncentrality(alpha: float) -> float:
    return float(ndtri(POWER) - ndtri(alpha / 2)) ** 2
