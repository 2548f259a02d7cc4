"""Whether each hazard ratio is constant over time, with early and late estimates where it is not."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from riskpipe.report.blocks import Paragraph, Row, Section, Table
from riskpipe.report.lookups import by_contrast, by_verdict
from riskpipe.report.time_words import TimeWords
from riskpipe.report.words import count, p_value, sentences
from riskpipe.results.saved import Results

PERIODS = ("early", "late")


def changing(results: Results) -> list[str]:
    """The findings and exposures whose hazards are not proportional."""
    tests = results.tables["proportional_hazards"]
    return tests.variable[tests.fails & (tests.verdict != "suggestive")].tolist()


def section(results: Results, words: TimeWords) -> Section | None:
    tests, periods = results.tables["proportional_hazards"], results.tables["periods"]
    if tests.empty:
        return None
    level, split = results.summary["method"]["significant"], words.moment(words.clock["split"])
    warnings = []
    if names := changing(results):
        warnings.append(
            f"Hazards are not proportional for {words.names(names, 6)}: the hazard ratio changes over time, "
            f"so the one given is an average. See the estimates up to and after {split}."
        )
    text = "No hazard ratio was shown to change over time. With few events, the test can miss a change."
    if tests.fails.any():
        text = (
            f"The hazard ratio changes over time for {words.names(tests.variable[tests.fails])}. In a large "
            "cohort a slight change is enough to fail the test, so judge it by the early and late estimates."
        )
    columns, notes = (
        ["Predictor", "p", "q"],
        [
            "p tests that the hazard ratios are constant, in the model of the estimate; q allows for "
            f"the number of tests, and fails at {level:g} or less."
        ],
    )
    if len(periods):
        columns += [f"HR up to {split}\n(95% CI)", f"HR after {split}\n(95% CI)"]
        events = periods.groupby("period").events.first()
        counted = f"The periods have {count(events['early'])} and {count(events['late'])} events."
        ordinary = "Estimates come from the same model, fitted in each period, and ignore selection."
        notes.append(sentences(ordinary, counted if events.notna().all() else ""))
    rows = by_verdict(tests, words.verdict, partial(_rows, periods=periods, words=words))
    rows = [Row(row.cells[: len(columns)], row.style) for row in rows]
    method = (
        "Proportional hazards were checked for each reported predictor by a score test for a trend in its "
        "coefficients with Kaplan–Meier-transformed time (Grambsch and Therneau 1994), with "
        "Benjamini–Hochberg correction."
    )
    if words.design.has_units:
        method = (
            "Proportional hazards were checked for each reported predictor by a design-based test for a "
            "trend in its coefficients over four periods with about equal numbers of events, with "
            "Benjamini–Hochberg correction."
        )
    if len(periods):
        method += (
            f" Where that failed, the model was refitted up to and after {split}, which about "
            "halves the events."
        )
    table = Table("Proportional hazards", "Tests of proportional hazards.", columns, rows, notes)
    return Section("Proportional hazards", [Paragraph(text), table], warnings=warnings, methods=[method])


def _rows(tests: pd.DataFrame, periods: pd.DataFrame, words: TimeWords) -> Iterator[Row]:
    for test in tests.itertuples():
        cells = [p_value(test.p_value), p_value(test.q_value)]
        contrasts = by_contrast(periods[periods.variable == test.variable], "period")
        if not contrasts:
            yield Row([words.name(test.variable), *cells, "", ""])
        for k, rows in enumerate(contrasts):
            estimates = [words.estimate(rows[period]) for period in PERIODS]
            yield Row([words.comparison(rows["early"]), *(["", ""] if k else cells), *estimates])
