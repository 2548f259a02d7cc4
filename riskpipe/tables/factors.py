"""One row for each predictor, and the record of how the cohort was prepared."""

from collections.abc import Iterable
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from riskpipe.dataset import Cohort, FlowStep
from riskpipe.findings import Findings
from riskpipe.notices import Notice
from riskpipe.procedure import Fit


def factors_table(fit: Fit, findings: Findings, dropped: dict[str, str]) -> pd.DataFrame:
    ranking, published = fit.ranking, fit.settings.profile == "published"
    shown = {each.reported.term.variable: each for each in findings.estimates}
    position = {j: i for i, j in enumerate(fit.candidates)}
    rows = []
    for j, variable in enumerate(fit.dataset.variables):
        row = {
            "variable": variable.name,
            "verdict": shown[j].reported.verdict
            if j in shown
            else variable.role.replace("candidate", "not selected"),
            "p_value": shown[j].p_value if j in shown else np.nan,
            "label": variable.label,
            "unit": variable.unit,
            "type": variable.kind,
        }
        if j in position:
            i, test = position[j], findings.tests[j]
            row |= {
                "default_p_value" if published else "p_value": test.p_value,
                "q_value": findings.q_values[j],
                "form": test.term.form,
                "weight": test.weight / test.term.share,
            }
            if ranking:
                row |= {
                    "borda_rank": ranking.consensus.borda_rank[i],
                    "block": ranking.redundancy.block[i] + 1,
                    "shortlisted": i in ranking.consensus.shortlist,
                }
        elif j not in fit.encoding.forms:
            row |= {"verdict": "dropped", "reason": "varies too little among the people analysed"}
        rows.append(row)
    rows += [
        {"variable": name, "verdict": "dropped", "reason": reason} for name, reason in sorted(dropped.items())
    ]
    columns = [
        "variable",
        "verdict",
        "p_value",
        "q_value",
        "borda_rank",
        "block",
        "shortlisted",
        "form",
        "weight",
    ]
    columns += ["label", "unit", "type", "reason", *["default_p_value"] * published]
    table = pd.DataFrame(rows, columns=columns).astype({"borda_rank": "Int64", "block": "Int64"})
    return table.assign(shortlisted=table.shortlisted.eq(True)).sort_values(
        "borda_rank", kind="stable", ignore_index=True
    )


def preparation_tables(cohort: Cohort, notices: Iterable[Notice] = ()) -> dict[str, pd.DataFrame]:
    def table(kind: type, records: Iterable[Notice | FlowStep]) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, records), columns=[field.name for field in fields(kind)])

    return {
        "flow": table(FlowStep, cohort.flow),
        "preparation": table(Notice, [*cohort.notices, *notices]).astype({"people": "Int64"}),
    }
