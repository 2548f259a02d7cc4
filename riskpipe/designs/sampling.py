"""How people came to be in the study, which decides who is compared, and the variance."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from riskpipe.stats.clustered import Units
from riskpipe.stats.groups import renumbered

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
            strata=None if self.strata is None else renumbered(self.strata[rows]),
            units=self.units and self.units.take(rows),
            weights=None if self.weights is None else self.weights[rows],
        )

    @property
    def shortfall(self) -> str:
        if self.units and self.units.df < FEWEST_CLUSTERS - 1:
            beyond = ", beyond one for each further sampling stratum" if self.units.stratum.any() else ""
            return f"fewer than {FEWEST_CLUSTERS} clusters{beyond}"
        return ""

    @property
    def has_risks(self) -> bool:
        return not self.case_control and self.strata is None

    @property
    def clusters(self) -> np.ndarray | None:
        """Each person's, where any are shared."""
        return None if self.units is None or self.units.are_people else self.units.of

    @property
    def features(self) -> set[str]:
        """As a study file names them."""
        present = {"strata": self.strata, "cluster": self.clusters, "weights": self.weights}
        return {name for name, values in present.items() if values is not None}

    def compared(self, fold: np.ndarray) -> np.ndarray:
        """The groups within which held-out people are compared."""
        return fold if self.strata is None else _codes(self.strata * len(fold) + fold)

    def folds(self, response: "Response", count: int, rng: np.random.Generator) -> np.ndarray:
        return response.blocks.folds(response, count, rng)

    def thinned(self, response: "Response", most: int, rng: np.random.Generator) -> np.ndarray:
        return response.blocks.loosened.thinned(most, rng)

    def for_predicting(self, response: "Response", most: int, rng: np.random.Generator) -> np.ndarray:
        """Keeping more of the cases leaves an odds ratio as it is, but distorts who is at risk when.
        So does keeping more of the clusters that have one distort the others in them.
        """
        if response.features & {"time", "cluster"}:
            return response.blocks.loosened.subsample(min(most / len(response), 1), rng)
        return self.thinned(response, most, rng)


def _codes(values: np.ndarray) -> np.ndarray:
    return pd.factorize(values, sort=True)[0]
