"""Small datasets and samples for the tests of selectors."""

import numpy as np

from riskpipe.dataset import Dataset, Variable
from riskpipe.designs.binary import Binary
from riskpipe.designs.continuous import Continuous
from riskpipe.designs.response import Outcome
from riskpipe.method.model.encoding import encode
from riskpipe.method.selectors import SELECTORS, Sample
from riskpipe.runner import Runner
from riskpipe.study.compare_settings import Compare
from riskpipe.study.method import MethodSettings


def dataset_of(x, y, forced=(), nominal=(), curved=False):
    """Variables are named x1, x2, ...; `forced` and `nominal` hold column indices."""
    x, y = np.array(x, float, order="F"), np.array(y, float)
    variables = []
    for j, column in enumerate(x.T):
        levels = tuple(f"level {k}" for k in range(int(np.nanmax(column)) + 1)) if j in nominal else ()
        kind = "numeric" if not levels else "binary" if len(levels) == 2 else "nominal"
        role = "adjusted for" if j in forced else "candidate"
        form = "line" if j in forced and not curved else "any"
        variables.append(Variable(f"x{j + 1}", kind, role, levels=levels, form=form))
    response = Binary if set(y) == {0, 1} else Continuous
    return Dataset(x, response(y, Outcome("y")), tuple(variables))


def sample_of(x, y, forced=(), nominal=(), curved=False, **compare):
    dataset = dataset_of(x, y, forced, nominal, curved)
    return Sample(dataset, encode(dataset), MethodSettings(compare=Compare(**compare)), Runner(1))


def select(method, sample):
    return SELECTORS[method].select(sample, np.random.default_rng(1))


def names(sample, selected):
    return {sample.dataset.variables[j].name for j in np.array(sample.candidates)[selected]}
