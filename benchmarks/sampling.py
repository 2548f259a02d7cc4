"""Matched sets, clusters and surveys: whether intervals hold their level, and the verdicts' CPU time.

    python benchmarks/sampling.py coverage [repeats]
    python benchmarks/sampling.py speed

Coverage is of the population's own coefficient, which is found by fitting a sample of half a million.
The speed is for 20,000 people and 200 predictors, against one clogit or svyglm for each predictor in R.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from peers import in_r, timed
from scipy import special

from riskpipe.data import open_study
from riskpipe.designs.binary import Binary
from riskpipe.designs.continuous import Continuous
from riskpipe.designs.response import Outcome, Response
from riskpipe.designs.sampling import Sampling
from riskpipe.designs.survival import Clock, Survival
from riskpipe.method import procedure
from riskpipe.method.findings import conclude
from riskpipe.runner import Runner

PEOPLE, LEVELS = 2000, (0.95, 0.99)
Sample = tuple[np.ndarray, Response]


def outcome(kind: str, eta: np.ndarray, rng: np.random.Generator) -> Response:
    if kind == "binary":
        return Binary(1.0 * (rng.random(len(eta)) < special.expit(eta - 3.3)), Outcome("y"))
    if kind == "continuous":
        return Continuous(eta + rng.exponential(size=len(eta)), Outcome("y"))
    onset, watched = rng.exponential(np.exp(3.3 - eta)), rng.uniform(0.2, 2, len(eta))
    times = {"time": np.minimum(onset, watched), "entry": 0 * eta, "competing": np.zeros(len(eta), bool)}
    return Survival(1.0 * (onset < watched), Outcome("y"), clock=Clock(time="t"), **times)


def predictors(cluster: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A constant, a measurement that is half its cluster's, and a flag that is each person's own."""
    shared = rng.normal(size=cluster.max() + 1)[cluster]
    measured = (shared + rng.normal(size=len(cluster))) / np.sqrt(2)
    return np.array([np.ones(len(cluster)), measured, rng.random(len(cluster)) < 0.2])


def clusters(size: int, spread: float, kind: str, people: int, rng: np.random.Generator) -> Sample:
    cluster = rng.integers(people // size, size=people)
    x = predictors(cluster, rng)
    response = outcome(kind, [0, 0.4, 0.6] @ x + spread * rng.normal(size=people)[cluster], rng)
    return x, replace(response, sampling=Sampling().drawn(cluster=cluster))


def survey(kind: str, people: int, rng: np.random.Generator) -> Sample:
    """Two units in a stratum. The outcome and the measurement together sway who is sampled."""
    unit = rng.integers(people // 60, size=4 * people)
    x = predictors(unit, rng)
    everyone = outcome(kind, [0, 0.4, 0.6] @ x + 0.3 * rng.normal(size=people)[unit], rng)
    high = everyone.y > np.quantile(everyone.y, 0.9)
    chance = np.clip(0.2 * np.exp(rng.normal(0, 0.6, len(unit)) + high * (0.3 + 0.4 * x[1])), 0.03, 1)
    rows = rng.random(len(unit)) < chance
    design = Sampling().drawn(cluster=unit[rows], weights=1 / chance[rows], sampling_strata=unit[rows] // 2)
    return x[:, rows], replace(everyone.take(rows), sampling=design)


def case_cohort(kind: str, people: int, rng: np.random.Generator) -> Sample:
    """Every case, or everyone in the top twentieth, and a fifth of the others."""
    x = predictors(np.arange(people), rng)
    everyone = outcome(kind, [0, 0.4, 0.6] @ x, rng)
    chance = np.where(everyone.y > np.quantile(everyone.y, 0.9 if everyone.events else 0.95), 1, 0.2)
    rows = rng.random(people) < chance
    return x[:, rows], replace(everyone.take(rows), sampling=Sampling().drawn(weights=1 / chance[rows]))


DESIGNS: dict[str, Callable[[str, int, np.random.Generator], Sample]] = {
    "500 families": partial(clusters, 4, 1.2),
    "20 villages": partial(clusters, 100, 0.6),
    "survey of 33 units": survey,
    "case-cohort": case_cohort,
}


def coverage(repeats: int) -> None:
    rng = np.random.default_rng(0)
    print(f"Coverage at {LEVELS}, of the measurement and of the flag")
    for name, draw in DESIGNS.items():
        for kind in ("binary", "continuous", "time to event"):
            x, response = draw(kind, 250 * PEOPLE, rng)
            truth, covered = response.regress(x).beta, []
            for _ in range(repeats):
                x, response = draw(kind, PEOPLE, rng)
                fit = response.regress(x)
                limits = np.array([[fit.interval(j, 1 - level) for j in (1, 2)] for level in LEVELS])
                covered.append((limits[..., 0] <= truth[1:]) & (truth[1:] <= limits[..., 1]))
            print(f"{name}, {kind}: {np.mean(covered, axis=0).round(3).tolist()}", flush=True)


def cohort(people: int, width: int) -> pd.DataFrame:
    """Half are measurements and half flags, some with gaps. Each set of five has one case."""
    rng = np.random.default_rng(0)
    x, row = rng.normal(size=(people, width)), np.arange(people)
    x[:, 1::2] = x[:, 1::2] > rng.uniform(0, 2, width // 2)
    liability = (0.3 * x[:, :5].sum(axis=1) + rng.gumbel(size=people)).reshape(-1, 5)
    event = (liability == liability.max(axis=1, keepdims=True)).ravel()
    x[:, ::4][rng.random(x[:, ::4].shape) < 0.05] = np.nan
    unit, weight = rng.integers(60, size=people), rng.lognormal(7, 0.6, people).round()
    design = {"event": 1 * event, "set": row // 5, "stratum": unit // 2, "psu": unit % 2, "weight": weight}
    return pd.DataFrame({f"x{j}": column.round(3) for j, column in enumerate(x.T)} | design)


LOOPS = {
    "strata": (
        {"strata": "set"},
        ["set"],
        "for (j in seq_len(ncol(x))) { d$x <- x[, j]; clogit(event ~ x + strata(set), d) }",
    ),
    "survey": (
        {"weights": {"column": "weight", "strata": "stratum"}, "cluster": "psu"},
        ["stratum", "psu", "weight"],
        "{ design <- svydesign(~psu, strata = ~stratum, weights = ~weight, nest = TRUE, data = d);"
        "for (j in seq_len(ncol(x))) { each <- x[, j];"
        "svyglm(event ~ one, update(design, one = each), family = quasibinomial) } }",
    ),
}


def verdicts(frame: pd.DataFrame, design: dict) -> float:
    """The search, every candidate's test, and the findings' intervals."""
    outcome = {"column": "event", "event": 1}
    settings, opened = open_study({"data": frame, "outcome": outcome, "ranking": False} | design)
    return timed(lambda: conclude(procedure.fit(opened.dataset, settings, Runner(1)), Runner(1)))[0]


def speed() -> None:
    small, frame = cohort(1000, 8), cohort(20_000, 200)
    for name, (design, columns, loop) in LOOPS.items():
        wanted, given = "|".join(["^x", "event", *columns]), ["event", *columns]
        verdicts(small.filter(regex=wanted), design)  # loads the libraries and the compiled code
        ours = verdicts(frame.filter(regex=wanted), design)
        script = f"suppressMessages(library(survey)); d <- data.frame({', '.join(given)})\n"
        theirs = in_r(f"{script}result <- seconds({loop})", x=frame.filter(regex="^x"), **frame[given])
        print(f"{name}: {ours:.2f} s; R takes {theirs / ours:.1f} times as long", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "speed":
        speed()
    else:
        coverage(int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
