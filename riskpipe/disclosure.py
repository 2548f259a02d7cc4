"""`disclosure: {min_count: N}`: hides counts of people from 1 to N - 1, and whatever would reveal them.

It works on results before they are saved, so it covers every output. Rules go by the names of columns, so
they cover a new table too.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from riskpipe.notices import UserError
from riskpipe.results import Results
from riskpipe.stats.metrics import Z95

COUNTS = r"(^|_)(people|events)$|^(excluded|remaining)$"
TESTS = r"(^|_)[pq]_value$"
QUARTILES = r"(^|_)(q1|median|q3)$"
NEVER_ROUNDED = rf"{QUARTILES}|(^|_)rank$|^(value|reference_value|ci_level|share_exposed)$"
UNADJUSTED = r"^(crude_.*|standardised_difference|(.*_)?(mean|sd))$"
RATES = r"^(brier|mean_predicted|mean_observed)$"
WITHHELD = ("missing_patterns", "mca_levels", "roc", "calibration")  # each row is a count, or gives one
MAIN_ESTIMATES = ("odds_ratios", "effects", "consensus_model", "confounders")
NOTHING = pd.DataFrame(columns=["variable", "level", "row", "people", "events", "adjusted_for", "verdict"])


@dataclass(frozen=True)
class Secrets:
    """What the tables, read together, must not give away."""

    least: int
    summary: dict[str, Any]
    variables: set[str]  # that have a small count
    categorical: set[str]  # those of them that have levels
    estimated: set[str]  # those of them that have an interval, which hints at all their counts
    bare: set[str]  # categorical ones in a model with nothing else, whose estimates are their counts
    contrasts: set[tuple[str, str]]  # comparisons that rest on a small count
    subgroups: set[str]  # that have a small total

    @classmethod
    def of(cls, results: Results, least: int) -> Self:
        tables = results.tables
        main = pd.concat([NOTHING, *(tables[n] for n in MAIN_ESTIMATES if n in tables)], ignore_index=True)
        counted = pd.concat([main, tables.get("characteristics", NOTHING)], ignore_index=True)
        variables = set(counted.variable[_small(counted, least)])
        categorical = variables & set(counted.variable[counted.level.notna()])
        estimated = {
            name for table in tables.values() if "ci_low" in table for name in table.get("variable", ())
        }
        has_model = main.verdict.isin(["adjusted for", "prespecified", "supported"]).any()
        alone = set(main.variable[main.adjusted_for.fillna("") == ""]) if has_model else categorical
        groups = [table for name, table in tables.items() if name.endswith("subgroups")]
        return cls(
            least,
            results.summary,
            variables,
            categorical,
            variables & estimated,
            categorical & alone,
            set(_contrasts(main)[_small(main, least)]),
            {name for table in groups for name in table.subgroup[_small(table, least)]},
        )


def check(summary: dict[str, Any]) -> None:
    """Refuse a cohort whose own totals are small: every result would reveal them."""
    least = _least(summary)
    cohorts = [each for each in (summary, summary.get("validation")) if each and least]
    if _small(pd.DataFrame(cohorts, columns=["people", "events"]), least).any():
        raise UserError(
            f"`min_count: {least}` cannot be met: a cohort has fewer than {least} people, events or "
            "non-events in all. Lower it only if your data agreement allows that."
        )


def protect(results: Results) -> Results:
    least = _least(results.summary)
    if least < 2:
        return results
    check(results.summary)
    secrets, auc = Secrets.of(results, least), results.summary.get("auc")
    tables = {name: _protected(name, table, secrets) for name, table in results.tables.items()}
    return Results(results.summary | ({"auc": float(f"{auc:.3g}")} if auc else {}), tables)


def _least(summary: dict[str, Any]) -> int:
    return summary.get("settings", {}).get("disclosure", {}).get("min_count", 0)


def _small(table: pd.DataFrame, least: int) -> pd.Series:
    """Rows with a small count, shown or implied: people, events and non-events, also at the reference."""
    counts = table.filter(regex=COUNTS).astype("Float64").astype(float)
    for people in counts.filter(regex="people$"):
        if (events := people.replace("people", "events")) in counts:
            counts[f"{people} without"] = counts[people] - counts[events]
    return ((counts > 0) & (counts < least)).any(axis=1)


def _covered(small: pd.Series, sizes: pd.Series) -> pd.Series:
    """The small parts of a total and the largest other part, so that subtraction gives none of them."""
    if small.all() or not small.any():
        return small
    return small | (small.index == sizes[~small].idxmax())


def _contrasts(table: pd.DataFrame) -> pd.Series:
    levels = table.level.astype(object).fillna("") if "level" in table else [""] * len(table)
    return pd.Series(list(zip(table.variable, levels, strict=True)), table.index, dtype=object)


def _hide(table: pd.DataFrame, rows: Any, pattern: str) -> None:
    for column in table.filter(regex=pattern):
        table[column] = table[column].mask(pd.Series(rows, table.index))


def _hide_statistics(table: pd.DataFrame, rows: pd.Series, but: str = "") -> None:
    table.loc[rows, [column for column in _statistics(table) if column not in (but, "per", "other_per")]] = (
        np.nan
    )


def _statistics(table: pd.DataFrame) -> pd.Index:
    return table.select_dtypes(float).columns.difference(table.filter(regex=NEVER_ROUNDED).columns)


def _protected(name: str, table: pd.DataFrame, secrets: Secrets) -> pd.DataFrame:
    if table.empty or name.endswith(WITHHELD):
        return table.iloc[:0]
    table = table.reset_index(drop=True).infer_objects()
    table = table.astype(dict.fromkeys(table.filter(regex=COUNTS), "Int64"))
    affected = table.get("variable", pd.Series(index=table.index)).isin(secrets.variables)
    if name.endswith("flow"):
        _flow(table, secrets)
    elif name == "characteristics":
        _characteristics(table, secrets)
    elif "variable" in table:
        _by_variable(name, table, secrets)
    else:
        _parts_of_the_cohort(table, secrets)
    _hide(table, affected | ("subgroup" in table), UNADJUSTED)
    _hide(table, True, "^weight$")  # the weights share one budget, so each depends on every count
    if "ci_level" in table:  # it comes from the weight
        rounded = 1 - (1 - table.ci_level.astype(float)).map("{:.1g}".format).astype(float)
        table["ci_level"] = rounded.mask(affected & (rounded != 0.95))
    if "subgroup" in table:
        _hide_statistics(table, table.subgroup.isin(secrets.subgroups))
        _hide(table, True, RATES)
    # At full precision, a statistic often fits only one table of counts.
    for column in _statistics(table):
        if column in table.filter(regex=TESTS):
            table[column] = _rounded_up(table[column], 2 - affected, secrets.summary["fdr"])
        else:
            table[column] = (
                table[column].map(("{:.1f}" if column == "cramers_v" else "{:.3g}").format).astype(float)
            )
    return table


def _flow(table: pd.DataFrame, secrets: Secrets) -> None:
    hidden = _covered(_small(table[["excluded"]], secrets.least), table.excluded) & (table.excluded > 0)
    _hide(table, hidden, "excluded")
    _hide(table, hidden.any() & (table.index < len(table) - 1), "remaining")


def _characteristics(table: pd.DataFrame, secrets: Secrets) -> None:
    small, hidden = _small(table, secrets.least), table.variable.isin(secrets.variables)
    sizes = table.events.fillna(table.people).where(table.row != "missing", -1)
    # A binned number's `values` row is the total of its levels, so it stays hidden with them.
    total = table.row.eq("values") & table.variable.isin(secrets.categorical)
    parts = table[hidden & ~total & ~table.variable.isin(secrets.estimated)]
    for rows in parts.groupby("variable").groups.values():
        hidden[rows] = _covered(small[rows], sizes[rows])
    _hide(table, hidden, COUNTS)
    _hide(table, small, QUARTILES)


def _by_variable(name: str, table: pd.DataFrame, secrets: Secrets) -> None:
    affected = table.variable.isin(secrets.variables)
    if "ci_low" in table:
        _hide_statistics(table, _revealing(name, table, secrets), but="q_value")
    elif name in ("univariate", "missingness"):
        _hide_statistics(
            table, table.variable.isin(secrets.categorical) if name == "univariate" else affected
        )
    _hide(table, table.variable.isin(secrets.bare), "p_value$")
    # Any other table counts some of the people, who may differ from all of them by a few.
    _hide(table, affected | (name not in (*MAIN_ESTIMATES, "missingness")), COUNTS)


def _revealing(name: str, table: pd.DataFrame, secrets: Secrets) -> pd.Series:
    """Estimates that rest on a small count. It sets the width of their interval, which so betrays it."""
    rows = _contrasts(table).isin(secrets.contrasts) | table.variable.isin(secrets.bare)
    if name in MAIN_ESTIMATES:
        return rows
    levels = table.filter(regex="^(other_)?level$").notna().any(axis=1)
    if "reference_people" in table:
        rows |= _small(table, secrets.least)
    elif secrets.summary["events"]:  # with no counts to go by, only a narrow interval shows none to be small
        wide = ~(table.ci_high < table.ci_low * np.exp(2 * Z95 / np.sqrt(secrets.least)))
        people = table.people.fillna(0).astype(int) if "people" in table else 0
        rows |= levels & wide & table.ci_low.notna() & (people < secrets.summary["people"] - 1)
    if "subgroup" in table:  # everyone, less the other groups, would give the hidden one
        rows = rows.groupby(table.variable).transform("any")
        if secrets.subgroups and not secrets.summary["settings"]["adjust_for"]:
            rows |= levels
    return rows


def _parts_of_the_cohort(table: pd.DataFrame, secrets: Secrets) -> None:
    """Such as subgroups. The people in none of them are a part too."""
    rest = {c: [(secrets.summary[c] or 0) - table[c].sum()] for c in ("people", "events") if c in table}
    small = _small(table, secrets.least)
    if small.any() or _small(pd.DataFrame(rest), secrets.least).any():
        _hide_statistics(table, pd.Series(True, table.index))
        _hide(table, True, COUNTS)


def _rounded_up(p_values: pd.Series, digits: pd.Series, fdr: float) -> pd.Series:
    step = 10 ** (np.floor(np.log10(p_values.clip(lower=1e-300))) + 1 - digits)
    raised = (np.ceil(p_values / step - 1e-9) * step).map("{:.2g}".format).astype(float)
    return raised.mask((p_values <= fdr) & (raised > fdr), fdr)  # still on the same side of the bar
