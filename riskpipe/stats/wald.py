"""The ordinary maximum-likelihood logistic model, which says where it has no estimate."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

# Under separation a coefficient's variance grows without bound as the fit proceeds. Columns are
# indicators or standardised, so a usable estimate never has one as large as this.
LARGEST_VARIANCE = 1e4


@dataclass(frozen=True)
class Wald:
    beta: np.ndarray
    covariance: np.ndarray  # NaN for a coefficient that is separated or unconverged

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> Self:
        from statsmodels.discrete.discrete_model import Logit

        model = Logit(y, x.T, check_rank=False, hasconst=True)
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # statsmodels misses separation, so it is judged below
            beta = model.fit(
                method="minimize",
                min_method="trust-exact",
                gtol=1e-12,
                maxiter=200,
                skip_hessian=True,
                disp=0,
            ).params
            gradient = model.score(beta)
            covariance = np.linalg.inv(1e-10 * np.eye(len(x)) - model.hessian(beta))
        converged = gradient @ covariance @ gradient < 1e-6
        finite = converged & (np.diag(covariance) > 0) & (np.diag(covariance) < LARGEST_VARIANCE)
        return cls(beta, np.where(np.outer(finite, finite), covariance, np.nan))

    def approximate(self) -> Self:
        return self

    def p_value(self, columns: Sequence[int]) -> float:
        beta = self.beta[list(columns)]
        statistic = beta @ np.linalg.inv(self.covariance[np.ix_(columns, columns)]) @ beta
        return float(special.chdtrc(len(columns), statistic))

    def interval(self, column: int, alpha: float) -> tuple[float, float]:
        half = -special.ndtri(alpha / 2) * np.sqrt(self.covariance[column, column])
        return self.beta[column] - half, self.beta[column] + half
