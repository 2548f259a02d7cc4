import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from riskpipe.stats.pooling import pool, pool_chi2, pool_roots

MICE = json.loads((Path(__file__).parents[1] / "reference/imputation.json").read_text())


@pytest.mark.parametrize("term", range(6))
def test_rubins_rules_match_mice(term):
    r = MICE["rubin"]
    pooled = pool(r["estimates"][term], r["variances"][term], r["complete_df"])
    ours = [
        pooled.estimate,
        pooled.df,
        pooled.p_value,
        *(pooled.estimate + side * pooled.margin(0.99) for side in (-1, 1)),
    ]
    assert ours == pytest.approx([r[key][term] for key in ("estimate", "df", "p_value", "low", "high")])


def test_d2_matches_mice():
    assert pool_chi2(MICE["d2"]["statistics"], 2) == pytest.approx(MICE["d2"]["p_value"])


def test_equal_imputations_give_the_complete_data_tests():
    assert pool([2.0] * 5, [1.0] * 5, 20).df == pytest.approx(20 * 21 / 23)
    assert pool_roots([30.0] * 5, [-1.0] * 5).p_value == pytest.approx(stats.chi2.sf(30, 1), rel=1e-5)
    many = pool_chi2(np.tile([30.0, 2.0], (5, 1)), 3)
    assert many == pytest.approx(stats.chi2.sf([30, 2], 3), rel=1e-5)


def test_imputations_that_disagree_in_sign_are_no_evidence():
    assert pool_roots([25.0] * 4, [1, -1, 1, -1]).p_value == 1
