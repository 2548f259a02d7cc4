"""The odds ratios, or differences: of the findings, of the whole shortlist, and of the confounders."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from riskpipe.report.blocks import Block, Paragraph, Row, Section, Table
from riskpipe.report.verdicts import REPORTED, estimates, further_terms, having, interval_levels
from riskpipe.report.words import HIDDEN, Words, capital, count, listing, p_value
from riskpipe.results import Results

SHAPES = ("high", "low", "U")


def section(results: Results, words: Words) -> Section:
    table, title = estimates(results), f"{capital(words.effect_name)}s"
    if table.empty:
        text = (
            "No predictor was supported or shortlisted, and none was prespecified, so none has an estimate."
        )
        return Section(title, [Paragraph(text)])
    rows: list[Row] = []
    for verdict, meaning in _bands(results, words).items():
        if len(part := table[table.verdict == verdict]):
            rows += [Row([meaning], "band"), *_rows(part, words)]
    caption = f"Crude and adjusted {words.effect_name}s for {words.outcome}."
    notes = [*_stand_ins(results, words), *_surprises(table, words), *_marks(table, words)]
    notes += _explanation(table, words)
    pairs = [
        f"{words.name(name)} from {words.names(part.stand_in, 3)}"
        for name, part in results.tables["stand_ins"].groupby("variable", sort=False)
    ]
    headlines = [f"These data cannot tell {', nor '.join(pairs[:4])}."] * bool(pairs)
    return Section(title, [Table(title, caption, _columns(words), rows, notes)], headlines)


def appendix(results: Results, words: Words) -> Section | None:
    blocks: list[Block] = []
    shortlist, confounders = results.tables["consensus_model"], results.tables["confounders"]
    if len(shortlist) and not words.published:
        caption = "The consensus model: the whole shortlist in one model, with any adjustment variables."
        notes = [
            *_marks(shortlist, words),
            "Columns are as in the main table. Being listed is not a finding.",
            *_also_held(shortlist),
        ]
        rows = [Row(row.cells[:-1], row.style) for row in _rows(shortlist, words)]
        blocks.append(Table("Consensus model", caption, _columns(words)[:-1], rows, notes))
    if len(confounders):
        caption = "Coefficients of the adjustment variables in the final model. They are not findings."
        rows = [Row(row.cells[:4], row.style) for row in _rows(confounders, words)]
        note = "The model was not built to estimate these effects, and may adjust away part of them."
        notes = [*_marks(confounders, words), note, *_also_held(confounders)]
        blocks.append(Table("Confounders", caption, _columns(words)[:4], rows, notes))
    return Section("Further models", blocks) if blocks else None


def _also_held(table: pd.DataFrame) -> list[str]:
    terms = [term for row in table.get("further_terms", pd.Series()).dropna() for term in row.split("; ")]
    return [f"The model also holds {'; '.join(dict.fromkeys(terms))}."] if terms else []


def _bands(results: Results, words: Words) -> dict[str, str]:
    confounders, forced = having(results, "adjusted for"), having(results, "adjusted for", "prespecified")
    supported = having(results, "supported")

    def adjusted(variables: list[str], *others: str) -> str:
        named = listing([*map(words.name, variables), *others], 40)
        return f"adjusted for {named}" if named else "adjusted for nothing else"

    if words.published:
        others = {verdict: adjusted(forced, "every other predictor in the model") for verdict in REPORTED}
    else:
        others = {
            "supported": adjusted(forced, *["each other"] * (len(supported) > 1)),
            "suggestive": adjusted(forced, *["the supported predictors"] * bool(supported)),
        }
    others["prespecified"] = adjusted(confounders)
    return {
        verdict: f"{capital(words.verdict(verdict))}: {others[verdict]}"
        + further_terms(results, words, verdict)
        for verdict in REPORTED
    }


def _columns(words: Words) -> list[str]:
    counts = "Cases / controls" if words.case_control else "Events / people"
    short = "OR" if words.binary else "difference"
    first = ["Predictor", counts if words.binary else "People", f"Crude {short}\n(95% CI)"]
    if words.published:
        return [*first, f"Adjusted {short}\n(Wald 95% CI)", "Wald p", "Default's q"]
    return [*first, f"Adjusted {short}\n(ordinary 95% CI)", "Allowing for selection\n(interval)", "p", "q"]


def _rows(table: pd.DataFrame, words: Words) -> Iterator[Row]:
    """A slope takes one row. Levels take a heading, a row for the reference, and one each."""
    for _, term in table.groupby(["variable", "form"], sort=False):
        first = next(term.itertuples())
        name, tests = words.name(first.variable), [p_value(first.p_value), p_value(first.q_value)]
        if pd.isna(first.level) or first.form == "U":
            label = f"{name}, {words.contrast(first)}{' ‡' * (first.form == 'U')}"
            yield Row([*_cells(label, first, words), *tests], "variable")
            continue
        blank = [""] * (len(_columns(words)) - 3)
        name = words.with_unit(first.variable) + " ‡" * (first.form in SHAPES)
        yield Row([name, *blank, "" if words.published else tests[0], tests[1]], "variable")
        reference = [words.level(first.variable, first.reference)]
        reference += [_counts(first.reference_people, first.reference_events, words)]
        yield Row([*reference, *[f"{int(words.binary)} (reference)"] * 2, *blank[3:], "", ""], "level")
        for row in term.itertuples():
            level = words.level(row.variable, row.level)
            yield Row([*_cells(level, row, words), p_value(row.level_p_value) * words.published, ""], "level")


def _cells(label: str, row: Any, words: Words) -> list[str]:
    cells = [
        label + " †" * bool(row.sparse),
        _counts(row.people, row.events, words),
        words.with_interval(getattr(row, f"crude_{words.effect}"), row.crude_ci_low, row.crude_ci_high),
        words.with_interval(getattr(row, f"uncorrected_{words.effect}"), row.plain_ci_low, row.plain_ci_high),
    ]
    corrected = words.with_interval(getattr(row, words.effect), row.ci_low, row.ci_high)
    return (
        cells if words.published else [*cells, "not needed" if row.verdict == "prespecified" else corrected]
    )


def _counts(people: Any, events: Any, words: Words) -> str:
    if not words.binary or pd.isna(people):
        return count(people)
    if words.case_control:
        return HIDDEN if pd.isna(events) else f"{count(events)} / {count(people - events)}"
    return f"{count(events)} / {count(people)}"


def _stand_ins(results: Results, words: Words) -> list[str]:
    return [
        f"Stand-ins for {words.name(name)}: {words.names(part.stand_in)}. "
        f"{'It is' if len(part) == 1 else 'Each is'} closely related and fits about as well in its place, "
        "so these data cannot tell them apart."
        for name, part in results.tables["stand_ins"].groupby("variable", sort=False)
    ]


def _surprises(table: pd.DataFrame, words: Words) -> list[str]:
    """What a careful reader would stumble on."""
    null, notes = int(words.binary), []
    table = table.dropna(subset=[words.effect, "crude_ci_low"])
    found = table.assign(
        adjusted=(table.ci_low > null) | (table.ci_high < null),
        crude=(table.crude_ci_low > null) | (table.crude_ci_high < null),
        supported=table.verdict == "supported",
        suggestive=table.verdict == "suggestive",
    )
    found = found.groupby("variable", sort=False)[["adjusted", "crude", "supported", "suggestive"]].any()
    if len(names := found.index[found.supported & found.adjusted & ~found.crude]):
        notes.append(
            f"Seen only after adjustment, and so dependent on the other predictors: {words.names(names)}."
        )
    names = found.index[(found.supported & ~found.adjusted) | (found.suggestive & found.adjusted)]
    if len(names) and not words.published:
        notes.append(
            f"The verdict on {words.names(names)} rests on all levels together, so the interval of a single "
            "level need not agree with it."
        )
    return notes


def _marks(table: pd.DataFrame, words: Words) -> list[str]:
    notes, forms = [], set(table.form)
    if table["sparse"].eq(True).any():
        who = f"cases or {words.non_cases}" if words.binary else "people"
        notes.append(f"† Sparse data: fewer than five {who} at this level or at the reference.")
    if any(words.contrast(row) == "per level" for row in table.itertuples()):
        notes.append("Per level: for each step through a predictor's levels, in the order of Table 1.")
    if forms & set(SHAPES):
        notes.append(
            "‡ This shape fitted better than a straight line."
            + " The cut is at about the highest or lowest fifth." * bool(forms & {"high", "low"})
            + " A U or arch is a trend in the distance from the median; its row compares the 10th or 90th "
            "centile with the median." * ("U" in forms)
        )
    if table[words.effect].isna().any():
        cause = (
            "separation, or a fit that did not converge"
            if words.published
            else "too few people, or other terms that determine it"
        )
        hidden = "Not shown: it would reveal a small count, or it is not estimable because of"
        notes.append(f"{hidden if words.min_count > 1 else 'Not estimable:'} {cause}.")
    return notes


def _explanation(table: pd.DataFrame, words: Words) -> list[str]:
    terms = "OR, odds ratio; " * words.binary + "CI, confidence interval. "
    counted = "Counts are of people in whom the predictor was recorded; the models keep everyone."
    if words.published:
        return [
            f"{terms}Wald p-values and intervals ignore the search that chose these predictors. The "
            "default's q-value pays for it: it is the lowest false discovery rate at which the default "
            f"analysis would support the predictor.{' Crude odds ratios are Firth estimates.' * words.binary}"
        ]
    if not (levels := interval_levels(table)):
        return [terms + counted]
    return [
        f"{terms}The ordinary estimate, its interval and p treat a predictor as if it had been chosen "
        "beforehand, so they flatter a selected one. Allowing for selection, the estimate is corrected for "
        f"the winner's curse and the interval has a level of {levels}. Each p tests all of a predictor's "
        f"levels together; q is the false discovery rate that it reaches among all the candidates. {counted}"
    ]
