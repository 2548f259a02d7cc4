"""The choices in which riskpipe's default and the published pipeline differ."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riskpipe.dataset import Dataset
from riskpipe.method.model.encoding import Encoding, all_in_groups
from riskpipe.study.method import MethodSettings

SHORTLIST_RANGE = (3, 30)


@dataclass(frozen=True, kw_only=True)
class Profile:
    recode: Callable[[Encoding, Dataset], Encoding] | None
    fills_gaps: bool  # or else they are a level, which can earn a rank
    every_level: bool  # has a column in the LASSO and the trees, so that the choice of reference is moot
    unanimous_trees: bool
    borda_depth: int | None  # each voter gives points to its best so many
    shortlist: int | None  # its length, where the events do not set that
    models_the_shortlist: bool  # by maximum likelihood, in place of the search's findings

    def coding(self, encoding: Encoding, dataset: Dataset) -> Encoding:
        return self.recode(encoding, dataset) if self.recode else encoding


PROFILES = {
    "default": Profile(
        recode=None,
        fills_gaps=True,
        every_level=True,
        unanimous_trees=False,
        # Far down a ranking the order is noise, and would let one voter sink what the others put first.
        borda_depth=20,
        shortlist=None,
        models_the_shortlist=False,
    ),
    "published": Profile(
        recode=all_in_groups,
        fills_gaps=False,
        every_level=False,
        unanimous_trees=True,
        borda_depth=None,
        shortlist=80,
        models_the_shortlist=True,
    ),
}


def shortlist_size(dataset: Dataset, settings: MethodSettings) -> int:
    carried = dataset.response.information // dataset.response.information_a_variable
    return (
        settings.consensus.size
        or PROFILES[settings.profile].shortlist
        or int(np.clip(carried, *SHORTLIST_RANGE))
    )
