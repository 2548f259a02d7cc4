"""Penalised regressions, tuned by cross-validation on glmnet's grid and by its two rules."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from riskpipe.method.ranking.matrix import Matrix
from riskpipe.method.ranking.penalty import Penalised, PenaltyCurve, cross_validate
from riskpipe.method.selectors.sample import Sample, Selection, linear_prediction
from riskpipe.runner import Runner

PENALTIES, PENALTIES_AT_ONCE = 100, 10
OVERFITTED = 1.25  # times the least held-out deviance. Smaller penalties are slow, and no better
RIDGE_ALPHA = 1e-3  # ridge has no λ that empties the model, so its grid starts where this α's would


def lasso_min(sample: Sample, rng: np.random.Generator) -> Selection:
    path = _lasso(sample)
    return path.selection(path.curve.least, sample.asked_strata)


def lasso_1se(sample: Sample, rng: np.random.Generator) -> Selection:
    path = _lasso(sample)
    return path.selection(path.curve.within_one_error, sample.asked_strata)


def elastic_net(sample: Sample, rng: np.random.Generator) -> Selection:
    path = Path.tuned(sample.shrinkable, sample.fold, alpha=0.5)
    return path.selection(path.curve.within_one_error, sample.asked_strata)


def scad(sample: Sample, rng: np.random.Generator) -> Selection:
    path = Path.tuned(sample.shrinkable, sample.fold, scad=True)
    return path.selection(path.curve.least, sample.asked_strata)


def ridge(sample: Sample, rng: np.random.Generator) -> Selection:
    """It keeps every candidate, whatever the penalty."""

    @lru_cache
    def tuned() -> Selection:
        path = Path.tuned(sample.shrinkable, sample.fold, alpha=0)
        return path.selection(path.curve.within_one_error, sample.asked_strata)

    everything = np.ones(len(sample.candidates), bool)
    return Selection(everything, lambda: tuned().evidence(), lambda: tuned().model())


def is_clearly_past_best(curve: PenaltyCurve) -> bool:
    mean, best = curve.mean, curve.least
    long_past = len(mean) - best > PENALTIES_AT_ONCE or mean[-1] > OVERFITTED * mean[best]
    return long_past and mean[-1] > mean[best] + curve.error[best]


@lru_cache(maxsize=1)
def _lasso(sample: Sample) -> "Path":
    return Path.tuned(sample.shrinkable, sample.fold)


@dataclass(frozen=True)
class Path:
    model: Penalised
    curve: PenaltyCurve

    @classmethod
    def tuned(cls, matrix: Matrix, fold: np.ndarray, alpha: float = 1.0, scad: bool = False) -> Self:
        model, wide = Penalised(matrix, alpha, scad), len(matrix.x) - 1 > len(matrix.y)
        largest = replace(model, alpha=max(alpha, RIDGE_ALPHA)).largest_penalty()
        penalties = largest * np.geomspace(1, 1e-2 if wide else 1e-4, PENALTIES)
        # Ridge has every column in play from the start, so that stopping to look costs it more.
        stretches = np.split(penalties, PENALTIES // PENALTIES_AT_ONCE if alpha else [PENALTIES * 3 // 4])
        return cls(model, cross_validate(model, fold, stretches, is_clearly_past_best, Runner(0)))

    def selection(self, at: int, asked_strata: np.ndarray | None = None) -> Selection:
        """The selected rank by the spread of their effect, and the rest by how near they are to entering."""
        matrix, problem = self.model.matrix, self.model.problem()
        beta = problem.path(self.curve.penalties[: at + 1])[-1]
        selected = matrix.by_candidate(np.abs(beta)) > 0

        def evidence() -> np.ndarray:
            pressure = problem.pressure(beta)
            owned = [matrix.owner == j for j in matrix.candidates]
            size = np.array([(beta[columns] @ matrix.x[columns]).std() for columns in owned])
            nearness = np.array([pressure[columns].max() for columns in owned]) / self.curve.penalties[at]
            return np.where(selected, 2 + size / (size.max() or 1), np.minimum(nearness, 1.5))

        return Selection(selected, evidence, lambda: linear_prediction(matrix, beta, asked_strata))
