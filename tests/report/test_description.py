import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from reports import LEVELS, NAMES
from scipy import stats
from studies import noise, opened, with_outcome

from riskpipe.checks.dose_response import curve
from riskpipe.method.model.encoding import encode
from riskpipe.tables.description import characteristics


def test_standardised_differences_match_their_definitions(results, frame):
    table = results.tables["characteristics"].set_index("variable")
    cases, others = frame[frame.y == 1], frame[frame.y == 0]
    a, b = cases[NAMES[0]], others[NAMES[0]]
    expected = (a.mean() - b.mean()) / np.sqrt((a.var() + b.var()) / 2)
    assert table.loc[NAMES[0]].standardised_difference.iloc[0] == pytest.approx(expected)
    p, q = ((group[NAMES[1]] == LEVELS[1]).mean() for group in (cases, others))
    shown = table.loc[NAMES[1]].set_index("level").standardised_difference[LEVELS[1]]
    assert shown == pytest.approx((p - q) / np.sqrt((p * (1 - p) + q * (1 - q)) / 2))


def test_missingness_matches_scipy(results, frame):
    table = results.tables["missingness"]
    expected = [
        stats.fisher_exact(pd.crosstab(frame[name].isna(), frame.y)).pvalue for name in table.variable
    ]
    assert set(table.variable) == set(frame.columns[frame.isna().any()])
    np.testing.assert_allclose(table.p_value, expected, rtol=1e-6)
    np.testing.assert_allclose(table.q_value, stats.false_discovery_control(expected), rtol=1e-6)


def test_each_pattern_counts_the_people_who_have_it(results, frame):
    patterns = results.tables["missing_patterns"].groupby("pattern")
    assert len(patterns) == 4
    for _, rows in patterns:
        assert (frame[rows.variable].isna() == rows.missing.to_numpy()).all(axis=1).sum() == rows.people.iloc[
            0
        ]


def test_a_number_seen_in_few_cases_is_not_summarised_by_outcome():
    frame = with_outcome(noise(1), -3)
    frame.loc[frame.index[frame.y == 1][4:], "x00"] = np.nan
    dataset, _ = opened(frame, variables={"x00": {"known_before_outcome": True}})
    row = characteristics(dataset, encode(dataset).groups).query("variable == 'x00'").iloc[0]
    assert row.events == 4
    assert row.filter(regex="^case_|non_case_(mean|sd)").isna().all()
    assert row["mean"] == pytest.approx(frame.x00.mean())


def test_the_curve_matches_a_natural_spline_in_statsmodels():
    frame = noise(4, predictors=1)
    frame["y"] = np.sin(2 * frame.x00) + np.random.default_rng(1).normal(size=len(frame))
    dataset, _ = opened(frame, outcome={"column": "y", "type": "continuous"})
    ours = curve(dataset, encode(dataset).forms[0], [])
    low, *inner, high = frame.x00.quantile([0.05, 0.35, 0.65, 0.95])
    model = smf.ols(f"y ~ cr(x00, knots={inner}, lower_bound={low}, upper_bound={high}) - 1", frame).fit()
    expected = model.predict(ours.assign(x00=ours.value)) - model.predict(
        ours.assign(x00=ours.reference_value)
    )
    np.testing.assert_allclose(ours.difference, expected, atol=1e-8)
    assert ours.nonlinear_p_value[0] < 1e-6
    assert ours.value.min() > frame.x00.nsmallest(5).max()


def test_levels_too_rare_to_model_are_still_counted():
    frame = noise(1).assign(y=np.random.default_rng(2).normal(size=500))
    frame.loc[0, "x03"] = "south"
    dataset, _ = opened(frame, outcome={"column": "y", "type": "continuous"})
    rows = characteristics(dataset, encode(dataset).groups).query("variable == 'x03'")
    assert rows.level.tolist() == ["east", "north", "west", "(rare levels)"]
    assert rows.people.sum() == 500
