"""How well one selection matches the truth."""

import numpy as np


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
