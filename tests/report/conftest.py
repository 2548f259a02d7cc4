import numpy as np
import pytest
from reports import LEVELS, NAMES, SECRET
from studies import noise, study, with_outcome

import riskpipe
from riskpipe.results.saved import Results


def cohort():
    """Three true risk factors under awkward names, a rare level, and gaps."""
    rng, frame = np.random.default_rng([5, 2]), noise(5, people=700, predictors=10)
    number, group = rng.normal(50, 10, 700).round(4) + SECRET, rng.choice(3, 700)
    flag = rng.binomial(1, 0.3, 700)
    frame = with_outcome(frame, -3.2 + (number - 50) / 11 + 1.6 * (group == 1) + 1.3 * flag)
    frame[NAMES[0]], frame[NAMES[1]], frame[NAMES[2]] = number, np.array(LEVELS)[group], flag
    frame.loc[rng.random(700) < 0.2, ["x00", NAMES[0]]] = np.nan
    return frame.assign(x04=frame.x04.mask(rng.random(700) < 0.4))


@pytest.fixture(scope="session")
def frame():
    return cohort()


@pytest.fixture(scope="session")
def folder(tmp_path_factory, frame):
    output = tmp_path_factory.mktemp("report")
    settings = {"title": "</title><b>Title", "evaluation": {"folds": 2}, "sensitivity": {"imputations": 2}}
    variables = {NAMES[1]: {"type": "nominal", "reference": LEVELS[0]}}
    riskpipe.run(study(frame, output=output, adjust_for=["x01"], variables=variables, **settings), workers=1)
    return output


@pytest.fixture
def results(folder):
    return Results.read(folder)
