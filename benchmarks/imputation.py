"""CPU time of imputing 500 people × 140 mixed predictors, all with gaps, against R's mice.

mice runs twice: with its default of every predictor in every equation, and with `quickpred`
choosing a few for each, as riskpipe does. Both use mice's default method for each type.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from riskpipe.dataset import Dataset, Variable
from riskpipe.designs.continuous import Continuous
from riskpipe.designs.response import Outcome
from riskpipe.method.model.imputation import impute

PEOPLE, SWEEPS = 500, 5
KINDS = ["numeric"] * 90 + ["binary"] * 40 + ["nominal"] * 10
MICE = """
suppressMessages(library(mice))
data <- read.csv(commandArgs(TRUE)[1], header = FALSE, na.strings = "nan")
data[91:140] <- lapply(data[91:140], factor)
seconds <- function(predictors) {
  system.time(mice(data, m = 1, maxit = %d, predictorMatrix = predictors, printFlag = FALSE))[["user.self"]]
}
cat(seconds(make.predictorMatrix(data)), seconds(quickpred(data, mincor = 0.2, include = "V141")))
"""


def cohort(rng: np.random.Generator) -> Dataset:
    values = rng.standard_normal((PEOPLE, 140)) + np.tile(rng.standard_normal((PEOPLE, 35)), 4)
    y = values[:, :5].sum(axis=1) + 3 * rng.standard_normal(PEOPLE)
    values[:, 90:130] = values[:, 90:130] > 0.7
    values[:, 130:] = np.digitize(values[:, 130:], [-0.6, 0.6])
    values[rng.random(values.shape) < 0.1] = np.nan
    variables = tuple(Variable(f"x{j}", kind) for j, kind in enumerate(KINDS))
    return Dataset(values, Continuous(y, Outcome("y")), variables)


def main() -> None:
    rng = np.random.default_rng(1)
    dataset = cohort(rng)
    start = time.process_time()
    impute(dataset, rng, SWEEPS)
    ours = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "data.csv"), Path(folder, "mice.R")
        np.savetxt(data, np.c_[dataset.values, dataset.response.y], delimiter=",")
        script.write_text(MICE % SWEEPS)
        printed = subprocess.run(["Rscript", script, data], capture_output=True, text=True, check=True).stdout
    print(f"riskpipe: {ours:.2f} s for one imputation of {SWEEPS} sweeps")
    for name, seconds in zip(["mice", "mice with quickpred"], map(float, printed.split()), strict=True):
        print(f"{name}: {seconds:.2f} s, {seconds / ours:.1f} times as long")


if __name__ == "__main__":
    main()
