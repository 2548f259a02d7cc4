"""Descriptions of a population, from people who share clusters or stand for unequal numbers of others."""

import numpy as np
from scipy import special

from riskpipe.stats.clustered import Units
from riskpipe.stats.metrics import Z95


def t95(df: float) -> float:
    return float(special.stdtrit(max(df, 1), 0.975))


def weighted_centiles(values: np.ndarray, weights: np.ndarray, shares: list[float]) -> np.ndarray:
    """The least values that have these shares of the weight at or below them."""
    order = np.argsort(values, kind="stable")
    reached = np.cumsum(weights[order])
    return values[order][np.searchsorted(reached, np.multiply(shares, reached[-1]) * (1 - 1e-12))]


def weighted_sd(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(np.cov(values, aweights=weights, bias=True) * len(values) / (len(values) - 1)))


def variance_of_mean(values: np.ndarray, weights: np.ndarray, units: Units) -> float:
    """By Taylor linearisation."""
    parts = weights * (values - np.average(values, weights=weights)) / weights.sum()
    return float((units.deviations(parts[None]) ** 2).sum())


def design_effect(values: np.ndarray, weights: np.ndarray, units: Units) -> float:
    """A mean's variance, over that in a simple random sample of as many people."""
    return variance_of_mean(values, weights, units) * len(values) / weighted_sd(values, weights) ** 2


def mean_limits(values: np.ndarray, weights: np.ndarray, units: Units) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    half = t95(units.df) * variance_of_mean(values, weights, units) ** 0.5
    return mean - half, mean + half


def share_limits(cases: np.ndarray, weights: np.ndarray, units: Units) -> tuple[float, float]:
    """Korn and Graubard's (1998): exact binomial limits, in a sample of the effective size.

    That size never holds more people of the rarer class than there were.
    """
    share = float(np.average(cases, weights=weights))
    size = share * (1 - share) / max(variance_of_mean(1.0 * cases, weights, units), 1e-300)
    size = min(size, cases.sum() / share if share < 0.5 else (~cases).sum() / (1 - share))
    size *= (t95(len(cases) - 1) / t95(units.df)) ** 2
    events, others = size * share, size * (1 - share)
    return special.betaincinv(events, others + 1, 0.025), special.betaincinv(events + 1, others, 0.975)


def weight_of_an_event(events: np.ndarray, time: np.ndarray, weights: np.ndarray, units: Units) -> float:
    """What to divide weighted events and time by, for a Poisson count that is as precise as their rate.

    Few events make the design's variance noisy, so that of independent events is a floor.
    """
    total = weights @ events
    if not total:
        return float(weights**2 @ time / (weights @ time))
    parts = weights * (events - time * total / (weights @ time))
    variance = max((units.deviations(parts[None]) ** 2).sum(), weights**2 @ events)
    return float(variance / total * (t95(units.df) / Z95) ** 2)
