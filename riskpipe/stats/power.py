"""The smallest effects that a cohort could detect, from the expected likelihood ratio statistic."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtri, xlogy

POWER = 0.8
LARGEST_LOG_ODDS = np.log(1000)


def detectable_odds_ratio(people: int, events: int, alpha: float, exposed: float | None = None) -> float:
    """For an exposure that this share of people have, or else per SD of a normal predictor."""
    if exposed is None:
        x, weights = np.polynomial.hermite_e.hermegauss(80)
        weights = weights / weights.sum()
    else:
        x, weights = np.array([0.0, 1.0]), np.array([1 - exposed, exposed])
    rate = events / people

    def statistic(slope: float) -> float:
        intercept = brentq(lambda b: weights @ expit(b + slope * x) - rate, -100, 100)
        risk = expit(intercept + slope * x)
        return 2 * people * weights @ (xlogy(risk, risk / rate) + xlogy(1 - risk, (1 - risk) / (1 - rate)))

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
