"""Whether estimates of one effect differ."""

import numpy as np
from scipy import special


def heterogeneity(
    estimates: np.ndarray, limits: np.ndarray, alpha: float, correlations: np.ndarray | None = None
) -> float:
    """The p-value of Cochran's Q, with Bonferroni's correction over the levels; NaN without two groups.

    `estimates` is groups × levels, and `limits` holds their intervals at level `alpha`. Each standard
    error is read from the side of the interval that faces the common value, so that a skewed
    likelihood or few degrees of freedom are allowed for. Where `correlations` (levels × groups × groups)
    make any difference vary more than between independent groups, Q is divided by the largest such ratio.
    """
    p_values = []
    for level, (values, (low, high)) in enumerate(zip(estimates.T, limits.transpose(1, 2, 0), strict=True)):
        usable = np.isfinite(values + low + high) & (low < values) & (values < high)
        if usable.sum() < 2:
            continue
        values, errors = (
            values[usable],
            np.array([values - low, high - values])[:, usable] / -special.ndtri(alpha / 2),
        )
        # Between two neighbouring estimates Q is a parabola, so its least value is at one of these.
        weights = np.where(np.sort(values)[:, None] < values, *errors) ** -2
        gaps = (weights @ values / weights.sum(axis=1))[:, None] - values
        q = ((gaps / np.where(gaps < 0, *errors)) ** 2).sum(axis=1).min()
        if correlations is not None:
            common = 1 / errors.mean(axis=0)
            apart = np.eye(len(values)) - np.outer(common, common) / (common @ common)
            q /= max(np.linalg.eigvalsh(apart @ correlations[level][np.ix_(usable, usable)] @ apart)[-1], 1)
        p_values.append(special.chdtrc(len(values) - 1, q))
    return float(min(min(p_values) * len(p_values), 1)) if p_values else np.nan
