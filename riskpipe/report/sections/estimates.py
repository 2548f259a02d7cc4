"""The estimates: of the findings, of the whole shortlist, and of the confounders."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from riskpipe.report.blocks import Block, Paragraph, Row, Section, Table
from riskpipe.report.lookups import by_verdict, estimates, further_terms, having
from riskpipe.report.words import Words, capital, fixed, listing, p_value, sentences
from riskpipe.results.saved import Results

IN_ONE_ROW = ("ranks", "hinge", "V", "U")  # forms whose contrast is between points, and not groups
SHAPES = {  # the last three are in the results of version 0.1
    "ranks": "A trend in ranks is a line in the normal scores.",
    "hinge": "A hinge is level on one side of its cut, and a line in the normal scores on the other.",
    "V": "A V or arch is a line in the distance of the normal score from its turning point.",
    "step": "The cut of a step is the sextile that fitted best, and need not be a threshold.",
    "high": "The cut is at about the highest fifth.",
    "low": "The cut is at about the lowest fifth.",
    "U": "A U or arch is a trend in the distance from the median; its row compares the 10th or 90th centile "
    "with the median.",
}


def section(results: Results, words: Words) -> Section:
    table, title = estimates(results), f"{capital(words.effect.name)}s"
    if table.empty:
        text = (
            "No predictor was supported or shortlisted, and none was prespecified, so none has an estimate."
        )
        return Section(title, [Paragraph(text)])
    rows = by_verdict(table, partial(_band, results, words), partial(_rows, words=words))
    caption = f"Crude and adjusted {words.effect.name}s for {words.outcome}."
    notes = [*_stand_ins(results, words), *_surprises(table, words), *_marks(table, words)]
    short, name = words.effect.short, words.effect.name
    terms = "CI, confidence interval." if short == name else f"{short}, {name}; CI, confidence interval."
    notes.append(sentences(terms, words.profile.table_key(table, words), words.design.estimates_note))
    pairs = [
        f"{words.name(name)} from {words.names(part.stand_in, 3)}"
        for name, part in results.tables["stand_ins"].groupby("variable", sort=False)
    ]
    headlines = [f"These data cannot tell {', nor '.join(pairs[:4])}."] if pairs else []
    return Section(title, [Table(title, caption, _columns(words), rows, notes)], headlines=headlines)


def appendix(results: Results, words: Words) -> Section | None:
    blocks: list[Block] = []
    shortlist, confounders = results.tables["consensus_model"], results.tables["confounders"]
    if len(shortlist) and "suggestive" not in words.profile.in_final_model:  # or it is the final model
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


def _band(results: Results, words: Words, verdict: str) -> str:
    forced, others = having(results, "adjusted for"), []
    if verdict != "prespecified":
        forced += having(results, "prespecified")
        others = words.profile.adjusted_for(results, verdict)
    named = listing([*map(words.name, forced), *others], 40) or "nothing else"
    return f"{words.verdict(verdict)}: adjusted for {named}{further_terms(results, words, verdict)}"


def _columns(words: Words) -> list[str]:
    short, profile = words.effect.short, words.profile
    return [
        "Predictor",
        words.counts_heading,
        f"Crude {short}\n(95% CI)",
        f"Adjusted {short}\n({profile.plain_interval} 95% CI)",
        *(["Design\neffect"] if words.design.has_units else []),
        *(["Allowing for selection\n(interval)"] if profile.corrects_estimates else []),
        *profile.test_headings,
    ]


def _rows(table: pd.DataFrame, words: Words) -> Iterator[Row]:
    """A slope takes one row. Levels take a heading, a row for the reference, and one each."""
    for _, term in table.groupby(["variable", "form"], sort=False):
        first = next(term.itertuples())
        tests = [p_value(first.p_value), p_value(first.q_value)]
        if pd.isna(first.level) or first.form in IN_ONE_ROW:
            label = words.comparison(first) + (" ‡" if first.form in SHAPES else "")
            yield Row([*_cells(label, first, words), *tests], "variable")
            continue
        blank = [""] * (len(_columns(words)) - 3)
        name = words.with_unit(first.variable) + (" ‡" if first.form in SHAPES else "")
        yield Row([name, *blank, "" if words.profile.tests_each_level else tests[0], tests[1]], "variable")
        reference = [words.level(first.variable, first.reference)]
        reference += [words.counts(first.reference_people, first.reference_events)]
        yield Row([*reference, *[f"{words.effect.null} (reference)"] * 2, *blank[3:], "", ""], "level")
        for row in term.itertuples():
            level = words.level(row.variable, row.level)
            p = p_value(row.level_p_value) if words.profile.tests_each_level else ""
            yield Row([*_cells(level, row, words), p, ""], "level")


def _cells(label: str, row: Any, words: Words) -> list[str]:
    cells = [
        label + (" †" if row.sparse else ""),
        words.counts(row.people, row.events),
        words.estimate(row, "crude_"),
        words.estimate(row, "uncorrected_", "plain_"),
    ]
    if words.design.has_units:
        cells.append(fixed(row.design_effect))
    if words.profile.corrects_estimates:
        cells.append("not needed" if row.verdict == "prespecified" else words.estimate(row))
    return cells


def _stand_ins(results: Results, words: Words) -> list[str]:
    return [
        f"Stand-ins for {words.name(name)}: {words.names(part.stand_in)}. "
        f"{'It is' if len(part) == 1 else 'Each is'} closely related and fits about as well in its place, "
        "so these data cannot tell them apart."
        for name, part in results.tables["stand_ins"].groupby("variable", sort=False)
    ]


def _surprises(table: pd.DataFrame, words: Words) -> list[str]:
    """What a careful reader would stumble on."""
    null, notes = words.effect.null, []
    table = table.dropna(subset=[words.effect.column, "crude_ci_low"])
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
    if len(names) and not words.profile.tests_each_level:
        notes.append(
            f"The verdict on {words.names(names)} rests on all levels together, so the interval of a single "
            "level need not agree with it."
        )
    return notes


def _marks(table: pd.DataFrame, words: Words) -> list[str]:
    notes, forms = [], set(table.form)
    if table["sparse"].eq(True).any():
        notes.append(
            f"† Sparse data: fewer than five {words.those_counted} at this level or at the reference."
        )
    if any(words.contrast(row) == "per level" for row in table.itertuples()):
        notes.append("Per level: for each step through a predictor's levels, in the order of Table 1.")
    if shapes := [meaning for form, meaning in SHAPES.items() if form in forms]:
        notes.append(
            " ".join(
                ["‡ A straight line fitted less well; the dose–response curve shows the shape.", *shapes]
            )
        )
    if table[words.effect.column].isna().any():
        cause = words.profile.why_one_fails
        hidden = "Not shown: it would reveal a small count, or it is not estimable because of"
        notes.append(f"{hidden if words.hides_counts else 'Not estimable:'} {cause}.")
    return notes
