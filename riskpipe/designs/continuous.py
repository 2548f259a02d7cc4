"""A measured outcome: least squares with robust tests, and differences in means."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskpipe.designs.response import Effect, Response, Wording
from riskpipe.stats.contingency import means_test
from riskpipe.stats.linear import LeastSquares
from riskpipe.stats.losses import Squared
from riskpipe.stats.metrics import Z95
from riskpipe.stats.power import detectable_difference
from riskpipe.stats.regression import Regression


@dataclass(frozen=True)
class Continuous(Response):
    kind, loss, information_a_variable = "continuous", Squared(), 20
    shows_outcomes = has_robust_tests = True
    effect = Effect(
        column="difference",
        table="effects",
        name="difference",
        short="difference",
        scale="linear",
        null=0,
        axis="Difference in the mean outcome",
        of_a_product="Difference",
    )
    wording = Wording(
        title="Predictors of",
        model="linear regression, taking the more cautious of the classical and the robust (HC2) test",
        plain_model="linear",
        penalised_estimates="",
        recalibration="",
        group_test="robust F tests",
        two_group_test="a robust F test",
        loss="squared error",
        headline_measure="r2",
        ranking_measure="rmse",
        second_measure="r2",
        predicted="mean",
        limitation="follow-up time was not modelled",
    )

    def regress(self, x: np.ndarray, penalised: bool = True) -> Regression:
        return LeastSquares.fit(x, self.y)

    def calibrating_shift(self, eta: np.ndarray) -> float:
        return float(np.mean(self.y - eta))

    def group_test(self, groups: np.ndarray) -> tuple[str, float]:
        return means_test(groups, self.y)

    def detectable(self, alpha: float, exposed: float | None = None) -> float:
        return detectable_difference(len(self), alpha, exposed) * self.y.std(ddof=1)

    def as_risk_ratio(self, case_control: bool) -> tuple[float, str]:
        return 0.91 / self.y.std(ddof=1), "exp(0.91 × the difference in standard deviations of the outcome)"

    def accuracy(self, prediction: np.ndarray, fold: np.ndarray, risks: bool) -> dict[str, float]:
        squares = (self.y - prediction) ** 2
        margin = Z95 * squares.std(ddof=1) / np.sqrt(len(squares))
        rmse, low, high = np.sqrt(np.maximum(squares.mean() + np.array([0, -margin, margin]), 0))
        row = {"rmse": rmse, "rmse_low": low, "rmse_high": high, "r2": 1 - squares.mean() / self.y.var()}
        return row | (self._calibration(prediction, fold) if risks else {})

    def curves(self, prediction: np.ndarray, fold: np.ndarray, risks: bool) -> dict[str, pd.DataFrame]:
        groups = pd.DataFrame({"predicted": prediction, "observed": self.y}).groupby(
            self._risk_groups(prediction)
        )
        table, half = groups.mean().assign(people=groups.size()), Z95 * groups["observed"].sem()
        return (
            {"calibration": table.assign(low=table.observed - half, high=table.observed + half)}
            if risks
            else {}
        )
