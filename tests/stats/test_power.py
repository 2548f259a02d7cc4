import numpy as np
import pytest
from scipy import optimize, special, stats

from riskpipe.stats.power import detectable_difference, detectable_odds_ratio

ALPHA = 0.001


@pytest.mark.parametrize("exposed", [0.05, 0.2, 0.5])
def test_the_detectable_odds_ratio_is_found_four_times_in_five(exposed):
    people, events, rng = 2000, 100, np.random.default_rng(1)
    log_odds = np.log([1, detectable_odds_ratio(people, events, ALPHA, exposed)])
    sizes = np.array([1 - exposed, exposed]) * people
    intercept = optimize.brentq(lambda b: sizes @ special.expit(b + log_odds) - events, -20, 5)
    cases = rng.binomial(sizes.round().astype(int), special.expit(intercept + log_odds), (20_000, 2))
    tables = np.stack([cases, sizes - cases], axis=1)
    expected = tables.sum(axis=1, keepdims=True) * tables.sum(axis=2, keepdims=True) / people
    deviance = 2 * special.xlogy(tables, tables / expected).sum(axis=(1, 2))
    assert (deviance > stats.chi2.isf(ALPHA, 1)).mean() == pytest.approx(0.8, abs=0.05)


def test_a_small_effect_per_sd_agrees_with_hsiehs_formula():
    expected = (stats.norm.isf(ALPHA / 2) + stats.norm.ppf(0.8)) / np.sqrt(100_000 * 0.04 * 0.96)
    assert np.log(detectable_odds_ratio(100_000, 4000, ALPHA)) == pytest.approx(expected, rel=0.01)


def test_the_detectable_difference_agrees_with_the_noncentral_t():
    difference, variance = detectable_difference(400, ALPHA, 0.2), 0.2 * 0.8
    noncentrality = difference * np.sqrt(400 * variance / (1 - difference**2 * variance))
    assert stats.nct.sf(stats.t.isf(ALPHA / 2, 398), 398, noncentrality) == pytest.approx(0.8, abs=0.01)


def test_a_tiny_cohort_can_detect_nothing():
    assert detectable_odds_ratio(20, 5, 0.1 / 500, 0.05) == np.inf
