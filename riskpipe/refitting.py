"""A reported model fitted again: to other people, or with other terms. Nothing is selected anew."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskpipe.data.outcome import MIN_EVENTS, MIN_PEOPLE
from riskpipe.dataset import Dataset
from riskpipe.findings import PLAIN, Estimate, wald_estimates
from riskpipe.stages.model import Answers, Model, Modeller, PooledModel, family_of
from riskpipe.stages.terms import Groups, Term
from riskpipe.stats.family import Family
from riskpipe.stats.wald import Wald

MANY_EVENTS = 500
SPARSE_ERROR = 0.8  # of a log odds ratio with a cell of one person or none, where a Wald test misleads


@dataclass(frozen=True)
class Refit:
    """One term's test, and its log odds ratios or differences with ordinary 95% intervals."""

    p_value: float
    values: np.ndarray
    limits: np.ndarray  # contrasts × (low, high)

    def row(self, contrast: int, family: Family) -> dict[str, float]:
        numbers = np.array([self.values[contrast], *self.limits[contrast]])
        value, low, high = family.reported(numbers if np.isfinite(numbers).all() else np.full(3, np.nan))
        p_value = np.nan if np.isnan(self.values).all() else self.p_value
        return {family.effect: value, "ci_low": low, "ci_high": high, "p_value": p_value}


def refit(modeller: Modeller, model: Sequence[Term], terms: Sequence[Term]) -> list[Refit | None]:
    """None for a term that the model does not hold."""
    inside = [term for term in terms if term.key in {other.key for other in model}]
    if not inside:
        return [None] * len(terms)
    if modeller.as_published:
        estimates = wald_estimates(modeller, tuple(model), inside)
        refits = {e.reported.term.key: Refit(e.p_value, e.uncorrected, e.plain) for e in estimates}
    else:
        fitted = modeller.fit(model)
        quick = _by_wald(fitted)
        answers = [(t, fitted if _is_sparse(fitted, t) else quick) for t in inside]
        refits = {t.key: Refit(a.p_value(t), a.estimates(t), a.intervals(t, PLAIN)) for t, a in answers}
    return [refits.get(term.key) for term in terms]


def _by_wald(fitted: Answers) -> Answers:
    """Profile limits take ten times as long, which tells over many imputations or in a large cohort."""

    def approximate(model: Model) -> Model:
        if not model.family.binary:
            return model
        return replace(model, regression=Wald(model.regression.beta, model.regression.covariance))

    if isinstance(fitted, PooledModel):
        return replace(fitted, models=tuple(map(approximate, fitted.models)))
    assert isinstance(fitted, Model)
    return approximate(fitted) if fitted.family.information(fitted.y) >= MANY_EVENTS else fitted


def _is_sparse(fitted: Answers, term: Term) -> bool:
    first = fitted.models[0] if isinstance(fitted, PooledModel) else fitted
    return isinstance(term, Groups) and bool((first.errors(term) > SPARSE_ERROR).any())


def by_model(estimates: Sequence[Estimate]) -> list[list[Estimate]]:
    """The supported findings come from one model, and so can share its refits."""
    groups = defaultdict(list)
    for each in estimates:
        groups[frozenset(term.key for term in each.reported.model)].append(each)
    return list(groups.values())


def on_rows(modeller: Modeller, rows: np.ndarray) -> Modeller:
    completed = tuple(each.take(rows) for each in modeller.completed)
    return replace(modeller, dataset=modeller.dataset.take(rows), completed=completed)


def can_carry(dataset: Dataset, model: Sequence[Term]) -> bool:
    """Whether these people are enough to fit the model at all."""
    family = family_of(dataset)
    columns = sum(len(term.contrasts) for term in model)
    varies = family.information(dataset.y) >= MIN_EVENTS and np.ptp(dataset.y) > 0
    return bool(varies and len(dataset) >= max(MIN_PEOPLE, 2 * columns))


def agreement(original: Estimate, again: Refit) -> float:
    """The share of the original estimate that is found again, negative for the other direction.

    Levels count by their precision. NaN if no level has both estimates.
    """
    weights = original.uncorrected / original.errors**2
    both = np.isfinite(weights * again.values)
    size = weights[both] @ original.uncorrected[both]
    return float(weights[both] @ again.values[both] / size) if size else np.nan
