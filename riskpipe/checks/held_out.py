"""Performance on held-out people, with the whole procedure repeated inside each fold."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from riskpipe.dataset import FEW_PEOPLE, Dataset
from riskpipe.designs.response import Predictions, Response
from riskpipe.method import procedure
from riskpipe.runner import Runner
from riskpipe.study.method import MethodSettings

BASE_RATE = "base rate"


def fit_fold(dataset: Dataset, held: np.ndarray, settings: MethodSettings, runner: Runner) -> procedure.Fit:
    return procedure.fit(dataset.take(~held), settings, runner)


def predict_for(fit: procedure.Fit, people: Dataset, rng: np.random.Generator) -> Predictions:
    """From their predictors, entry and strata, never their outcomes."""
    ranking = fit.ranking and replace(fit.ranking, asked_strata=people.sampling.strata)
    predictions = replace(fit, ranking=ranking).predict((people.values, people.response.start), rng)
    return predictions | {BASE_RATE: np.full(len(people), fit.dataset.response.base_rate)}


def evaluate(dataset: Dataset, settings: MethodSettings, runner: Runner) -> dict[str, pd.DataFrame]:
    if settings.evaluation.folds == 0:
        return {"performance": pd.DataFrame(columns=["model", "auc", "brier"])}
    fold = dataset.folds(settings.evaluation.folds, runner.rng("evaluation"))

    def predict(k: int) -> dict[str, np.ndarray]:
        inside = runner.under(f"fold {k}")
        fit = fit_fold(dataset, fold == k, settings, inside)
        return inside.map("prediction", predict_for, fit, [dataset.take(fold == k)])[0]

    parts = runner.together(*(partial(predict, k) for k in range(fold.max() + 1)))
    back = np.argsort(np.argsort(fold, kind="stable"))
    predictions = {name: np.concatenate([part[name] for part in parts])[back] for name in parts[0]}
    return performance(dataset.response, predictions, fold, dataset.sampling.has_risks)


def performance(
    response: Response, predictions: Predictions, fold: np.ndarray, risks: bool
) -> dict[str, pd.DataFrame]:
    """Accuracy, ROC curves and calibration. Without `risks`, nothing that depends on the share of cases."""
    rows, curves = [], defaultdict(list)
    for model, prediction in predictions.items():
        rows.append(
            {"model": model, "auc": np.nan, "brier": np.nan} | response.accuracy(prediction, fold, risks)
        )
        for name, curve in response.curves(prediction, fold, risks).items() if model != BASE_RATE else ():
            curves[name].append(
                (curve[curve.people >= FEW_PEOPLE] if "people" in curve else curve).assign(model=model)
            )
    return {"performance": pd.DataFrame(rows)} | {
        name: pd.concat(parts, ignore_index=True) for name, parts in curves.items()
    }
