"""Shares the error budget between candidates and the two directions of an effect.

An exposure that eight people have can never be shown to protect against a 4% outcome, so a share spent on
that is wasted. The shares follow power. They depend on the predictors and on the number of events, never on
who had them, so the weighted procedure keeps its error rate (Genovese, Roeder and Wasserman 2006).
"""

import numpy as np
import pandas as pd
from scipy import special

from riskpipe.dataset import Dataset
from riskpipe.method.model.encoding import Encoding

STRONG = np.log(2.5)  # the effect, per standard deviation, for which power is judged
STRONGEST = np.log(10)  # and its limit between two groups
Z_NEEDED = 3.0
# Where there are true factors, some are too weak to find and so to adjust for, and their correlates add about
# a tenth to the false findings. That much of the budget is held back.
SPENT = 0.9
LINE_SHARE = 0.7  # about what is left of a measurement's level for a straight line, once shapes are paid for
LEAST_POWER = 0.1  # so that an overwhelming effect is found wherever it is


def weights(dataset: Dataset, encoding: Encoding, candidates: list[int]) -> dict[int, np.ndarray]:
    """Each candidate's weights for a (negative, positive) effect. On average one spends SPENT."""
    if dataset.events is None or not candidates:
        return {j: np.full(2, SPENT) for j in candidates}
    variance = dataset.response.loss.weight(np.asarray(dataset.response.information / len(dataset)))
    order = 1 if dataset.events == dataset.response.information else -1  # harm is to the rarer class
    each = [
        _power_and_cost(encoding.tested(j)[0].at(encoding.bins[j].typical), encoding.bins[j].people, variance)
        for j in candidates
    ]
    power, cost = np.array(each).transpose(1, 0, 2)
    raw = np.maximum(power, LEAST_POWER)
    return dict(zip(candidates, raw[:, ::order] * SPENT / (raw * cost).mean(), strict=True))


def detectable_table(dataset: Dataset, candidates: int, fdr: float) -> pd.DataFrame:
    """What a lone risk factor needs to be supported four times in five. No `share_exposed` is per SD."""
    response, alpha, shares = dataset.response, SPENT * fdr / max(candidates, 1), [0.05, 0.2, 0.5]
    effects = [
        response.detectable(LINE_SHARE * alpha),
        *(response.detectable(alpha, share) for share in shares),
    ]
    return pd.DataFrame({"share_exposed": [np.nan, *shares], response.effect.column: effects})


def _power_and_cost(columns: np.ndarray, people: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """For each direction: the power, and the false alarms of Firth's test over their nominal number."""
    seen = ~np.isnan(columns[0])
    x, shares = columns[0, seen], people[seen] / people[seen].sum()
    events = variance * people[seen].sum()
    if len(columns) > 1 or x.min() == x.max():
        z = np.sqrt(max(events * STRONG**2 - 1.5 * (len(columns) - 1), 0))
        cost = max(1 - 2 * len(columns) / events, 0.6)  # with few events a level, the test is cautious
        return np.array([[special.ndtr(z - Z_NEEDED)] * 2, [cost] * 2])
    x = x - shares @ x
    x = x / np.sqrt(shares @ x**2)
    # Firth's penalty leans towards a skewed predictor's long tail; see benchmarks/false_alarms.py.
    lean = np.array([-1, 1]) * (shares @ x**3) / np.sqrt(events)
    cost = np.clip(1 + np.where(lean > 0, lean, 2 * lean), 0, 2)
    two_groups = ((x == x.min()) | (x == x.max())).all()
    x = x * min(STRONG, STRONGEST / np.ptp(x)) if two_groups else np.clip(x, -4, 4) * STRONG
    tilt = np.exp([-x, x])
    tilt /= (tilt @ shares)[:, None]  # how the cases' values would be distributed
    z = np.sqrt(2 * events * np.abs(tilt * np.log(tilt) @ shares))
    return np.array([special.ndtr(z - Z_NEEDED), cost])
