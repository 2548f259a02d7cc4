"""The risk of an event within a stated time of entry, where other events can come first."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import special

from riskpipe.stats.cox import Cox
from riskpipe.stats.risk_sets import RiskSets

STEPS = 50  # to the horizon. Within one, the two hazards are taken to keep their proportion
REACH = 100.0  # of a log relative hazard, past which a risk is 0 or 1 anyway


@dataclass(frozen=True)
class Baseline:
    """The cumulative hazard of someone whose linear predictor is zero."""

    times: np.ndarray
    hazard: np.ndarray  # before the first of `times`, and then from each

    @classmethod
    def of(cls, sets: RiskSets, eta: np.ndarray) -> Self:
        return cls(sets.slot_time, np.r_[0, sets.jumps(eta).cumsum()])

    def at(self, time: np.ndarray) -> np.ndarray:
        return self.hazard[np.searchsorted(self.times, time, "right")]


@dataclass(frozen=True, kw_only=True)
class RiskCurve:
    """Aalen and Johansen's formula on two Cox models, which share one linear predictor."""

    horizon: float
    event: Baseline
    competing: Baseline
    slope: float  # of the competing events' log hazard, on that linear predictor

    @classmethod
    def fit(cls, event: RiskSets, competing: RiskSets, eta: np.ndarray, horizon: float) -> Self:
        eta, slope = eta.clip(-REACH, REACH), 0.0
        if len(competing.cases) and np.ptp(eta) > 1e-9:
            slope = float(Cox.fit(eta[None] / eta.std(), competing).beta[0] / eta.std())
        return cls(
            horizon=horizon,
            event=Baseline.of(event, eta),
            competing=Baseline.of(competing, (slope * eta).clip(-REACH, REACH)),
            slope=slope,
        )

    def risk(self, eta: np.ndarray, entry: np.ndarray | float) -> np.ndarray:
        relative = np.exp(np.clip([eta, self.slope * eta], -REACH, REACH))
        risk, free = np.zeros(len(eta)), np.ones(len(eta))
        moments = (entry + step for step in np.linspace(0, self.horizon, STEPS + 1))
        for start, stop in pairwise(moments):
            own = relative[0] * (self.event.at(stop) - self.event.at(start))
            both = own + relative[1] * (self.competing.at(stop) - self.competing.at(start))
            risk += free * own * special.exprel(-both)
            free *= np.exp(-both)
        return np.minimum(risk, 1)


def censoring_weights(
    time: np.ndarray, ended: np.ndarray, horizon: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """One over each person's chance of staying until their state at the horizon was known; 0 if they left."""
    left, weights = ~ended & (time < horizon), np.ones(len(time)) if weights is None else weights
    moments, moment = np.unique(time[left], return_inverse=True)
    leaving, order = np.bincount(moment, weights[left]), np.argsort(time)
    later = np.r_[weights[order][::-1].cumsum()[::-1], 0][np.searchsorted(time[order], moments, "right")]
    staying = np.r_[1, np.cumprod(later / (later + leaving))]
    return np.divide(1, staying[np.searchsorted(moments, time)], out=np.zeros(len(time)), where=~left)
