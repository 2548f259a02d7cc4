"""Whether each reported estimate depends on a choice of analysis."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from riskpipe.report.blocks import Paragraph, Row, Section, Table
from riskpipe.report.verdicts import REPORTED, having
from riskpipe.report.words import Words, capital, count, listing, number
from riskpipe.results import Results

MAIN, IMPUTED = "main", "multiple imputation"
MEANINGS = {
    "complete cases": "only people with every variable of the model recorded",
    "multiple imputation": "chained equations that include the outcome, pooled by Rubin's rules",
    "without gappy predictors": "without the predictors that are missing in over 30% of people",
    "whole shortlist": "adjusted for every shortlisted predictor too",
    "without most influential case": "without the one person whose removal weakens it most",
}


PHRASES = {
    "complete cases": "among complete cases",
    "multiple imputation": "after multiple imputation",
    "without gappy predictors": "without the predictors missing in over 30% of people",
    "whole shortlist": "with adjustment for the whole shortlist",
    "without most influential case": "without the most influential person",
}


def section(results: Results, words: Words) -> Section | None:
    table = results.tables["sensitivity"]
    if table.empty:
        return None
    analyses = _analyses(table, results, words)
    rows: list[Row] = []
    for verdict in REPORTED:
        if len(part := table[table.verdict == verdict]):
            rows += [Row([capital(words.verdict(verdict))], "band"), *_rows(part, analyses, words)]
    columns = ["Predictor", *map(capital, analyses), "E‑value\n(limit)"]
    caption = f"Each {words.effect_name} under other analyses, with ordinary 95% intervals."
    claimed = table[table.verdict != "suggestive"]
    failures = claimed[claimed.holds.eq(False).fillna(False) & (claimed.analysis != MAIN)]
    warnings = [
        f"{words.name(name)} does not survive every sensitivity analysis. It fails "
        f"{listing(PHRASES.get(each, each) for each in part.analysis.unique())}."
        for name, part in failures.groupby("variable", sort=False)
    ]
    if len(warnings) > 3:
        warnings = [f"These do not survive every sensitivity analysis: {words.names(failures.variable)}."]
    held = "Every supported finding holds in each sensitivity analysis that could be done."
    headlines = [held] * bool(not warnings and (claimed.verdict == "supported").any() and not words.published)
    text = (
        " ".join(warnings or headlines) or "These show how far each estimate depends on a choice of analysis."
    )
    return Section(
        "Sensitivity",
        [Paragraph(text), Table("Sensitivity", caption, columns, rows, _notes(table, analyses, words))],
        headlines=headlines,
        warnings=warnings,
        methods=[_method(analyses, results)] * (len(analyses) > 1),
    )


def _analyses(table: pd.DataFrame, results: Results, words: Words) -> list[str]:
    """Those that could be done. With nothing to impute, no imputation was."""
    done = table.analysis[(table.analysis == MAIN) | table[words.effect].notna() | table.holds.notna()]
    modelled = having(results, "adjusted for", *REPORTED)
    gappy = results.tables["missingness"].variable.isin(modelled).any()
    gappy &= _imputations(results) >= 2
    return [name for name in table.analysis.unique() if name in set(done) and (gappy or name != IMPUTED)]


def _rows(table: pd.DataFrame, analyses: list[str], words: Words) -> Iterator[Row]:
    contrasts: dict[tuple[str, str], dict[str, Any]] = {}
    for row in table.itertuples():
        contrasts.setdefault((row.variable, str(row.level)), {})[row.analysis] = row
    for by_analysis in contrasts.values():
        main = by_analysis[MAIN]
        cells = [_cell(by_analysis[name], words) if name in by_analysis else "not done" for name in analyses]
        cells.append(f"{number(main.e_value, 2)}\n({number(main.e_value_ci, 2)})" * pd.notna(main.e_value))
        yield Row([f"{words.name(main.variable)}, {words.contrast(main)}", *cells])


def _cell(row: Any, words: Words) -> str:
    estimate = getattr(row, words.effect)
    if pd.isna(estimate):
        return "not shown" if words.min_count > 1 else "no estimate"
    fails = "* " * bool(pd.notna(row.holds) and not row.holds)
    return fails + words.with_interval(estimate, row.ci_low, row.ci_high).replace(" (", "\n(")


def _notes(table: pd.DataFrame, analyses: list[str], words: Words) -> list[str]:
    notes = [
        "* The association does not hold: it changes direction, or its p-value is 0.05 or more (among "
        "complete cases, who are fewer, the estimate must also have halved). These estimates are not "
        "corrected for selection.",
        " ".join(f"{capital(name)}: {MEANINGS[name]}." for name in analyses if name in MEANINGS),
    ]
    if len(people := table.people[table.analysis == "complete cases"].dropna()):
        sizes = " to ".join(dict.fromkeys(map(count, (people.min(), people.max()))))
        notes[-1] += f" The complete cases number {sizes}."
    for (analysis, note), part in table.dropna(subset="note").groupby(["analysis", "note"], sort=False):
        whom = f", for {words.names(part.variable, 6)}" * (part.variable.nunique() < table.variable.nunique())
        notes[-1] += f" {capital(analysis)}{whom}: {note}."
    notes.append(
        "The E-value is the risk ratio that an unmeasured confounder would need, with both the predictor and "
        "the outcome, to explain away the estimate in the summary; in brackets, the nearer end of its "
        "interval."
    )
    for conversion in table.get("risk_ratio_as", pd.Series()).dropna().unique():
        notes[-1] += f" The risk ratio is taken to be {conversion}."
    return notes


def _imputations(results: Results) -> int:
    settings = results.summary["settings"]
    return settings["missing" if settings["missing"]["method"] == "mice" else "sensitivity"]["imputations"]


def _method(analyses: list[str], results: Results) -> str:
    imputed = (
        f" ({_imputations(results)} sets by chained equations that included the outcome, pooled by Rubin's "
        "rules; White et al. 2011)"
    )
    done = listing(PHRASES[name] + imputed * (name == IMPUTED) for name in analyses if name in PHRASES)
    e_values = " E-values gauge unmeasured confounding (VanderWeele and Ding 2017)."
    return f"As sensitivity analyses, each reported estimate was refitted {done}." + e_values
