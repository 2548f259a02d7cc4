"""CPU time of building a cohort from 10 million laboratory rows, against reading them with pandas.

In the first file the rows hold the outcome and 49 other tests, all of which become predictors. In the
second they hold only the outcome, in three short columns, which is where pandas is quickest.
The ratio is of each side's best of three rounds, as a first touch of memory can cost more than the work.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import riskpipe

SETTINGS = """
people: {file: people.csv, id: id}
drugs: {file: drugs.csv, id: id, drug: drug, start: start}
index_drugs: [metformin, glimepiride]
other_drugs: [insulin]
"""
ONE_TEST = "measures: {file: labs.csv, id: id, date: date, value: value}"
MANY_TESTS = """
measures: {file: labs.csv, id: id, date: date, value: value, where: {test: hba1c}}
covariates: {file: labs.csv, id: id, date: date, name: test, value: value}
"""


def write_tables(folder: Path, rows: int, many_tests: bool, people: int = 100_000) -> None:
    rng = np.random.default_rng(1)

    def pick(options: list[str], count: int) -> pa.Array:
        return pa.array(options).take(rng.integers(len(options), size=count))

    def days(count: int, span: int) -> np.ndarray:
        return np.datetime64("2020-01-01") + rng.integers(-span, span, count)

    count = 2 * people
    drugs = pick(["metformin", "glimepiride", "insulin", "statin"], count)
    tests = pick(["hba1c"] * 11 + [f"test_{k}" for k in range(49)], rows)
    values = rng.normal(8, 1, rows).round(2)
    tables = {
        "people": {"id": np.arange(people), "sex": pick(["f", "m"], people)},
        "drugs": {"id": np.arange(count) % people, "drug": drugs, "start": days(count, 400)},
        "labs": {
            "id": rng.integers(people, size=rows),
            "date": days(rows, 800),
            "test": tests,
            "value": values,
        },
    }
    if not many_tests:
        del tables["labs"]["test"]
    for name, columns in tables.items():
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{name}.csv", options)
    (folder / "cohort.yaml").write_text(SETTINGS + (MANY_TESTS if many_tests else ONE_TEST))


def measure(many_tests: bool, rows: int = 10_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        write_tables(folder := Path(name), rows, many_tests)
        rounds = []
        for _ in range(3):
            start = time.process_time()
            pd.read_csv(folder / "labs.csv")
            middle = time.process_time()
            cohort = riskpipe.cohort(folder / "cohort.yaml").cohort
            rounds.append((middle - start, time.process_time() - middle))
    reading, building = np.min(rounds, axis=0)
    print("each round:", ", ".join(f"{ours:.2f} s / {theirs:.2f} s" for theirs, ours in rounds))
    print(f"pandas.read_csv: {reading:.2f} s for {rows:,} rows")
    print(f"riskpipe cohort: {building:.2f} s for {cohort.shape[0]:,} people by {cohort.shape[1]} columns")
    print(f"ratio: {building / reading:.2f}")


if __name__ == "__main__":
    for many_tests in (True, False):
        measure(many_tests, *map(int, sys.argv[1:]))
