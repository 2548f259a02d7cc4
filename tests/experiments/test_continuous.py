"""The default's claims about a continuous outcome."""

import numpy as np
from samples import dataset_of

from riskpipe.method import procedure
from riskpipe.method.model.encoding import encode
from riskpipe.runner import Runner
from riskpipe.study.method import MethodSettings


def claimed(dataset):
    return [term.key for term in procedure.claim(dataset, encode(dataset), MethodSettings(), Runner(1)).terms]


def test_a_skewed_predictors_straight_line_is_not_taken_for_a_step():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = np.exp(rng.standard_normal((1500, 3)))
        assert claimed(dataset_of(x, 0.3 * x[:, 0] + rng.standard_normal(1500)))[0] == (0, "a straight line")


def test_rare_groups_that_vary_more_raise_few_false_alarms():
    """The classical t test would raise one in most of these cohorts."""
    alarms = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        x = rng.random((400, 10)) < 0.015
        y = rng.standard_normal(400) * np.where(x.any(axis=1), 6, 1)
        alarms += bool(claimed(dataset_of(x, y, nominal=np.flatnonzero(x.any(axis=0)).tolist())))
    assert alarms <= 30  # 10%, and room for chance
