"""The time to an event: Cox's model with Firth's penalty, and hazard ratios."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from riskpipe.designs.binary import COMMON
from riskpipe.designs.response import Effect, Response, Wording
from riskpipe.stats.cox import Cox
from riskpipe.stats.losses import Logistic
from riskpipe.stats.metrics import Z95
from riskpipe.stats.power import detectable_odds_ratio
from riskpipe.stats.regression import Regression
from riskpipe.stats.risk_sets import RiskSets
from riskpipe.stats.survival import concordance, log_rank, nelson_aalen

ROUND = np.array([1, 2, 3, 5])  # times any power of ten


def round_below(time: float) -> float:
    """The largest round time that is not above this one."""
    power = int(np.floor(np.log10(time)))
    return max(value for digit in ROUND if (value := float(f"{digit}e{power}")) <= time * (1 + 1e-9))


@dataclass(frozen=True, kw_only=True)
class Clock:
    """The columns that time was read from, as the data names them."""

    time: str
    entry: str = ""
    origin: str = ""
    unit: str = ""  # none where it is not known
    competing: tuple[str, ...] = ()  # the outcome's codes for competing events
    horizon: float | None = None


@dataclass(frozen=True, kw_only=True)
class Survival(Response):
    """`y` is 1 for the event. A competing event censors its hazard."""

    time: np.ndarray  # of exit, on the analysis's time scale, and always after entry
    entry: np.ndarray  # zeros without late entry
    competing: np.ndarray
    clock: Clock

    kind, loss, information_a_variable = "time to event", Logistic(), 5
    effect = Effect(
        column="hazard_ratio",
        table="effects",
        name="hazard ratio",
        short="HR",
        scale="log",
        null=1,
        axis="Hazard ratio (log scale)",
        of_a_product="Ratio of hazard ratios",
    )
    wording = Wording(
        title="Risk factors for",
        model="Cox regression (Cox 1972) with Efron's method for ties and Firth's penalty (Heinze and "
        "Schemper 2001), with penalised likelihood ratio tests and profile likelihood intervals",
        plain_model="maximum-likelihood Cox",
        penalised_estimates="Firth estimates",
        recalibration="",
        group_test="log-rank tests",
        two_group_test="the log-rank test",
        loss="deviance",
        headline_measure="concordance",
        ranking_measure="concordance",
        second_measure="brier",
        predicted="risk",
        limitation="censoring was taken to be unrelated to the outcome, given the variables in the model",
    )

    @cached_property
    def cases(self) -> np.ndarray:
        return self.y == 1

    @cached_property
    def follow_up(self) -> np.ndarray:
        return self.time - self.entry

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.time, self.y, entry=self.entry)

    @cached_property
    def horizon(self) -> float:
        """Counted from each person's entry. By default, a round time that a quarter were followed for."""
        return self.clock.horizon or round_below(np.quantile(self.follow_up, 0.75))

    def take(self, rows: np.ndarray) -> Self:
        """These people keep the whole cohort's horizon."""
        arrays = {name: getattr(self, name)[rows] for name in ("y", "time", "entry", "competing")}
        return replace(self, **arrays, clock=replace(self.clock, horizon=self.horizon))

    @property
    def columns(self) -> list[np.ndarray]:
        return [self.y, nelson_aalen(self.sets)]

    def regress(self, x: np.ndarray, penalised: bool = True) -> Regression:
        return Cox.fit(x, self.sets, penalised)

    def calibrating_shift(self, eta: np.ndarray) -> float:
        return 0.0

    def residuals(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expected = self.sets.expected(eta)
        return self.y - expected, expected

    def skew(self, eta: np.ndarray) -> np.ndarray:
        return np.ones(len(eta))

    def gain(self, before: np.ndarray, after: np.ndarray) -> float:
        return 2 * (self.sets.loglik(after) - self.sets.loglik(before))

    def group_test(self, groups: np.ndarray) -> tuple[str, float]:
        return "log-rank", log_rank(self.sets, groups)

    def detectable(self, alpha: float, exposed: float | None = None) -> float:
        return detectable_odds_ratio(len(self), int(self.y.sum()), alpha, exposed)

    def as_risk_ratio(self, case_control: bool) -> tuple[float, str]:
        if self.y.mean() < COMMON:
            return 1, "the hazard ratio"
        return np.log(2), "VanderWeele's conversion of the hazard ratio, since the outcome is common"

    def accuracy(self, prediction: np.ndarray, fold: np.ndarray, risks: bool) -> dict[str, float]:
        c, error = concordance(RiskSets(self.time, self.y, entry=self.entry, strata=fold), prediction)
        return {"concordance": c, "concordance_low": c - Z95 * error, "concordance_high": c + Z95 * error}

    def curves(self, prediction: np.ndarray, fold: np.ndarray, risks: bool) -> dict[str, pd.DataFrame]:
        return {}
