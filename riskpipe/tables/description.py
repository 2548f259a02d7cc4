"""Who was studied: characteristics by outcome, missing values, and what the cohort could detect."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from riskpipe.dataset import FEW_PEOPLE, Dataset
from riskpipe.procedure import Fit
from riskpipe.stages.budget import SPENT
from riskpipe.stages.encode import LINE_SHARE, off_the_mode
from riskpipe.stages.model import family_of
from riskpipe.stages.terms import Groups
from riskpipe.stats.power import detectable
from riskpipe.stats.tables import benjamini_hochberg

FEWEST_FOR_A_MEAN, FEWEST_FOR_QUARTILES = 2 * FEW_PEOPLE, 4 * FEW_PEOPLE
PATTERN_VARIABLES, PATTERNS = 15, 12
RARE = "(rare levels)"
STATISTICS = ("mean", "sd", "q1", "median", "q3")
GROUPS = ("", "case_", "non_case_")
COLUMNS = ["variable", "row", "level", "label", "people", "events", "standardised_difference"]
COLUMNS += [group + statistic for group in GROUPS for statistic in STATISTICS]


def description_tables(fit: Fit) -> dict[str, pd.DataFrame]:
    dataset = fit.dataset
    return {
        "characteristics": characteristics(dataset, fit.encoding.groups),
        "missingness": missingness(dataset),
        "missing_patterns": missing_patterns(dataset),
        "detectable": _detectable(dataset, len(fit.candidates), fit.settings.fdr),
    }


def characteristics(dataset: Dataset, groups: dict[int, Groups]) -> pd.DataFrame:
    """Each `row` is the `values` of a number, a `level`, or those `missing`."""
    rows = [
        {"variable": dataset.variables[j].name} | row for j in groups for row in _rows(dataset, j, groups[j])
    ]
    if dataset.events is None:
        outcome = {"variable": dataset.outcome.name, "row": "values", "people": len(dataset)}
        rows.insert(0, outcome | _summaries(np.sort(dataset.y)))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"people": "Int64", "events": "Int64"})


def _rows(dataset: Dataset, j: int, groups: Groups) -> Iterator[dict[str, Any]]:
    variable, column, y = dataset.variables[j], dataset.values[:, j], dataset.y
    seen, binary = ~np.isnan(column), dataset.events is not None

    def counts(rows: np.ndarray) -> dict[str, Any]:
        return {"people": rows.sum(), "events": y @ rows if binary else None}

    if not variable.levels:
        parts = [np.sort(column[seen & (y == each)]) for each in (1, 0)] if binary else []
        yield {"row": "values"} | counts(seen) | _summaries(np.sort(column[seen]), *parts)
    if variable.levels or variable.bins:
        labels, names = dict(zip(variable.levels, variable.level_labels, strict=False)), list(groups.names)
        codes = groups.codes(dataset.values)[seen]
        if (codes < 0).any():  # levels too rare to be modelled
            codes, names = np.where(codes < 0, codes.max() + 1, codes), [*names[: codes.max() + 1], RARE]
        people, events = np.bincount(codes), np.bincount(codes, y[seen])
        for level, n, cases, difference in zip(
            names, people, events, _differences(events, people), strict=False
        ):
            row = {"row": "level", "level": level, "label": labels.get(level), "people": n}
            yield row | ({"events": cases, "standardised_difference": difference} if binary else {})
    if not seen.all():
        yield {"row": "missing"} | counts(~seen)


def _differences(events: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Each level's standardised difference in share, cases minus non-cases (Austin 2009)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        cases, others = events / events.sum(), (people - events) / (people - events).sum()
        return (cases - others) / np.sqrt((cases * (1 - cases) + others * (1 - others)) / 2)


def _summaries(everyone: np.ndarray, *parts: np.ndarray) -> dict[str, float]:
    """Of sorted values. Together, the statistics of a few people would give their values back."""
    row: dict[str, float] = {}
    for group, values in zip(GROUPS, (everyone, *parts), strict=False):
        if len(values) >= FEWEST_FOR_QUARTILES:  # rounded, since an exact one is often somebody's value
            quartiles = centiles(values, [0.25, 0.5, 0.75]).round(decimals(everyone))
            row |= {group + name: value for name, value in zip(STATISTICS[2:], quartiles, strict=True)}
        # The total and one part would give the other part.
        if all(map(_can_average, parts if group else [everyone])):
            row |= {f"{group}mean": values.mean(), f"{group}sd": values.std(ddof=1)}
    if "case_sd" in row and (pooled := np.hypot(row["case_sd"], row["non_case_sd"]) / np.sqrt(2)):
        row["standardised_difference"] = (row["case_mean"] - row["non_case_mean"]) / pooled
    return row


def _can_average(values: np.ndarray) -> bool:
    return len(values) >= FEWEST_FOR_A_MEAN and not 0 < off_the_mode(values) < FEW_PEOPLE


def centiles(ordered: np.ndarray, shares: list[float]) -> np.ndarray:
    return np.interp(np.multiply(shares, len(ordered) - 1), np.arange(len(ordered)), ordered)


def decimals(ordered: np.ndarray) -> int:
    """Enough for two digits of half the interquartile range. It never rounds to tens."""
    low, high = centiles(ordered, [0.25, 0.75])
    return max(1 - int(np.floor(np.log10((high - low) / 2 or ordered.std() or 1))), 0)


def missingness(dataset: Dataset) -> pd.DataFrame:
    """For each variable with gaps: who has one, and whether having one goes with the outcome."""
    family, rows = family_of(dataset), []
    for variable, column in zip(dataset.variables, dataset.values.T, strict=True):
        gaps = np.isnan(column)
        if 0 < gaps.sum() < len(gaps):
            events = int(dataset.y @ gaps) if family.binary else None
            rows.append((variable.name, gaps.sum(), events, *family.group_test(gaps.astype(int), dataset.y)))
    table = pd.DataFrame(rows, columns=["variable", "people", "events", "test", "p_value"])
    table["q_value"] = benjamini_hochberg(table.p_value.to_numpy(float))
    return table.sort_values("people", ascending=False, kind="stable", ignore_index=True)


def missing_patterns(dataset: Dataset) -> pd.DataFrame:
    """The commonest combinations of gaps among the variables that have most."""
    gaps = np.array([np.isnan(column).sum() for column in dataset.values.T])
    chosen = [j for j in np.argsort(-gaps, kind="stable") if 0 < gaps[j] < len(dataset)][:PATTERN_VARIABLES]
    people = np.bincount(np.isnan(dataset.values[:, chosen]) @ (1 << np.arange(len(chosen))))
    commonest = [code for code in np.argsort(-people, kind="stable")[:PATTERNS] if people[code] >= FEW_PEOPLE]
    rows = [
        (pattern, people[code], dataset.variables[j].name, bool(code >> bit & 1))
        for pattern, code in enumerate(commonest, 1)
        for bit, j in enumerate(chosen)
    ]
    return pd.DataFrame(rows, columns=["pattern", "people", "variable", "missing"])


def _detectable(dataset: Dataset, candidates: int, fdr: float) -> pd.DataFrame:
    """A row with no `share_exposed` is per standard deviation. A difference is in the outcome's units."""
    least, family = (
        detectable(len(dataset), dataset.events, candidates, SPENT * fdr, LINE_SHARE),
        family_of(dataset),
    )
    effects = np.array([least.per_sd, *least.by_share_exposed.values()])
    scale = 1 if family.binary else dataset.y.std(ddof=1)
    return pd.DataFrame({"share_exposed": [np.nan, *least.by_share_exposed], family.effect: effects * scale})
