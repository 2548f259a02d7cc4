"""The smallest effects that a cohort could detect, from the expected likelihood ratio statistic."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri, xlogy

POWER = 0.8
LARGEST_LOG_ODDS = np.log(1000)


@dataclass(frozen=True)
class Detectable:
    """Odds ratios, or differences in standard deviations of a continuous outcome. Infinite if none is."""

    per_sd: float
    by_share_exposed: dict[float, float]


def detectable(
    people: int,
    events: int | None,
    candidates: int,
    fdr: float,
    line_share: float,
    shares: tuple[float, ...] = (0.05, 0.2, 0.5),
) -> Detectable:
    """What a lone risk factor needs in order to be supported four times in five. No `events`: continuous.

    `line_share` is the part of a number's significance level that goes to a straight line.
    """
    alpha = fdr / max(candidates, 1)
    if events is None:
        exposed = {share: detectable_difference(people, alpha, share) for share in shares}
        return Detectable(detectable_difference(people, line_share * alpha), exposed)
    exposed = {share: detectable_odds_ratio(people, events, alpha, share) for share in shares}
    return Detectable(detectable_odds_ratio(people, events, line_share * alpha), exposed)


def detectable_odds_ratio(people: int, events: int, alpha: float, exposed: float | None = None) -> float:
    """For an exposure that this share of people have, or else per SD of a normal predictor."""
    if exposed is None:
        x, weights = np.polynomial.hermite_e.hermegauss(80)
        weights = weights / weights.sum()
    else:
        x, weights = np.array([0.0, 1.0]), np.array([1 - exposed, exposed])
    rate = events / people

    def statistic(slope: float) -> float:
        intercept = _solve(lambda b: weights @ expit(b + slope * x), rate, -100, 100)
        risk = expit(intercept + slope * x)
        return 2 * people * weights @ (xlogy(risk, risk / rate) + xlogy(1 - risk, (1 - risk) / (1 - rate)))

    needed = _noncentrality(alpha)
    if statistic(LARGEST_LOG_ODDS) < needed:
        return np.inf
    return float(np.exp(_solve(statistic, needed, 0, LARGEST_LOG_ODDS)))


def detectable_difference(people: int, alpha: float, exposed: float | None = None) -> float:
    """In standard deviations of the outcome, exposed against unexposed or else per SD of the predictor."""
    explained = -np.expm1(-_noncentrality(alpha) / max(people - 2, 1))
    return float(np.sqrt(explained / (1 if exposed is None else exposed * (1 - exposed))))


def _noncentrality(alpha: float) -> float:
    return float(ndtri(POWER) - ndtri(alpha / 2)) ** 2


def _solve(rising: Callable[[float], float], target: float, low: float, high: float) -> float:
    # scipy.optimize takes longer to import than `riskpipe check` takes to run.
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < target else (low, middle)
    return (low + high) / 2
