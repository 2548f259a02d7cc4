"""`riskpipe check` against `pandas.read_csv` on one file: python benchmarks/reading.py [PEOPLE PREDICTORS]"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from riskpipe.commands.checking import check
from riskpipe.study import load_study


def write_cohort(path: Path, people: int, predictors: int) -> None:
    """Binary, coded, text and measured columns in turn, a third of them with gaps."""
    rng = np.random.default_rng(1)
    kinds = (
        lambda: rng.binomial(1, 0.2, people),
        lambda: rng.integers(0, 5, people),
        lambda: np.array(["never", "former", "current"])[rng.integers(0, 3, people)],
        lambda: rng.normal(50, 10, people).round(2),
        lambda: rng.lognormal(0, 1, people).round(6),
    )
    columns = {"id": np.arange(people), "event": rng.binomial(1, 0.04, people)}
    for j in range(predictors):
        gaps = rng.random(people) < (0.1 if j % 3 == 0 else 0)
        columns[f"x{j}"] = pa.array(kinds[j % len(kinds)](), mask=gaps)
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def seconds(work: Callable[[], object]) -> np.ndarray:
    start = np.array([time.process_time(), time.perf_counter()])
    work()
    return [time.process_time(), time.perf_counter()] - start


if __name__ == "__main__":
    people, predictors = map(int, sys.argv[1:] or (500_000, 200))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cohort.csv")
        write_cohort(path, people, predictors)
        study = {"data": path, "id": "id", "outcome": {"column": "event", "event": 1}}
        theirs = seconds(lambda: pd.read_csv(path))
        ours = seconds(lambda: check(load_study(study)))
        print(f"{people:,} × {predictors:,}, {path.stat().st_size / 1e6:,.0f} MB")
    for clock, a, b in zip(("CPU", "elapsed"), ours, theirs, strict=True):
        print(f"{clock}: check {a:.1f} s, pandas.read_csv {b:.1f} s, ratio {a / b:.2f}")
