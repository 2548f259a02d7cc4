"""How well predictions match outcomes."""

import numpy as np
from scipy import special

Z95 = special.ndtri(0.975)


def placements(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of `among` below each value, with ties as halves."""
    among = np.sort(among)
    return (np.searchsorted(among, values, "left") + np.searchsorted(among, values, "right")) / (
        2 * len(among)
    )


def auc(y: np.ndarray, score: np.ndarray) -> float:
    return float(placements(score[y == 1], score[y == 0]).mean())


def auc_with_error(y: np.ndarray, score: np.ndarray, folds: np.ndarray) -> tuple[float, float]:
    """The AUC with DeLong's standard error.

    People are compared within their fold only. Each fold has its own model, and comparing across them
    pulls the AUC of a useless model below 0.5.
    """
    cases, others = [], []
    for fold in np.unique(folds):
        ill, well = score[(folds == fold) & (y == 1)], score[(folds == fold) & (y == 0)]
        cases.append(placements(ill, well))
        others.append(1 - placements(well, ill))
    both = [np.concatenate(cases), np.concatenate(others)]
    return float(both[0].mean()), float(np.sqrt(sum(v.var(ddof=1) / len(v) for v in both)))


def quantile_groups(values: np.ndarray, count: int) -> np.ndarray:
    return (placements(values, values) * count).astype(int)
