"""Tested pairs, and how much one variable changes the other's effect where that is supported."""

import pandas as pd

from riskpipe.findings import Findings
from riskpipe.procedure import Fit
from riskpipe.stages.model import family_of
from riskpipe.tables.effects import CONTRAST_COLUMNS, contrast_row


def interaction_tables(fit: Fit, findings: Findings) -> dict[str, pd.DataFrame]:
    variables, family = fit.dataset.variables, family_of(fit.dataset)
    pairs = [
        (
            variables[each.term.first.variable].name,
            variables[each.term.second.variable].name,
            "supported" if each.is_supported(fit.settings.fdr) else "not supported",
            each.p_value,
            each.q_value,
            each.strength,
        )
        for each in findings.interactions
    ]
    rows = []
    for each, estimate in zip(findings.interactions, findings.interaction_estimates, strict=False):
        sides = [
            [contrast_row(variables[term.variable], contrast).values() for contrast in term.contrasts]
            for term in (each.term.first, each.term.second)
        ]
        contrasts = [(*first, *second) for first in sides[0] for second in sides[1]]
        numbers = zip(
            estimate.corrected, *estimate.headline.T, estimate.uncorrected, *estimate.plain.T, strict=True
        )
        rows += [(*c, *map(family.reported, values)) for c, values in zip(contrasts, numbers, strict=True)]
    columns = [
        *CONTRAST_COLUMNS,
        *(f"other_{name}" for name in CONTRAST_COLUMNS),
        "estimate",
        "ci_low",
        "ci_high",
    ]
    return {
        "interactions": pd.DataFrame(
            pairs, columns=["variable", "other_variable", "verdict", "p_value", "q_value", "tree_strength"]
        ),
        "interaction_effects": pd.DataFrame(
            rows, columns=[*columns, "uncorrected_estimate", "plain_ci_low", "plain_ci_high"]
        ),
    }
