"""Each candidate against the outcome, alone."""

from dataclasses import dataclass

import numpy as np

from riskpipe.dataset import Dataset
from riskpipe.method.model.encoding import Encoding
from riskpipe.method.model.terms import Groups

TREND_SHARE = 0.7


@dataclass(frozen=True)
class Screen:
    tests: list[str]
    p_values: np.ndarray
    trend_p_values: np.ndarray  # NaN where a candidate has no order

    @property
    def evidence(self) -> np.ndarray:
        """The better of the two tests, each paying for its share."""
        both = np.minimum(self.trend_p_values / TREND_SHARE, self.p_values / (1 - TREND_SHARE))
        return -np.where(np.isnan(both), self.p_values, both)


def screen(dataset: Dataset, encoding: Encoding, candidates: list[int]) -> Screen:
    response = dataset.response
    tests, p_values, trends = [], [], []
    for j in candidates:
        codes, usual = encoding.groups[j].codes(dataset.values), encoding.tested(j)[0]
        seen = codes >= 0
        test, p_value = response.take(seen).group_test(codes[seen])
        tests.append(test)
        p_values.append(p_value)
        seen = ~np.isnan(dataset.values[:, j])
        trends.append(
            response.take(seen).trend_test(usual.columns(dataset.values)[0, seen])
            if not isinstance(usual, Groups)
            else np.nan
        )
    return Screen(tests, np.array(p_values), np.array(trends))
