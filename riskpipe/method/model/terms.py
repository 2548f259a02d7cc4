"""A term is one variable in one form: the rule that turns its values into a model's columns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

Key = tuple[int, str]  # a term's variable and form


@dataclass(frozen=True)
class Contrast:
    """What one column's coefficient compares, once multiplied by `factor`."""

    level: str | None = None
    reference: str | None = None
    per: float | None = None
    factor: float = 1.0


@dataclass(frozen=True, eq=False)
class Term(ABC):
    variable: int
    form: str
    share: float  # of the variable's error budget, which its forms divide between them

    @property
    def key(self) -> Key:
        return self.variable, self.form

    @property
    @abstractmethod
    def contrasts(self) -> list[Contrast]:
        """One for each column."""

    @property
    def shape(self) -> str:
        """In words, from which it could be fitted again."""
        return "a straight line"

    @abstractmethod
    def columns(self, values: np.ndarray) -> np.ndarray:
        """Columns × people from a dataset's values, with NaN in the gaps."""


@dataclass(frozen=True, eq=False)
class Line(Term):
    scores: tuple[float, ...]  # of an ordinal variable's levels
    log: bool
    per: float = 1.0
    centre: float = 0.0
    scale: float = 1.0

    @property
    def contrasts(self) -> list[Contrast]:
        return [Contrast(per=self.per, factor=(np.log(self.per) if self.log else self.per) / self.scale)]

    def columns(self, values: np.ndarray) -> np.ndarray:
        return (self.position(values[:, self.variable])[None] - self.centre) / self.scale

    def position(self, column: np.ndarray) -> np.ndarray:
        if self.scores:
            column = np.interp(column, np.arange(len(self.scores)), self.scores)
        return np.log(column) if self.log else column


@dataclass(frozen=True, eq=False)
class Groups(Term):
    cuts: np.ndarray  # between bins; a value on one belongs to the bin above
    group: np.ndarray  # of each bin; -1 where nobody was seen, which then counts as a gap
    names: tuple[str, ...]
    reference: int
    gap: int = -1  # the group that gaps form, if they do

    @property
    def others(self) -> list[int]:
        return [group for group in range(len(self.names)) if group != self.reference]

    @property
    def contrasts(self) -> list[Contrast]:
        return [Contrast(self.names[group], self.names[self.reference]) for group in self.others]

    @property
    def shape(self) -> str:
        return f"groups ({', '.join(self.names)})"

    def codes(self, values: np.ndarray) -> np.ndarray:
        """Each person's group, or -1."""
        column = values[:, self.variable]
        return np.where(np.isnan(column), self.gap, self.group[np.searchsorted(self.cuts, column, "right")])

    def columns(self, values: np.ndarray) -> np.ndarray:
        codes = self.codes(values)
        return np.where(codes < 0, np.nan, codes == np.array(self.others)[:, None])


@dataclass(frozen=True, eq=False)
class Distance(Term):
    """A U or an arch: distance from the median in centiles, scaled to be 1 at the 10th and the 90th."""

    knots: np.ndarray
    centiles: np.ndarray
    ends: str
    middle: str

    @property
    def contrasts(self) -> list[Contrast]:
        return [Contrast(self.ends, self.middle)]

    @property
    def shape(self) -> str:
        return "the distance from its median, in centiles"

    def columns(self, values: np.ndarray) -> np.ndarray:
        return np.abs(np.interp(values[:, self.variable], self.knots, self.centiles) - 0.5)[None] / 0.4


@dataclass(frozen=True, eq=False)
class Product(Term):
    """An interaction: every column of one term times every column of another."""

    first: Term
    second: Term

    @classmethod
    def of(cls, first: Term, second: Term) -> "Product":
        return cls(first.variable, f"{first.form} × {second.key}", 1.0, first, second)

    @property
    def contrasts(self) -> list[Contrast]:
        return [
            Contrast(factor=a.factor * b.factor) for a in self.first.contrasts for b in self.second.contrasts
        ]

    def columns(self, values: np.ndarray) -> np.ndarray:
        return (self.first.columns(values)[:, None] * self.second.columns(values)).reshape(-1, len(values))
