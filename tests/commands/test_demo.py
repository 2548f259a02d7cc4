import numpy as np
import pytest
import statsmodels.formula.api as smf

from riskpipe import UserError
from riskpipe.commands.demo import TRUTH, simulated_cohort, write_demo
from riskpipe.data import open_study


def test_the_stated_truth_is_the_simulations():
    cohort = simulated_cohort(np.random.default_rng(0), people=100_000, predictors=8, events=10_000)
    terms = "I(age / 10) + I(1 * (smoking == 'current')) + I(1 * (smoking == 'former')) + I(bmi / 5)"
    fit = smf.logit(
        f"I(1 * (cancer == 'yes')) ~ {terms} + I(1 * (reflux == 'yes')) + vegetables", cohort
    ).fit()
    np.testing.assert_allclose(np.exp(fit.params.iloc[1:]), TRUTH.odds_ratio, rtol=0.08)


def test_the_demo_can_be_repeated_but_never_replaces_an_edit(tmp_path):
    assert write_demo(tmp_path, print) == write_demo(tmp_path, print)
    assert open_study(tmp_path / "study.yaml")[1].dataset.values.shape == (1265, 138)
    (tmp_path / "study.yaml").write_text("mine")
    with pytest.raises(UserError, match=r"study\.yaml"):
        write_demo(tmp_path, print)
    assert (tmp_path / "study.yaml").read_text() == "mine"
