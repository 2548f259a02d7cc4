"""The CPU time of a time to event: the verdicts against R's coxph, and a whole run against a binary outcome.

    python benchmarks/survival.py [verdicts] [run]

The verdicts are for 20,000 people, 200 predictors and ten confounders; R fits one model for each predictor.
The whole run, with its report, is for 3,000 people and 138 predictors, with and without their times.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from peers import in_r, timed

import riskpipe
from riskpipe.data import open_study
from riskpipe.method import procedure
from riskpipe.method.findings import conclude
from riskpipe.runner import Runner

BINARY = {"column": "event", "event": 1}
TIMED = BINARY | {"time": "years"}
LOOP = """library(survival)
result <- seconds(for (j in seq_len(ncol(x))) coxph(Surv(years, event) ~ x[, j] + confounders))"""


def cohort(people: int, predictors: int, confounders: int) -> pd.DataFrame:
    """Half are measurements and half flags, some with gaps. Five matter, and about 5% have the event."""
    rng = np.random.default_rng(0)
    given, x = rng.normal(size=(people, confounders)), rng.normal(size=(people, predictors))
    x += 0.4 * given[:, np.arange(predictors) % confounders]
    x[:, 1::2] = x[:, 1::2] > rng.uniform(0, 2, predictors // 2)
    onset = rng.exponential(size=people) / np.exp(-5.3 + 0.2 * given.sum(axis=1) + 0.4 * x[:, :5].sum(axis=1))
    watched = rng.uniform(1, 10, people)
    x[:, ::4][rng.random(x[:, ::4].shape) < 0.05] = np.nan
    columns = {f"c{j}": c for j, c in enumerate(given.T)} | {f"x{j}": c for j, c in enumerate(x.T)}
    times = {"years": np.minimum(onset, watched) + 0.01, "event": 1 * (onset < watched)}
    return pd.DataFrame(columns | times).round(3)


def study(frame: pd.DataFrame, outcome: dict) -> dict:
    data = frame if "time" in outcome else frame.drop(columns="years")
    return {"data": data, "outcome": outcome, "adjust_for": list(frame.filter(regex="^c"))}


def verdicts(frame: pd.DataFrame) -> tuple[float, float]:
    """For the search and every candidate's test; and with profile intervals for findings and confounders."""
    settings, opened = open_study(study(frame, TIMED) | {"ranking": False})
    search, fit = timed(lambda: procedure.fit(opened.dataset, settings, Runner(1)))
    tests = timed(lambda: fit.claims.tests(fit.candidates, [], Runner(1)))[0]
    return search + tests, search + timed(lambda: conclude(fit, Runner(1)))[0]


def whole_run(frame: pd.DataFrame, outcome: dict) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return timed(lambda: riskpipe.run(study(frame, outcome) | {"output": folder}, workers=1))[0]


if __name__ == "__main__":
    wanted, small = sys.argv[1:] or ["verdicts", "run"], cohort(600, 8, 2)
    if "verdicts" in wanted:
        verdicts(small)  # loads the libraries and the compiled code
        frame = cohort(20_000, 200, 10)
        ours = verdicts(frame)
        x, confounders = frame.filter(regex="^x"), frame.filter(regex="^c")
        theirs = in_r(LOOP, x=x, confounders=confounders, years=frame.years, event=frame.event)
        for name, seconds in zip(["Verdicts", "With intervals"], ours, strict=True):
            print(f"{name}: {seconds:.2f} s; coxph takes {theirs / seconds:.1f} times as long")
    if "run" in wanted:
        whole_run(small, TIMED), whole_run(small, BINARY)
        frame = cohort(3000, 138, 2)
        timed_run, binary = whole_run(frame, TIMED), whole_run(frame, BINARY)
        print(f"Whole run: {timed_run:.0f} s, {timed_run / binary:.2f} times that of a binary outcome")
