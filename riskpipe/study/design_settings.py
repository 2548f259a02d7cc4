"""How people came to be in the study: matched sets, centres, clusters and weights."""

from typing import Annotated, Any

from pydantic import ValidationInfo, field_validator, model_validator

from riskpipe.study.base import Settings
from riskpipe.study.method import MethodSettings
from riskpipe.study.values import OrShort, Text

# Where each of `design_columns` is written.
PLACES = {
    "strata": ("strata",),
    "cluster": ("cluster",),
    "weights": ("weights",),
    "sampling_strata": ("weights", "strata"),
}


class Weights(Settings):
    column: Text
    """The column that says how many people each row stands for. A weight of 0 leaves the row out."""
    strata: Text | None = None
    """The column with the strata from which the sample was drawn. Clusters are numbered within them."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str | int) else given


class DesignSettings(MethodSettings):
    strata: Text | None = None
    """The column of matched sets or centres. People are compared only within them."""
    cluster: Text | None = None
    """The column that rows which are not independent share: a family, a village, or a person's `id`."""
    weights: Annotated[Weights, OrShort()] | None = None
    """Sampling weights: a column, or a block as below."""

    @field_validator("weights")
    @classmethod
    def _is_not_within_strata(cls, weights: Weights | None, info: ValidationInfo) -> Weights | None:
        if weights and info.data.get("strata"):
            raise ValueError(
                "it cannot go with `strata`, which compares people only within matched sets or centres. "
                "A survey's strata are written `weights: {column: WEIGHT, strata: STRATUM}`. "
                "To allow for centres in a weighted study, put them in `adjust_for`"
            )
        return weights

    @property
    def design_columns(self) -> dict[str, str]:
        """By their part in the design."""
        names = {"strata": self.strata, "cluster": self.cluster}
        if self.weights:
            names |= {"weights": self.weights.column, "sampling_strata": self.weights.strata}
        return {part: name for part, name in names.items() if name}
