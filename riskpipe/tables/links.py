"""Variables whose counts follow from one another's, such as twins, or 0/1 columns that code one category."""

import numpy as np
import pandas as pd
from scipy import sparse

from riskpipe.dataset import Dataset
from riskpipe.method.model.terms import Groups
from riskpipe.results.schema import tidy

MOST_COLUMNS = 1000  # that are searched at once
NOUGHT = 1e-9


def linked_variables(dataset: Dataset, groups: dict[int, Groups]) -> pd.DataFrame:
    """Pairs that take part in an exact linear relation between levels or numbers.

    With more columns than people all would, so a wide cohort is searched in overlapping runs of columns.
    """
    n, width = len(dataset), min(MOST_COLUMNS, len(dataset) // 2)
    # Sums of people with random weights keep every exact relation, in far fewer rows.
    sums = sparse.csr_array((np.random.default_rng(0).normal(size=n), (np.arange(n) % (2 * width), range(n))))
    names, parts = [], []
    for j, grouped in groups.items():
        values = dataset.values[:, [j]]
        levels = grouped.codes(dataset.values)[:, None] == np.arange(1, len(grouped.names))
        columns = levels if dataset.variables[j].levels else np.c_[levels, values - np.nanmean(values)]
        parts.append(sums @ np.where(np.isnan(values), 0.0, columns))
        names += [dataset.variables[j].name] * columns.shape[1]
        if np.isnan(values).any():  # it has no name, as gaps in common are no link
            parts.append(sums @ np.isnan(values))
            names.append("")
    matrix, owners, pairs = np.hstack(parts), np.array(names), set[tuple[str, str]]()
    for start in range(0, max(len(owners) - width // 2, 1), width // 2):
        run, named = matrix[:, start : start + width], owners[start : start + width]
        related = _related(run[:, named != ""], np.c_[sums @ np.ones(n), run[:, named == ""]])
        pairs.update(map(tuple, named[named != ""][np.argwhere(related)].tolist()))
    return tidy("linked_variables", sorted(pair for pair in pairs if pair[0] != pair[1]))


def _related(columns: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which two columns share a combination that equals one of the `known` columns, or several."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), NOUGHT**2)
    left = columns - known @ np.linalg.lstsq(known, columns, rcond=None)[0]
    sizes, combinations = np.linalg.eigh(left.T @ left)
    relations = combinations[:, sizes < NOUGHT]
    return np.abs(relations @ relations.T) > 1e-6
