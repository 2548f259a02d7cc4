"""Odds ratios, or differences in means, with the counts behind them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from riskpipe.dataset import Dataset, Variable
from riskpipe.findings import PLAIN, Estimate, Findings
from riskpipe.procedure import Fit
from riskpipe.stages.model import Model, Modeller, family_of
from riskpipe.stages.terms import Contrast, Groups, Term

FEWEST_IN_A_CELL = 5
MISSING_INDICATOR = "an indicator of missing values"
CONTRAST_COLUMNS = ["variable", "level", "reference", "per", "scale"]


def effect_tables(fit: Fit, findings: Findings) -> dict[str, pd.DataFrame]:
    names = [variable.name for variable in fit.dataset.variables]
    parts = {
        "odds_ratios" if family_of(fit.dataset).binary else "effects": findings.estimates,
        "consensus_model": findings.consensus_model,
        "confounders": findings.confounders,
    }
    stand_ins = [(names[s.finding], names[s.variable], s.v, s.p_value) for s in findings.stand_ins]
    further = [
        (names[each.reported.term.variable], *term)
        for each in findings.estimates
        for term in further_terms(fit.modeller, each.reported.model)
    ]
    return {
        name: effects_table(fit.modeller, estimates, findings.q_values) for name, estimates in parts.items()
    } | {
        "stand_ins": pd.DataFrame(stand_ins, columns=["variable", "stand_in", "cramers_v", "p_value"]),
        "further_terms": pd.DataFrame(further, columns=["estimate_of", "variable", "term"]),
    }


def further_terms(modeller: Modeller, model: Sequence[Term]) -> list[tuple[str, str]]:
    """What a model holds beyond one form of each variable, as the variable's name and the term."""
    dataset, seen, further = modeller.dataset, set[int](), []
    for term in model:
        name = dataset.variables[term.variable].name
        if term.variable in seen:
            further.append((name, term.shape))
        elif not modeller.completed and np.isnan(term.columns(dataset.values)).any():
            further.append((name, MISSING_INDICATOR))
        seen.add(term.variable)
    return further


def contrast_row(variable: Variable, contrast: Contrast) -> dict[str, Any]:
    scale = "log" if variable.log and contrast.per else "linear"
    cells = (variable.name, contrast.level, contrast.reference, contrast.per, scale)
    return dict(zip(CONTRAST_COLUMNS, cells, strict=True))


def effects_table(modeller: Modeller, estimates: list[Estimate], q_values: dict[int, float]) -> pd.DataFrame:
    dataset = modeller.dataset
    family = family_of(dataset)
    effect = family.effect
    scaled = [effect, "ci_low", "ci_high", "plain_ci_low", "plain_ci_high", f"uncorrected_{effect}"]
    scaled += [f"crude_{effect}", "crude_ci_low", "crude_ci_high"]
    about = [
        "verdict",
        "form",
        "ci_level",
        "p_value",
        "level_p_value",
        "q_value",
        "level_label",
        "reference_label",
    ]
    counts = [
        "people",
        "events",
        "reference_people",
        "reference_events",
        "sparse",
        "adjusted_for",
        "further_terms",
    ]
    rows = []
    for each in estimates:
        term, variable = each.reported.term, dataset.variables[each.reported.term.variable]
        crude = Model.fit(dataset, [term])
        numbers = np.c_[
            each.corrected,
            each.headline,
            each.plain,
            each.uncorrected,
            crude.estimates(term),
            crude.intervals(term, PLAIN),
        ]
        labels = dict(zip(variable.levels, variable.level_labels, strict=False))
        others = dict.fromkeys(
            dataset.variables[t.variable].name for t in each.reported.beside if t.variable != term.variable
        )
        further = further_terms(modeller, each.reported.model)
        for c, (contrast, cells) in enumerate(zip(term.contrasts, _cells(dataset, term), strict=True)):
            if not family.binary and cells["sparse"]:  # a mean of so few would give their outcomes away
                numbers[c] = np.nan
            rows.append(
                contrast_row(variable, contrast)
                | dict(zip(scaled, family.reported(numbers[c]), strict=True))
                | cells
                | {
                    "verdict": each.reported.verdict,
                    "form": term.form,
                    "ci_level": 1 - each.reported.alpha,
                    "p_value": each.p_value,
                    "level_p_value": 2 * special.ndtr(-abs(numbers[c, 5] / each.errors[c])),
                    "q_value": q_values.get(term.variable),
                    "level_label": labels.get(contrast.level or ""),
                    "reference_label": labels.get(contrast.reference or ""),
                    "adjusted_for": "; ".join(others),
                    "further_terms": "; ".join(f"{name}: {shape}" for name, shape in further),
                }
            )
    table = pd.DataFrame(rows, columns=CONTRAST_COLUMNS + scaled + about + counts)
    return table.astype(dict.fromkeys(counts[:4], "Int64"))


def _cells(dataset: Dataset, term: Term) -> list[dict[str, Any]]:
    """People and events at each level and at the reference; for a slope, among all those measured."""
    binary = family_of(dataset).binary
    if isinstance(term, Groups):
        codes = term.codes(dataset.values)
        sides = [{"": codes == group, "reference_": codes == term.reference} for group in term.others]
    else:
        sides = [{"": ~np.isnan(dataset.values[:, term.variable])}]
    rows = []
    for side in sides:
        people = {f"{name}people": int(rows.sum()) for name, rows in side.items()}
        events = {f"{name}events": int(dataset.y[rows].sum()) for name, rows in side.items() if binary}
        cells = [
            *people.values(),
            *events.values(),
            *(n - e for n, e in zip(people.values(), events.values(), strict=False)),
        ]
        rows.append(people | events | {"sparse": min(cells) < FEWEST_IN_A_CELL})
    return rows
