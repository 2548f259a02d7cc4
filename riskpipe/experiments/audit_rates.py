"""The audit's trials as rates, each with its Monte Carlo standard error."""

import numpy as np
import pandas as pd

EXPOSURES = ["under 5% exposed", "5% to 20% exposed", "over 20% exposed", "per standard deviation"]


def audit_tables(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    false = trials.findings - trials.found
    trials = trials.assign(
        any_finding=1.0 * (trials.findings > 0),
        power=(1.0 * trials.found).where(trials.odds_ratio != 1),
        false_findings=false,
        false_discovery_rate=false / np.maximum(trials.findings, 1),
        coverage=trials.covered,
        exposure=pd.Categorical.from_codes(np.digitize(trials.exposed, [0.05, 0.2, 1]), EXPOSURES),
    )
    overall = trials.groupby(["profile", "odds_ratio"])
    by_exposure = trials[trials.odds_ratio != 1].groupby(["profile", "exposure", "odds_ratio"], observed=True)
    rates = _rates(overall, "any_finding", "power", "false_findings", "false_discovery_rate", "coverage")
    return {
        "audit": rates.assign(
            intervals=overall.coverage.count(), exaggeration=overall.exaggeration.median()
        ).reset_index(),
        "audit_power": _rates(by_exposure, "power").reset_index().astype({"exposure": "str"}),
    }


def _rates(groups: "pd.api.typing.DataFrameGroupBy", *names: str) -> pd.DataFrame:
    columns = {"repeats": groups.size()}
    for name in names:
        columns |= {name: groups[name].mean(), f"{name}_se": groups[name].sem()}
    return pd.DataFrame(columns)
