"""One equation of a chain: a regression whose parameters are drawn from their posterior.

`X` is people × columns throughout, with numbers as normal scores and levels as 0/1, so that one
weak prior suits every coefficient. `rows` marks the people whose `target` is known.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, expit

from riskpipe.stats.losses import logistic_loss

PRIOR_PRECISION = 1 / 2.5**2
FEW_COLUMNS = 12
MOST_COLUMNS = 25
PEOPLE_PER_COLUMN = 10
MINORITY_PER_COLUMN = 5
PROPOSALS = 16


@dataclass(frozen=True)
class Linear:
    columns: np.ndarray
    coefficients: np.ndarray  # the intercept first
    sigma: float
    replicates: np.ndarray  # what the fit would draw for the known people, sorted
    known: np.ndarray  # their values, sorted

    def draw(self, X: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Match a drawn score to the known value of the same rank, which keeps skew, ties and range."""
        scores = _design(X, rows, self.columns) @ self.coefficients + rng.normal(0, self.sigma, len(rows))
        return self.known[np.searchsorted((self.replicates[1:] + self.replicates[:-1]) / 2, scores)]


@dataclass(frozen=True)
class Logistic:
    columns: np.ndarray
    coefficients: np.ndarray

    def draw(self, X: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.random(len(rows)) < expit(_design(X, rows, self.columns) @ self.coefficients)


def most_columns(target: np.ndarray) -> int:
    """How many columns the known values can carry. One is always allowed, for a twin."""
    if target.dtype == bool:
        return max(1, min(target.sum(), (~target).sum()) // MINORITY_PER_COLUMN)
    return max(1, len(target) // PEOPLE_PER_COLUMN)


def choose_columns(
    X: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
    target: np.ndarray,
    forced: np.ndarray,
    offered: np.ndarray,
) -> np.ndarray:
    """`forced`, and by forward selection those of the `offered` (a mask) that predict `target`.

    Using every column would drown the signal in the noise of their coefficients. A ridge penalty
    would shrink a confounder's link to its correlates, which would then look like risk factors.
    The bar lets in about one column by chance. Where the offered are few, all are used.
    """
    most = min(most_columns(target), MOST_COLUMNS)
    if offered.sum() <= min(most, FEW_COLUMNS):
        return np.flatnonzero(offered)
    bar = chdtri(1, 1 / (offered.sum() + 5))
    basis = np.zeros((1 + len(forced) + most, len(X)), X.dtype)  # orthonormal over `rows`, 0 elsewhere
    inside, residual = np.zeros((2, len(X)), X.dtype)
    inside[rows], residual[rows] = 1, target
    spread, covariance = inside @ squares, residual @ X
    negligible = 1e-3 * spread + 1e-6
    size = 0

    def partial_out(column: np.ndarray) -> None:
        nonlocal size
        direction = column - (basis[:size] @ column) @ basis[:size]
        length = direction @ direction
        if length > 1e-4 * (column @ column):
            basis[size] = direction = direction / np.sqrt(length)
            loadings, step = direction @ X, direction @ residual
            spread[:] -= loadings**2
            covariance[:] -= step * loadings
            residual[:] -= step * direction
            size += 1

    partial_out(inside)
    for column in forced:
        partial_out(X[:, column] * inside)
    chosen, floor = list(forced), 1e-4 * (residual @ residual)
    for _ in range(most):
        gain = np.where(offered & (spread > negligible), covariance**2 / np.maximum(spread, negligible), 0)
        best, left = int(gain.argmax()), residual @ residual
        if left <= floor or gain[best] * (len(rows) - size) <= bar * left:
            break
        chosen.append(best)
        partial_out(X[:, best] * inside)
    return np.array(chosen, int)


def fit_linear(
    X: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
    known: np.ndarray,
    columns: np.ndarray,
    rng: np.random.Generator,
) -> Linear:
    """Bayesian linear regression of `scores`, the normal scores of the values sorted in `known`."""
    design = _design(X, rows, columns)
    precision = design.T @ design + _prior(len(columns))
    mode = np.linalg.solve(precision, design.T @ scores)
    fitted = design @ mode
    # One imagined person keeps the variance positive when the fit is exact or the people are few.
    squares = np.sum((scores - fitted) ** 2) + 1 / len(rows)
    df = max(len(rows) - len(mode), 1)
    sigma = np.sqrt(squares / rng.chisquare(df))
    deviation = np.linalg.solve(np.linalg.cholesky(precision).T, rng.standard_normal(len(mode)))
    replicates = np.sort(fitted + rng.normal(0, np.sqrt(squares / df), len(rows)))
    return Linear(columns, mode + sigma * deviation, sigma, replicates, known)


def fit_logistic(
    X: np.ndarray, rows: np.ndarray, target: np.ndarray, columns: np.ndarray, rng: np.random.Generator
) -> Logistic:
    """Bayesian logistic regression. Both values must occur in `target`.

    With an empty cell the posterior is skewed, and a draw from its normal approximation would
    sometimes make a rare value common. So several are proposed, and one is kept by importance.
    """
    design, prior = _design(X, rows, columns), _prior(len(columns))

    def log_posterior(beta: np.ndarray) -> np.ndarray:
        return -logistic_loss(target, beta @ design.T).sum(axis=-1) - beta**2 @ prior.diagonal() / 2

    mode = np.zeros(len(prior))
    mode[0] = np.log(target.sum() / (~target).sum())
    height = log_posterior(mode)
    for _ in range(50):
        risk = expit(design @ mode)
        precision = (design.T * (risk * (1 - risk))) @ design + prior
        gradient = design.T @ (target - risk) - prior @ mode
        step = np.linalg.solve(precision, gradient)
        if gradient @ step < 1e-2:
            break
        while (higher := log_posterior(mode + step)) < height:
            step /= 2
        mode, height = mode + step, higher
    normal = rng.standard_normal((PROPOSALS, len(mode)))
    proposals = mode + step + np.linalg.solve(np.linalg.cholesky(precision).T, normal.T).T
    log_weights = log_posterior(proposals) + (normal**2).sum(axis=1) / 2
    return Logistic(columns, proposals[np.argmax(log_weights + rng.gumbel(size=PROPOSALS))])


def _design(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    design = np.ones((len(columns) + 1, len(rows)))
    design[1:] = X.T[columns].take(rows, axis=1)
    return design.T


def _prior(columns: int) -> np.ndarray:
    return np.diag([1e-4] + [PRIOR_PRECISION] * columns)
