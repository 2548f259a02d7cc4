import json
from pathlib import Path

import numpy as np
import pytest
from samples import names, sample_of, select
from scipy import special

from riskpipe.method.ranking.penalty import Penalised, cross_validate
from riskpipe.method.selectors.penalised import Path as PenalisedPath
from riskpipe.runner import Runner
from riskpipe.stats.lasso import Problem
from riskpipe.stats.losses import Logistic, Squared

R = json.loads((Path(__file__).parents[2] / "reference" / "selectors.json").read_text())
X = np.array(R["x"])
kinds = pytest.mark.parametrize("kind", ["continuous", "binary"])
penalties = pytest.mark.parametrize("which", range(3), ids=["lasso", "elastic net", "ridge"])


@kinds
@penalties
@pytest.mark.parametrize(("tolerance", "within"), [(1e-14, 1e-5), (1e-6, 3e-3)])
def test_paths_match_glmnet(kind, which, tolerance, within):
    glmnet, y = R[kind]["glmnet"][which], np.array(R[kind]["y"], float)
    x = np.vstack([np.ones(len(y)), X.T])
    problem = Problem.of(
        x,
        y,
        np.arange(len(x)) > 1,
        Logistic() if kind == "binary" else Squared(),
        None,
        glmnet["alpha"],
        False,
        tolerance,
    )
    ours, theirs = problem.path(glmnet["lambda"])[4::10], np.array(glmnet["beta"])
    scale = X.std(axis=0) / (1 if kind == "binary" else y.std())
    np.testing.assert_allclose(ours[:, 1:] * scale, theirs[:, 1:] * scale, atol=within)
    np.testing.assert_array_equal(ours != 0, theirs != 0)


@kinds
@penalties
def test_grid_and_both_rules_match_glmnet_on_the_same_folds(kind, which):
    glmnet = R[kind]["glmnet"][which]
    design = sample_of(X, R[kind]["y"], forced=[0]).shrinkable
    # glmnet starts its logistic ridge grid from a model without the unpenalised column.
    fold, penalties = np.array(R["fold"]), np.array(glmnet["lambda"])
    curve = PenalisedPath.tuned(design, fold, glmnet["alpha"]).curve
    if (kind, glmnet["alpha"]) == ("binary", 0):
        curve = cross_validate(Penalised(design, alpha=0), fold, [penalties], bool, Runner(0))
    tried = len(curve.penalties)
    np.testing.assert_allclose(curve.penalties, penalties[:tried], rtol=1e-4)
    np.testing.assert_allclose(curve.mean, glmnet["deviance"][:tried], rtol=5e-4)
    np.testing.assert_allclose(curve.error, glmnet["error"][:tried], rtol=5e-3)
    assert (curve.least, curve.within_one_error) == (glmnet["min"], glmnet["1se"])


def test_best_subset_matches_leaps():
    sample = sample_of(X, R["continuous"]["y"], forced=[0])
    selection = select("best_subset", sample)
    assert names(sample, selection.selected) == set(R["leaps"])
    assert not selection.cut_short


@kinds
def test_stepwise_matches_add1_and_drop1(kind):
    sample = sample_of(X, R[kind]["y"], forced=[0])
    assert names(sample, select("stepwise", sample).selected) == set(R[kind]["stepwise"])


@kinds
def test_regressions_match_glm(kind):
    sample = sample_of(X, R[kind]["y"], forced=[0])
    alone, together = (np.exp(-select(m, sample).evidence()) for m in ("one_predictor", "full_regression"))
    np.testing.assert_allclose(alone, R[kind]["one_predictor"], rtol=1e-4)
    np.testing.assert_allclose(together, 2 * special.ndtr(-np.abs(R[kind]["full_regression"])), rtol=1e-2)


@kinds
def test_boruta_matches_r_on_clear_cases(kind):
    sample = sample_of(R["boruta"]["x"], R["boruta"][kind]["y"])
    assert names(sample, select("boruta", sample).selected) == set(R["boruta"][kind]["confirmed"])
