"""Whether each reported estimate depends on a choice of analysis."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from riskpipe.report.blocks import Paragraph, Row, Section, Table
from riskpipe.report.lookups import REPORTED, by_contrast, by_verdict, having
from riskpipe.report.words import Words, capital, count, listing, number, percent
from riskpipe.results.saved import Results

MAIN, IMPUTED, LAGGED = "main", "multiple imputation", "without early follow-up"
MEANINGS = {
    "complete cases": "only people with every variable of the model recorded",
    "multiple imputation": "chained equations that include the outcome, pooled by Rubin's rules",
    "without gappy predictors": "without the predictors that are missing in over {share} of people",
    LAGGED: "without each person's first {lag}, when an illness not yet diagnosed could have changed the "
    "predictor (reverse causation)",
    "whole shortlist": "adjusted for every shortlisted predictor too, except its block mates and stand-ins",
    "without most influential case": "without the one person whose removal weakens it most",
}
PHRASES = {
    "complete cases": "among complete cases",
    "multiple imputation": "after multiple imputation",
    "without gappy predictors": "without the predictors missing in over {share} of people",
    LAGGED: "without the first {lag} of each person's follow-up",
    "whole shortlist": "with adjustment for the whole shortlist",
    "without most influential case": "without the most influential person",
}


def section(results: Results, words: Words) -> Section | None:
    table = results.tables["sensitivity"]
    if table.empty:
        return None
    analyses = _analyses(table, results, words)
    share = percent(results.summary["method"]["much_missing"])
    phrases = {name: phrase.format(share=share, lag=words.lag) for name, phrase in PHRASES.items()}
    rows = by_verdict(table, words.verdict, partial(_rows, analyses=analyses, words=words))
    columns = ["Predictor", *map(capital, analyses), "E‑value\n(limit)"]
    caption = f"Each {words.effect.name} under other analyses, with ordinary 95% intervals."
    claimed = table[table.verdict != "suggestive"]
    failures = claimed[claimed.holds.eq(False).fillna(False) & (claimed.analysis != MAIN)]
    warnings = [
        f"{words.name(name)} does not survive every sensitivity analysis. It fails "
        f"{listing(phrases.get(each, each) for each in part.analysis.unique())}."
        for name, part in failures.groupby("variable", sort=False)
    ]
    if len(warnings) > 3:
        warnings = [f"These do not survive every sensitivity analysis: {words.names(failures.variable)}."]
    held = words.profile.all_findings_hold
    headlines = [held] if held and not warnings and (claimed.verdict == "supported").any() else []
    notes = _notes(table, analyses, results.summary["method"], words)
    text = (
        " ".join(warnings or headlines) or "These show how far each estimate depends on a choice of analysis."
    )
    return Section(
        "Sensitivity",
        [Paragraph(text), Table("Sensitivity", caption, columns, rows, notes)],
        headlines=headlines,
        warnings=warnings,
        methods=[_method(analyses, phrases, results)] if len(analyses) > 1 else [],
    )


def _analyses(table: pd.DataFrame, results: Results, words: Words) -> list[str]:
    """Those that could be done. With nothing to impute, no imputation was."""
    done = table.analysis[(table.analysis == MAIN) | table[words.effect.column].notna() | table.holds.notna()]
    modelled = having(results, "adjusted for", *REPORTED)
    gappy = results.tables["missingness"].variable.isin(modelled).any()
    gappy &= _imputations(results) >= 2
    return [name for name in table.analysis.unique() if name in set(done) and (gappy or name != IMPUTED)]


def _rows(table: pd.DataFrame, analyses: list[str], words: Words) -> Iterator[Row]:
    for by_analysis in by_contrast(table, "analysis"):
        main = by_analysis[MAIN]
        cells = [_cell(by_analysis[name], words) if name in by_analysis else "not done" for name in analyses]
        cells.append(
            f"{number(main.e_value, 2)}\n({number(main.e_value_ci, 2)})" if pd.notna(main.e_value) else ""
        )
        yield Row([words.comparison(main), *cells])


def _cell(row: Any, words: Words) -> str:
    if pd.isna(getattr(row, words.effect.column)):
        return "not shown" if words.hides_counts else "no estimate"
    fails = "* " if pd.notna(row.holds) and not row.holds else ""
    return fails + words.estimate(row).replace(" (", "\n(")


def _notes(table: pd.DataFrame, analyses: list[str], method: dict[str, Any], words: Words) -> list[str]:
    share, level = percent(method["much_missing"]), method["significant"]
    fewer = "complete cases, who are fewer"
    fewer += ", and without early follow-up" if LAGGED in analyses else ""
    notes = [
        f"* The association does not hold: it changes direction, or its p-value is {level:g} or more (among "
        f"{fewer}, the estimate must also have halved). These estimates are not "
        "corrected for selection.",
        " ".join(
            f"{capital(name)}: {MEANINGS[name].format(share=share, lag=words.lag)}."
            for name in analyses
            if name in MEANINGS
        ),
    ]
    if len(people := table.people[table.analysis == "complete cases"].dropna()):
        sizes = " to ".join(dict.fromkeys(map(count, (people.min(), people.max()))))
        notes[-1] += f" The complete cases number {sizes}."
    if len(events := table.events[table.analysis == LAGGED].dropna()):
        notes[-1] += f" Without early follow-up, {count(events.iloc[0])} events are left."
    for (analysis, note), part in table.dropna(subset="note").groupby(["analysis", "note"], sort=False):
        affects_all = part.variable.nunique() == table.variable.nunique()
        whom = "" if affects_all else f", for {words.names(part.variable, 6)}"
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


def _method(analyses: list[str], phrases: dict[str, str], results: Results) -> str:
    imputed = (
        f" ({_imputations(results)} sets by chained equations that included the outcome, pooled by Rubin's "
        "rules; White et al. 2011)"
    )
    done = listing(
        phrases[name] + (imputed if name == IMPUTED else "") for name in analyses if name in phrases
    )
    e_values = " E-values gauge unmeasured confounding (VanderWeele and Ding 2017)."
    return f"As sensitivity analyses, each reported estimate was refitted {done}." + e_values
