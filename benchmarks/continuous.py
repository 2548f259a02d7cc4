"""The false discovery rate of the default's claims for a continuous outcome, when its errors are awkward.

    python benchmarks/continuous.py [COHORTS] [PEOPLE]

A cohort has 100 predictors: normal and skewed numbers, common and rare binaries, and categoricals with
small levels. With no true factor, the rate is the share of cohorts with any finding. The target is 0.10.
"""

import sys

import numpy as np

from riskpipe.dataset import Dataset, Variable
from riskpipe.designs.continuous import Continuous
from riskpipe.designs.response import Outcome
from riskpipe.method import procedure
from riskpipe.method.model.encoding import encode
from riskpipe.runner import Runner
from riskpipe.study.method import MethodSettings

NORMAL, SKEWED, COMMON, RARE, NOMINAL = (np.arange(k, 100, 5) for k in range(5))
TRUE = [NORMAL[0], NORMAL[1], SKEWED[2], COMMON[3], COMMON[4]]
SCENARIOS = [
    "normal",
    "unequal variance",
    "skewed",
    "heavy tails",
    "mostly zero",
    "skewed and unequal",
    "measured when high",
    "gappy causes",
]


def predictors(rng: np.random.Generator, people: int) -> np.ndarray:
    """Each run of five shares a factor."""
    x = 0.8 * rng.standard_normal((people, 100)) + 0.6 * np.repeat(
        rng.standard_normal((people, 20)), 5, axis=1
    )
    x[:, SKEWED] = np.exp(0.8 * x[:, SKEWED])
    x[:, COMMON] = x[:, COMMON] > rng.uniform(0, 1, 20)
    x[:, RARE] = x[:, RARE] > rng.uniform(1.5, 2.5, 20)  # from 0.6% to 7%
    x[:, NOMINAL] = np.digitize(x[:, NOMINAL], [0, 1, 1.8])
    return x


def errors(scenario: str, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a mean of zero, whatever the predictors."""
    z = rng.standard_normal(len(x))
    if "skewed" in scenario:
        z = np.exp(z) - np.exp(0.5)
    elif scenario == "heavy tails":
        z = rng.standard_t(3, len(x))
    elif scenario == "mostly zero":
        z = (rng.random(len(x)) < 0.1) * np.exp(0.5 * z) - 0.1 * np.exp(0.125)
    if "unequal" in scenario:
        louder = x[:, RARE[5:10]].any(axis=1) | (x[:, NOMINAL[10:13]] == 3).any(axis=1)
        quieter = x[:, RARE[13:17]].any(axis=1)
        z *= 3.0**louder / 3.0**quieter * np.exp(0.4 * x[:, NORMAL[18]]) * np.sqrt(x[:, SKEWED[19]])
    return z / z.std()


def cohort(scenario: str, effect: float, people: int, rng: np.random.Generator) -> Dataset:
    x = predictors(rng, people)
    y = effect * (x[:, TRUE] / x[:, TRUE].std(axis=0)).sum(axis=1) + errors(scenario, x, rng)
    if scenario == "measured when high":
        x[:, 25:55][rng.random((people, 30)) > np.where(y > np.quantile(y, 0.8), 0.9, 0.15)[:, None]] = np.nan
    elif scenario == "gappy causes":
        x[:, :25][rng.random((people, 25)) < 0.35] = np.nan
    kinds = [("numeric", ""), ("numeric", ""), ("binary", "ab"), ("binary", "ab"), ("nominal", "abcd")] * 20
    variables = tuple(Variable(f"x{j}", kind, levels=tuple(levels)) for j, (kind, levels) in enumerate(kinds))
    return Dataset(np.asfortranarray(x), Continuous(y, Outcome("y")), variables)


def main(cohorts: int = 200, people: int = 400) -> None:
    print(f"{'':20}{'no true factor':>16}{'five strong':>16}{'five modest':>16}{'found':>8}")
    for number, scenario in enumerate(SCENARIOS):
        line = f"{scenario:20}"
        for effect in (0, 0.6, 4 / np.sqrt(people)):
            shares, found = [], []
            for seed in range(cohorts):
                dataset = cohort(scenario, effect, people, np.random.default_rng([number, seed]))
                claims = procedure.claim(dataset, encode(dataset), MethodSettings(), Runner(seed))
                real = np.isin([term.variable for term in claims.terms], TRUE if effect else [])
                shares.append((~real).sum() / max(len(real), 1))
                found.append(real.sum())
            line += f"{np.mean(shares):8.3f} ± {np.std(shares) / np.sqrt(cohorts):.3f}"
        print(f"{line}{np.mean(found):8.2f}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
