"""How people came to be in the study, which decides who is compared, the variance, and what a fold draws."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from riskpipe.stats.clustered import Units

if TYPE_CHECKING:
    from riskpipe.designs.response import Response

FEWEST_CLUSTERS = 10


@dataclass(frozen=True, kw_only=True)
class DesignColumns:
    """As the data names them."""

    strata: str = ""
    cluster: str = ""
    weights: str = ""
    sampling_strata: str = ""


@dataclass(frozen=True, kw_only=True)
class Sampling:
    case_control: bool = False  # the design then sets the share of cases, and there are no absolute risks
    columns: DesignColumns = DesignColumns()
    strata: np.ndarray | None = None  # people are compared within them only
    units: Units | None = None  # where there are clusters or weights
    weights: np.ndarray | None = None  # all positive

    def drawn(
        self,
        *,
        strata: np.ndarray | None = None,
        cluster: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        sampling_strata: np.ndarray | None = None,
    ) -> Self:
        """From everyone who was sampled, of whom `take` then keeps those analysed. Clusters nest in
        `sampling_strata`. Equal weights are no weights, and clusters of one no clusters.
        """
        weights = None if weights is None or np.ptp(weights[weights > 0]) == 0 else np.asarray(weights, float)
        units, given = None, weights if cluster is None else cluster
        if given is not None:
            layer = np.zeros(len(given), int) if sampling_strata is None else _codes(sampling_strata)
            unit = np.arange(len(given)) if cluster is None else _codes(_codes(cluster) * len(given) + layer)
            units = Units(unit, layer[np.unique(unit, return_index=True)[1]])
            units = None if weights is None and units.are_people else units
        return replace(self, strata=None if strata is None else _codes(strata), units=units, weights=weights)

    @property
    def is_plain(self) -> bool:
        return self.strata is None and self.units is None

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            strata=None if self.strata is None else np.unique(self.strata[rows], return_inverse=True)[1],
            units=self.units and self.units.take(rows),
            weights=None if self.weights is None else self.weights[rows],
        )

    @property
    def shortfall(self) -> str:
        if self.units and self.units.df < FEWEST_CLUSTERS - 1:
            beyond = ", beyond one for each further sampling stratum" if self.units.stratum.any() else ""
            return f"fewer than {FEWEST_CLUSTERS} clusters{beyond}"
        return ""

    def folds(self, response: "Response", count: int, rng: np.random.Generator) -> np.ndarray:
        """Each person's fold. With fewer events than `count`, there are fewer folds."""
        fold = np.empty(len(response), int)
        shuffled = np.concatenate([rng.permutation(rows) for rows in response.classes])
        fold[shuffled] = np.arange(len(response)) % min(count, response.information)
        return fold

    def bootstrap(self, response: "Response", rng: np.random.Generator) -> np.ndarray:
        """How often each person is drawn."""
        drawn = np.concatenate([rows[rng.integers(len(rows), size=len(rows))] for rows in response.classes])
        return np.bincount(drawn, minlength=len(response))

    def subsample(self, response: "Response", share: float, rng: np.random.Generator) -> np.ndarray:
        """The rows of this share of each class."""
        drawn = [
            rng.choice(rows, int(np.ceil(share * len(rows))), replace=False) for rows in response.classes
        ]
        return np.sort(np.concatenate(drawn))

    def thinned(self, response: "Response", most: int, rng: np.random.Generator) -> np.ndarray:
        """The rows of at most `most` people, with as many of the rarer class as fit in half of that."""
        *rarer, common = response.classes
        kept = [rng.permutation(rows)[: most // 2] for rows in rarer]
        kept.append(rng.permutation(common)[: most - sum(map(len, kept))])
        return np.sort(np.concatenate(kept))


def _codes(values: np.ndarray) -> np.ndarray:
    return pd.factorize(values, sort=True)[0]
