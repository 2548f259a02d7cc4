"""The losses that the LASSO, the trees and the other selectors minimise."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from riskpipe.stats.metrics import auc

SQUARED, LOGISTIC = range(2)  # as a compiled kernel knows them


def logistic_loss(y: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """Minus each person's log likelihood."""
    return np.log1p(np.exp(-np.abs(eta))) + np.maximum(eta, 0) - y * eta


class Loss(ABC):
    code: int
    objective: str  # as xgboost names it
    estimates_variance: bool  # so that its tests are F tests, and its deviance has units
    reach: float = np.inf  # of a held-out linear predictor, so that no one person decides a penalty

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def weight(self, mean: np.ndarray) -> np.ndarray:
        """Each person's weight in a Newton step."""

    @abstractmethod
    def deviance(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Each person's."""

    @abstractmethod
    def merit(self, y: np.ndarray, prediction: np.ndarray) -> float:
        """What tuning maximises."""

    def dispersion(self, residual: np.ndarray) -> float:
        return max(float(residual.var()), 1e-200) if self.estimates_variance else 1.0


class Logistic(Loss):
    code, objective, estimates_variance = LOGISTIC, "binary:logistic", False
    reach = 11.512915  # a risk of 1 in 100,000

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return special.expit(eta)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return special.logit(np.clip(mean, 1e-9, 1 - 1e-9))

    def weight(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def deviance(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return 2 * logistic_loss(y, eta)

    def merit(self, y: np.ndarray, prediction: np.ndarray) -> float:
        return auc(y, prediction)


class Squared(Loss):
    code, objective, estimates_variance = SQUARED, "reg:squarederror", True

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def weight(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def deviance(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return (y - eta) ** 2

    def merit(self, y: np.ndarray, prediction: np.ndarray) -> float:
        return -float(self.deviance(y, prediction).mean())
