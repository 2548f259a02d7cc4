import pytest

import riskpipe
from riskpipe.checks.validation import load_second_cohort
from riskpipe.commands.analysis import analyse
from riskpipe.data import load
from riskpipe.report.contents import compose
from riskpipe.results.saved import Results
from riskpipe.runner import Runner
from riskpipe.study import load_study

QUICK = {"lasso": {"resamples": 20}, "trees": {"tune": False, "count": 10}, "evaluation": {"folds": 0}}


def _settings(frame, settings):
    kind = {"event": 1} if frame.y.nunique() == 2 else {"type": "continuous"}
    return {"data": frame, "outcome": {"column": "y", **kind}} | QUICK | settings


@pytest.fixture
def report_of(tmp_path):
    """The sections of the report, by title, as made from the saved results."""

    def report_of(frame, **settings):
        riskpipe.run(_settings(frame, settings) | {"output": tmp_path / "results"}, workers=1, report=False)
        return {section.title: section for section in compose(Results.read(tmp_path / "results")).sections}

    return report_of


@pytest.fixture(scope="session")
def tables_of():
    """The tables of an analysis of a DataFrame whose outcome is `y`."""

    def tables_of(frame, **settings):
        study = load_study(_settings(frame, settings))
        cohort = load(study)
        return analyse(study, cohort, Runner(study.seed), load_second_cohort(study, cohort)).tables

    return tables_of
