"""Cohorts with known truth, after Wang and Tudor, and the same with a rare binary outcome."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from riskpipe.dataset import Dataset, Variable
from riskpipe.designs.binary import Binary
from riskpipe.designs.continuous import Continuous
from riskpipe.designs.response import Outcome

STRONG, SMALLEST_TRUE = 5, 0.01
LOGISTIC_VARIANCE = np.pi**2 / 3


@dataclass(frozen=True)
class Scenario:
    people: int
    predictors: int
    snr: float  # for a binary outcome, on the latent scale, where the noise is logistic
    correlation: float  # of neighbouring predictors
    event_rate: float | None = None  # none for a continuous outcome


@dataclass(frozen=True)
class Truth:
    scenario: Scenario
    true: np.ndarray
    beta: np.ndarray
    intercept: float
    noise: float  # the variance of a continuous outcome about its mean

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        beta = 0.5 ** np.maximum(np.arange(1, scenario.predictors + 1) - STRONG, 0)
        true, signal = (beta > SMALLEST_TRUE) & (scenario.snr > 0), variance_of(beta, scenario.correlation)
        if scenario.event_rate is None:
            return cls(scenario, true, beta * (scenario.snr > 0), 0.0, signal / (scenario.snr or 1))
        spread, z = np.sqrt(scenario.snr * LOGISTIC_VARIANCE), special.ndtri((np.arange(9999) + 0.5) / 9999)
        intercept = optimize.brentq(
            lambda a: special.expit(a + spread * z).mean() - scenario.event_rate, -500, 500
        )
        return cls(scenario, true, beta * spread / np.sqrt(signal), intercept, np.nan)

    def mean(self, values: np.ndarray) -> np.ndarray:
        eta = self.intercept + values @ self.beta
        return eta if self.scenario.event_rate is None else special.expit(eta)

    def draw(self, rng: np.random.Generator) -> Dataset:
        """A binary outcome has exactly its expected events, so that no replicate is short of them."""
        people, rate = self.scenario.people, self.scenario.event_rate
        variables = tuple(Variable(f"x{j + 1}", "numeric") for j in range(len(self.beta)))
        if rate is None:
            x = self._predictors(rng)
            y = self.mean(x) + np.sqrt(self.noise) * rng.standard_normal(people)
            return Dataset(x, Continuous(y, Outcome("y")), variables)
        events = round(people * rate)
        cases, others = np.empty((2, 0, len(self.beta)))
        while len(cases) < events or len(others) < people - events:
            x = self._predictors(rng)
            ill = rng.random(people) < self.mean(x)
            cases, others = (
                np.vstack([cases, x[ill]])[:events],
                np.vstack([others, x[~ill]])[: people - events],
            )
        y = 1.0 * (np.arange(people) < events)
        return Dataset(np.vstack([cases, others]), Binary(y, Outcome("y")), variables).take(
            rng.permutation(people)
        )

    def _predictors(self, rng: np.random.Generator) -> np.ndarray:
        x, r = rng.standard_normal((len(self.beta), self.scenario.people)), self.scenario.correlation
        for j in range(1, len(x)):
            x[j] = r * x[j - 1] + np.sqrt(1 - r**2) * x[j]
        return x.T


def variance_of(beta: np.ndarray, correlation: float) -> float:
    """βᵀΣβ, where Σ is the predictors' AR(1) correlation."""
    products = np.correlate(beta, beta, "full")
    return float(products @ correlation ** np.abs(np.arange(len(products)) - len(beta) + 1))
