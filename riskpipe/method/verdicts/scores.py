"""Score tests of every form of every variable, from one pass over their bins.

They need no fit of their own, and choose what is worth one.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from riskpipe.dataset import Dataset
from riskpipe.method.model.cuts import Bins
from riskpipe.method.model.encoding import Encoding
from riskpipe.method.model.fitting import Model, skipping_answers
from riskpipe.method.model.terms import Term
from riskpipe.method.verdicts.null_model import REDUNDANT, NullModel
from riskpipe.stats.combining import cauchy
from riskpipe.stats.groups import row_totals


@dataclass(frozen=True)
class Scores:
    """For adding each of one variable's tested forms to a model."""

    forms: list[Term]
    p_values: np.ndarray
    harmful: bool  # the direction of the first form

    @property
    def shares(self) -> np.ndarray:
        return np.array([term.share for term in self.forms])

    @property
    def p_value(self) -> float:
        return cauchy(self.p_values, self.shares)


@dataclass(frozen=True)
class Binned:
    """One variable as each person's bin, and its tested forms as a value for each bin."""

    forms: list[Term]
    codes: np.ndarray  # the last is a gap
    columns: np.ndarray  # of all the forms × bins
    seen: np.ndarray  # the bins that are no gap

    @classmethod
    def of(cls, column: np.ndarray, bins: Bins, forms: list[Term]) -> Self:
        codes = np.where(np.isnan(column), len(bins.typical), np.searchsorted(bins.cuts, column, "right"))
        columns = np.vstack([term.at(bins.typical) for term in forms])
        seen = np.flatnonzero(~np.isnan(columns[0]))
        return cls(forms, codes.astype(np.min_scalar_type(len(bins.typical))), columns[:, seen], seen)

    def scores(self, null: NullModel) -> Scores:
        totals = row_totals(null.parts, self.codes, self.seen[-1] + 1)[self.seen]
        (residual, weight, third), model = totals.T[:3], totals[:, 3 : null.width]
        centred = self.columns - (self.columns @ weight / weight.sum())[:, None]
        # The people measured may have more events than the model expects of them, or fewer.
        surplus = max(1 + residual.sum() * third.sum() / weight.sum() ** 2, 0.2)
        score, explained, whole = centred @ residual, centred @ model, centred**2 @ weight + 1e-300
        skewness, table = centred**3 @ third / whole**1.5 / surplus**0.5, self._table(centred)
        means, between, of_gaps = null.in_strata(table, self.codes)
        score, explained = score + of_gaps[:, 0], explained + of_gaps[:, 3 : null.width]
        left = whole - (explained**2).sum(axis=1) - (between**2).sum(axis=0)
        z = np.where(left > REDUNDANT * whole, score / np.sqrt(np.abs(left) * surplus + 1e-300), 0)
        widths = np.array([len(term.contrasts) for term in self.forms])
        starts = widths.cumsum() - widths
        if len(centred) == len(self.forms):
            statistics = _likelihood_ratio(z, skewness)
        else:
            information = (centred * weight) @ centred.T - explained @ explained.T - between.T @ between
            information += np.diag(REDUNDANT * whole)
            owns = [slice(start, start + width) for start, width in zip(starts, widths, strict=True)]
            solved = [score[own] @ np.linalg.solve(information[own, own], score[own]) for own in owns]
            statistics = np.abs(solved) / surplus
        if null.clustered is None:
            return Scores(self.forms, special.chdtrc(widths, statistics), bool(score[0] > 0))
        by_model, by_person, alone = (centred**2 @ totals[:, null.width :]).T / whole
        # An effect moves the residuals' squares as well, which is no sign of a design effect.
        by_person = by_person / np.maximum(surplus * (1 + z * skewness), 1)
        own = np.maximum(by_model, by_person) if null.clustered.unequal else by_model
        pairs = null.in_clusters(table, self.codes, means, explained) / np.maximum(left, REDUNDANT * whole)
        ratio, df = null.clustered.effects.added_to(
            *(np.add.reduceat(each, starts) / widths for each in (own, pairs - alone))
        )
        p_values = special.fdtrc(widths, df, statistics / widths / np.maximum(ratio, 1e-12))
        return Scores(self.forms, p_values, bool(score[0] > 0))

    def _table(self, columns: np.ndarray) -> np.ndarray:
        """Bins × the columns, and one more that marks the bins which are no gap."""
        table = np.zeros((self.seen[-1] + 1, len(columns) + 1))
        table[self.seen, :-1], table[self.seen, -1] = columns.T, 1
        return table


@dataclass(frozen=True)
class Scorer:
    variables: dict[int, Binned]

    @classmethod
    def of(cls, dataset: Dataset, encoding: Encoding) -> Self:
        return cls(
            {j: Binned.of(dataset.values[:, j], encoding.bins[j], encoding.tested(j)) for j in encoding.forms}
        )

    def scores(self, model: Model, variables: Iterable[int]) -> dict[int, Scores]:
        null = NullModel.of(model)
        # The model has an indicator of whoever skipped a follow-up, and the question would take its place.
        questions = {question for question, _ in skipping_answers(model.terms)}
        return {
            j: _by_fitting(model, self.variables[j].forms)
            if j in questions
            else self.variables[j].scores(null)
            for j in variables
        }


def _by_fitting(model: Model, forms: list[Term]) -> Scores:
    fits = [Model.fit(model.dataset, [*model.terms, term]) for term in forms]
    p_values = [fit.p_value(term) for fit, term in zip(fits, forms, strict=True)]
    return Scores(forms, np.array(p_values), bool(fits[0].estimates(forms[0])[0] > 0))


def _likelihood_ratio(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """With few events z² misleads, so the score is taken for a Poisson count with this skewness."""
    excess = np.maximum(z * skewness, -1)
    small = np.abs(excess) < 1e-3
    ratio = 2 * (special.xlog1py(1 + excess, excess) - excess) / np.where(small, 1, excess) ** 2
    return z**2 * np.where(small, 1, ratio)
