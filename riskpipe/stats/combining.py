"""One p-value from several tests of the same thing, however they overlap."""

import numpy as np

WEAKEST = 0.9  # a p-value near 1 would count as overwhelming evidence against


def cauchy(p_values: np.ndarray, shares: np.ndarray) -> float:
    """Liu and Xie (2020). Copies of one test give its p-value, and independent tests Bonferroni's."""
    if len(p_values) == 1:
        return float(p_values[0])
    mean = shares @ (1 / np.tan(np.pi * np.clip(p_values, 1e-300, WEAKEST))) / shares.sum()
    return float(np.arctan2(1, mean) / np.pi)
