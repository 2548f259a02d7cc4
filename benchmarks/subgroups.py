"""False findings within subgroups, and false differences between them, where no effect differs.

Three groups of 300, 600 and 900 people with a risk of about 6%; 40 correlated predictors, half of them
binary with a prevalence from 2% to 40%; no true factor, or two that act alike in every group.
"""

import sys

import numpy as np
from scipy import special

from riskpipe.checks.subgroups import compare_groups, split
from riskpipe.dataset import Cohort, Dataset, Variable
from riskpipe.designs.binary import Binary
from riskpipe.designs.response import Outcome
from riskpipe.method.model.encoding import encode
from riskpipe.method.procedure import claim
from riskpipe.runner import Runner
from riskpipe.study.method import MethodSettings


def cohort(rng: np.random.Generator, factors: int) -> Cohort:
    values = 0.5 * np.tile(rng.standard_normal((1800, 10)), 4) + 0.87 * rng.standard_normal((1800, 40))
    values[:, 20:] = special.ndtr(values[:, 20:]) < np.geomspace(0.02, 0.4, 20)
    y = rng.random(1800) < special.expit(0.6 * values[:, :factors].sum(axis=1) - 2.9)
    variables = [Variable(f"x{j}", "numeric") for j in range(20)]
    variables += [Variable(f"x{j}", "binary", levels=("0", "1")) for j in range(20, 40)]
    groups = dict(zip("abc", np.split(np.arange(1800), [300, 900]), strict=True))
    return Cohort(Dataset(values, Binary(y * 1.0, Outcome("y")), tuple(variables)), subgroups=groups)


def errors(seed: int, factors: int) -> tuple[float, bool]:
    data, settings, runner = (
        cohort(np.random.default_rng([seed, factors]), factors),
        MethodSettings(),
        Runner(seed),
    )
    groups, _ = split(data)
    each = settings.changed(fdr=settings.fdr / len(groups))
    claims = {name: claim(group, encode(group), each, runner) for name, group in groups.items()}
    found = [term.variable >= factors for group in claims.values() for term in group.terms]
    whole = claim(data.dataset, encode(data.dataset), settings, runner)
    return np.mean(found or [0]), compare_groups(whole, claims, runner)["subgroup_differences"].differs.any()


def main(cohorts: int = 100) -> None:
    for factors in (0, 2):
        results = np.array([errors(seed, factors) for seed in range(cohorts)])
        (fdr, differs), error = results.mean(axis=0), results.std(axis=0, ddof=1) / np.sqrt(cohorts)
        print(
            f"{factors} true factors: false discovery rate over all groups {fdr:.3f} ± {error[0]:.3f}; "
            f"any false difference {differs:.3f} ± {error[1]:.3f}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
