"""How well one selection matches the truth."""

import numpy as np

from riskpipe.dataset import Dataset
from riskpipe.experiments.simulation.truth import Truth, variance_of
from riskpipe.method.selectors import Selection
from riskpipe.stats.metrics import auc


def selection_scores(selected: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """MCC and F1 count as 0 where they have no value, as when nothing or everything is selected."""
    size, real, p, hits = int(selected.sum()), int(true.sum()), len(true), int((selected & true).sum())
    margins = size * real * (p - size) * (p - real)
    f1 = 2 * hits / max(size + real, 1)
    return {
        "size": size,
        "mcc": (hits * p - size * real) / margins**0.5 if margins else 0.0,
        "f1": f1,
        "sparse_f1": f1 * (1 - size / p),
        "true_selected": hits,
        "false_discovery_rate": (size - hits) / max(size, 1),
    }


def prediction_scores(selection: Selection, truth: Truth, test: Dataset) -> dict[str, float]:
    """Relative test error is 1 for the true model. For a line it is exact, else taken on the test set."""
    predict, mean = selection.model(), truth.mean(test.values)
    y, prediction = test.response.y, predict(test.values)
    scores = {"rmse_over_sd": np.sqrt(np.mean((y - prediction) ** 2)) / y.std(ddof=1)}
    excess, noise = np.mean((prediction - mean) ** 2), truth.noise
    if truth.scenario.event_rate is not None:
        scores["auc"], noise = auc(y, prediction), float(np.mean(mean * (1 - mean)))
    elif selection.linear:
        at_units = predict(np.eye(len(truth.beta) + 1, len(truth.beta)))  # the last row is the origin
        excess = variance_of(at_units[:-1] - at_units[-1] - truth.beta, truth.scenario.correlation)
    return scores | {"relative_test_error": 1 + excess / noise}
