"""An event that people did or did not have: Firth's logistic regression, and odds ratios."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from riskpipe.designs.response import Effect, Response, Wording
from riskpipe.stats.conditional import Conditional, MatchedSets
from riskpipe.stats.contingency import count_test
from riskpipe.stats.firth import Firth, corrected_intercept
from riskpipe.stats.losses import Logistic
from riskpipe.stats.metrics import Z95, auc_with_error
from riskpipe.stats.power import detectable_odds_ratio
from riskpipe.stats.regression import Regression
from riskpipe.stats.wald import Wald

COMMON = 0.15  # from this risk, an odds ratio is no longer about a risk ratio
ROC_POINTS = 41


@dataclass(frozen=True)
class Binary(Response):
    kind, loss, information_a_variable = "binary", Logistic(), 5
    effect = Effect(
        column="odds_ratio",
        table="odds_ratios",
        name="odds ratio",
        short="OR",
        scale="log",
        null=1,
        axis="Odds ratio (log scale)",
        of_a_product="Ratio of odds ratios",
    )
    wording = Wording(
        title="Risk factors for",
        model="Firth's penalised logistic regression (Firth 1993), with penalised likelihood ratio tests and "
        "profile likelihood intervals (Heinze and Schemper 2002)",
        plain_model="maximum-likelihood logistic",
        penalised_estimates="Firth estimates",
        recalibration="Risks use a corrected intercept (Puhr et al. 2017).",
        group_test="Fisher's exact test, or χ² for larger tables whose expected counts allowed it",
        two_group_test="Fisher's exact test",
        loss="deviance",
        headline_measure="auc",
        ranking_measure="auc",
        second_measure="brier",
        predicted="risk",
        limitation="follow-up time was not modelled",
    )

    @cached_property
    def cases(self) -> np.ndarray:
        return self.y == 1

    @cached_property
    def _matched(self) -> MatchedSets | None:
        return None if self.sampling.strata is None else MatchedSets(self.y, self.sampling.strata)

    def _fit(self, x: np.ndarray, penalised: bool) -> Regression:
        if self._matched:
            fit = Conditional.fit(x, self._matched, penalised)
            return fit if penalised else fit.approximate()
        weights = None if self.sampling.weights is None else self.weights
        return Firth.fit(x, self.y, weights=weights) if penalised else Wald.fit(x, self.y, weights)

    def calibrating_shift(self, eta: np.ndarray) -> float:
        return corrected_intercept(eta, self.y, self.weights)

    def _risk(self, eta: np.ndarray) -> np.ndarray:
        return self._matched.expected(eta) if self._matched else special.expit(eta)

    def residuals(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        risk = self._risk(eta)
        variance = risk * (1 - risk)
        if (strata := self.sampling.strata) is not None:
            # Given a stratum's number of cases, people vary against one another (Hájek's approximation).
            total, squares = np.bincount(strata, variance), np.bincount(strata, variance**2)
            variance = variance / np.maximum(1 - squares / (total**2 + 1e-300), 0.5)[strata]
        return self.weights * (self.y - risk), self.weights * variance

    def gain(self, before: np.ndarray, after: np.ndarray) -> float:
        if self._matched:
            return 2 * (self._matched.loglik(after) - self._matched.loglik(before))
        return (self.weights * (self.loss.deviance(self.y, before) - self.loss.deviance(self.y, after))).sum()

    def skew(self, eta: np.ndarray) -> np.ndarray:
        return 1 - 2 * self._risk(eta)

    def _group_test(self, groups: np.ndarray) -> tuple[str, float]:
        people = np.bincount(groups)
        return count_test(np.bincount(groups, self.y)[people > 0], people[people > 0])

    def detectable(self, alpha: float, exposed: float | None = None) -> float:
        return detectable_odds_ratio(len(self), int(self.y.sum()), alpha, exposed)

    def as_risk_ratio(self, case_control: bool) -> tuple[float, str]:
        if case_control or self.base_rate < COMMON:
            return 1, "the odds ratio"
        return 0.5, "the square root of the odds ratio, since the outcome is common"

    def offset_from(self, sample: Self) -> float:
        return float(special.logit(self.base_rate) - special.logit(sample.base_rate))

    def redrawn(self, eta: np.ndarray, rng: np.random.Generator) -> Self:
        """From a logistic model whose intercept is set by the number of events."""
        y = np.zeros(len(self))
        y[np.argsort(eta + rng.logistic(size=len(y)))[-int(self.y.sum()) :]] = 1
        return replace(self, y=y)

    def accuracy(self, prediction: np.ndarray, fold: np.ndarray, risks: bool) -> dict[str, float]:
        area, error = auc_with_error(self.y, prediction, fold)
        half = Z95 * error / max(area * (1 - area), 1e-12)  # on the logit scale, to stay within 0 and 1
        low, high = special.expit(special.logit(area) + np.array([-half, half]))
        row = {"auc": area, "auc_low": low, "auc_high": high}
        if risks:
            row |= {"brier": np.mean((self.y - prediction) ** 2)} | self._calibration(prediction, fold)
        return row

    def curves(self, prediction: np.ndarray, fold: np.ndarray, risks: bool) -> dict[str, pd.DataFrame]:
        from statsmodels.stats.proportion import proportion_confint

        if not risks:
            return {"roc": self._roc(prediction, fold)}
        groups = pd.DataFrame({"predicted": prediction, "observed": self.y}).groupby(
            self._risk_groups(prediction)
        )
        table = groups.mean().assign(people=groups.size(), events=groups["observed"].sum().astype(int))
        table["low"], table["high"] = proportion_confint(table.events, table.people, method="wilson")
        return {"roc": self._roc(prediction, fold), "calibration": table}

    def _roc(self, prediction: np.ndarray, fold: np.ndarray) -> pd.DataFrame:
        """On a fixed grid, so that no point is a person. Like the AUC, it compares people within a fold."""
        grid, found = np.linspace(0, 1, ROC_POINTS), np.zeros(ROC_POINTS)
        for k in np.unique(fold):
            ill, well = prediction[(fold == k) & self.cases], np.sort(prediction[(fold == k) & ~self.cases])
            first, last = (1 - np.searchsorted(well, ill, side) / len(well) for side in ("right", "left"))
            found += np.clip((grid[:, None] - first + 1e-12) / (last - first + 1e-12), 0, 1).sum(axis=1)
        return pd.DataFrame({"false_positive_rate": grid, "sensitivity": found / self.y.sum()})
