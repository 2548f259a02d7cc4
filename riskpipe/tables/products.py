"""Tested pairs, and how much one variable changes the other's effect where that is supported."""

import pandas as pd

from riskpipe.method.findings import Findings
from riskpipe.method.procedure import Fit
from riskpipe.results.schema import tidy
from riskpipe.tables.effects import contrast_row


def interaction_tables(fit: Fit, findings: Findings) -> dict[str, pd.DataFrame]:
    variables, effect = fit.dataset.variables, fit.dataset.response.effect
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
        rows += [(*c, *map(effect.of, values)) for c, values in zip(contrasts, numbers, strict=True)]
    return {
        "interactions": tidy("interactions", pairs),
        "interaction_effects": tidy("interaction_effects", rows),
    }
