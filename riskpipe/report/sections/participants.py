"""Who was studied: the flow of people, and Table 1."""

import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from riskpipe.report.blocks import Block, Figure, Folded, Paragraph, Row, Section, Table
from riskpipe.report.drawing import GREY, MUTED, WASH, WIDTH, canvas
from riskpipe.report.lookups import having
from riskpipe.report.words import (
    HIDDEN,
    NONE,
    Words,
    capital,
    count,
    count_and_share,
    fixed,
    number,
    percent,
    plural,
    sentences,
)
from riskpipe.results.saved import Results

FEWEST_SHOWN, MOST_SHOWN = 6, 25
MOST_FOLDED = 300  # variables
PREFIXES = ("", "case_", "non_case_")


def section(results: Results, words: Words) -> Section:
    blocks: list[Block] = [_flow(results, words)]
    if design := words.design.overview():
        blocks.append(Paragraph(sentences(*design, words.design.details())))
    if "characteristics" in results.tables:
        ranked = results.tables["factors"].dropna(subset="q_value").variable.tolist()
        shown = having(results, "adjusted for", "prespecified", "supported", "suggestive")[:MOST_SHOWN]
        shown += [name for name in ranked if name not in shown][: max(FEWEST_SHOWN - len(shown), 0)]
        rest = sorted([name for name in ranked if name not in shown][:MOST_FOLDED], key=words.name)
        added = words.table_one()
        caption = f"Characteristics of the people analysed{added.caption}."
        blocks.append(_table("Characteristics", caption, [*added.first_rows, *shown], results, words))
        if rest:
            which = (
                "The other candidates" if len(rest) < MOST_FOLDED else f"The next {MOST_FOLDED} candidates"
            )
            table = _table("Other characteristics", f"{which}' characteristics.", rest, results, words)
            blocks.append(Folded(f"{which}, in the same table", [table]))
    return Section("People", blocks)


def _table(name: str, caption: str, variables: list[str], results: Results, words: Words) -> Table:
    table = results.tables["characteristics"]
    people = results.summary["people"]
    records: dict[str, list[Any]] = {}
    for record in table[table.variable.isin(variables)].itertuples():
        records.setdefault(record.variable, []).append(record)
    outcome = results.summary["outcome"]
    unit = f" ({outcome['unit']})" if outcome["unit"] else ""
    titles = {outcome["name"]: f"Outcome: {words.outcome}{unit}"}
    added = words.table_one()
    columns = ["Characteristic", f"All (n = {count(people)})", *added.columns]
    note = sentences(
        "Median (quartiles), or number (percentage of those recorded).",
        words.design.table_one_note,
        added.note,
    )
    rows = [
        Row([*row.cells, *[""] * len(columns)][: len(columns)], row.style)
        for each in variables
        if each in records
        for row in _rows(titles.get(each) or words.with_unit(each), records[each], words)
    ]
    return Table(name, caption, columns, rows, [note])


def _rows(title: str, records: list[Any], words: Words) -> Iterator[Row]:
    def groups(record: Any) -> list[Any]:
        return [record.people, record.events, record.people - record.events]

    totals = [sum(each) for each in zip(*(groups(r) for r in records if r.row == "level"), strict=True)]
    if records[0].row != "values":
        yield Row([title], "variable")
    for record in records:
        difference = fixed(record.standardised_difference)
        if record.row == "values":
            yield Row([title, *_medians(record), difference], "variable")
        elif record.row == "level":
            shares = [count_and_share(n, total) for n, total in zip(groups(record), totals, strict=True)]
            shares = _weighted(groups(record), record) if words.design.weighted else shares
            yield Row([words.level(record.variable, record.level), *shares, difference], "level")
        else:
            yield Row(["Missing", *map(count, groups(record))], "level")


def _weighted(counts: list[Any], record: Any) -> list[str]:
    """A percentage that was hidden is left out, and never replaced by the sample's own."""
    shares = [getattr(record, f"{prefix}share", None) for prefix in PREFIXES]
    return [
        count(n) if pd.isna(n) or pd.isna(share) else f"{count(n)} ({percent(share, 1)})"
        for n, share in zip(counts, shares, strict=True)
    ]


def _medians(record: Any) -> list[str]:
    """Or the mean and standard deviation, of a group that is too small for quartiles."""
    groups = [[getattr(record, g + name) for name in ("median", "q1", "q3")] for g in PREFIXES]
    values = [value for group in groups for value in group if pd.notna(value)]
    places = next((d for d in range(15) if np.allclose(np.round(values, d), values, 1e-12, 0)), 15)
    dash = " to " if min(values, default=0) < 0 else "–"
    cells = []
    for prefix, (middle, low, high) in zip(PREFIXES, groups, strict=True):
        mean, sd = getattr(record, f"{prefix}mean"), getattr(record, f"{prefix}sd")
        if pd.notna(middle):
            cells.append(f"{fixed(middle, places)} ({fixed(low, places)}{dash}{fixed(high, places)})")
        else:
            cells.append(NONE if pd.isna(mean) else f"mean {number(mean)} (SD {number(sd, 2)})")
    return cells


def _flow(results: Results, words: Words) -> Figure:
    summary, (first, *steps) = results.summary, results.tables["flow"].itertuples()
    left_out = [f"{step.step}: {count(step.excluded + getattr(step, 'unmatched', 0))}" for step in steps]
    people = [[f"{count(first.remaining)} rows in the file"], ["Left out", *(left_out or ["Nobody"])]]
    people.append([f"{count(summary['people'])} {words.design.rows} analysed", *words.flow_lines()])
    if pd.isna(first.remaining):
        people[0] = [f"Rows in the file: {HIDDEN}"]
    columns = [people]
    if "run" in summary["commands"]:
        verdicts = results.tables["factors"].verdict.value_counts()
        apart = [
            f"{capital(v)}: {verdicts[v]:,}"
            for v in ("adjusted for", "prespecified", "dropped")
            if v in verdicts
        ]
        outcome = ", ".join(f"{verdicts.get(v, 0):,} {name}" for v, name in words.tallied.items())
        start, end = plural(verdicts.sum(), "predictor"), plural(summary["candidates"], "candidate")
        columns.append([[f"{start} read"], ["Not candidates", *(apart or ["None"])], [end, outcome]])
    return Figure("flow", "Flow of people and predictors through the analysis.", partial(_draw_flow, columns))


def _draw_flow(columns: list[list[list[str]]]) -> Any:
    """Each column is a first box, a box that branches off, and a last box."""
    from matplotlib.patches import Rectangle

    line, gap = 0.17, 0.16
    wrapped = [
        [
            [part for text in box for part in textwrap.wrap(text, 33, max_lines=4, placeholder="…")]
            for box in column
        ]
        for column in columns
    ]
    heights = [max(len(column[k]) for column in wrapped) * line + 0.14 for k in range(3)]
    tops = [0.02 + sum(heights[:k]) + k * gap for k in range(3)]
    figure = canvas(height := tops[2] + heights[2] + 0.02, layout=None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
    axes.axis("off")
    for c, column in enumerate(wrapped):
        x = 0.02 + c * WIDTH / 2
        for k, box in enumerate(column):
            left = x + 0.85 * (k == 1)
            axes.add_patch(
                Rectangle((left, tops[k]), 2.5, heights[k], fc="white" if k == 1 else WASH, ec=GREY, lw=0.7)
            )
            for n, text in enumerate(box):
                axes.text(left + 0.1, tops[k] + 0.195 + n * line, text, weight="normal" if n else "bold")
        stem, branch = x + 0.4, tops[1] + heights[1] / 2
        axes.plot(
            [stem, stem, stem, x + 0.8],
            [tops[0] + heights[0], tops[2] - 0.04, branch, branch],
            c=MUTED,
            lw=0.8,
        )
        axes.plot(stem, tops[2] - 0.04, "v", x + 0.81, branch, ">", c=MUTED, ms=4)
    return figure
