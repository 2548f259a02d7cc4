"""The winner's curse: an estimate that was reported for being large is, on average, too large."""

import numpy as np
from scipy import special


def shrinkage(p_value: float, bar: float) -> float:
    """The factor that corrects an estimate which had to have a p-value below `bar`.

    On the scale of z, the mean of the likelihood given that selection (Ghosh, Zou and Wright 2008) shrinks
    too far, so it is mixed with the plain estimate by their squared errors (Zhong and Prentice 2008).
    """
    z = -special.ndtri(np.clip(p_value, 1e-300, 1 - 1e-9) / 2)
    least = min(-special.ndtri(min(bar, 1) / 2), z)
    true = z + np.linspace(-12, 8, 2001)
    likelihood = np.exp(-((z - true) ** 2) / 2) / (special.ndtr(true - least) + special.ndtr(-true - least))
    bias = z - true @ likelihood / likelihood.sum()
    return float(np.clip(1 - bias**3 / (1 + bias**2) / z, 0, 1))
