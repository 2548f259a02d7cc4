"""Missing values: how many, in what pattern, and whether having one goes with the outcome."""

from functools import partial
from typing import Any

import numpy as np

from riskpipe.report.blocks import Block, Figure, Folded, Paragraph, Row, Section, Table
from riskpipe.report.drawing import BLUE, FAINT, MUTED, row_chart
from riskpipe.report.lookups import REPORTED, having
from riskpipe.report.words import Words, capital, count, count_and_share, p_value, percent, plural, sentences
from riskpipe.results.saved import Results

MOST_ROWS = 300


def section(results: Results, words: Words) -> Section:
    table, summary = results.tables["missingness"], results.summary
    if table.empty:
        return Section("Missing values", [Paragraph("No predictor that was analysed has a missing value.")])
    much = summary["method"]["much_missing"]
    linked, gappy = table[table.q_value <= summary["fdr"]], table[table.people > much * summary["people"]]
    text = f"{plural(len(table), 'predictor has', 'predictors have')} missing values. "
    text += f"Over {percent(much)} are missing for {words.names(gappy.variable)}. " if len(gappy) else ""
    text += "Nobody was left out for a missing predictor. "
    if len(linked):
        text += (
            f"Being missing goes with the outcome (q ≤ {summary['fdr']:g}) for "
            f"{words.names(linked.variable)}. That usually reflects who gets measured."
        )
        text = sentences(text, words.profile.missing_is_no_finding)
    elif table.q_value.notna().all():
        text += f"For none does being missing clearly go with the outcome (q ≤ {summary['fdr']:g})."
    blocks: list[Block] = [Paragraph(text), *_patterns(results, words)]
    listed = table.sort_values("q_value", kind="stable").head(MOST_ROWS).sort_index()
    if len(linked):
        caption = "Predictors whose missing values go with the outcome."
        blocks.append(_table("Missing and outcome", caption, linked.head(MOST_ROWS), results, words))
    every = _table("Missing values", "Missing values by predictor.", listed, results, words)
    blocks.append(Folded("Missing values, predictor by predictor", [every]))
    warnings = _warnings(set(linked.variable), set(gappy.variable), results, words)
    return Section("Missing values", blocks, warnings=warnings)


def _warnings(linked: set[str], gappy: set[str], results: Results, words: Words) -> list[str]:
    claimed, warnings = having(results, *REPORTED[:2]), []
    if names := [name for name in claimed if name in gappy]:
        much = percent(results.summary["method"]["much_missing"])
        warnings.append(f"Missing in over {much} of people: {words.names(names, 6)}.")
    if names := [name for name in claimed if name in linked]:
        warnings.append(
            f"For {words.names(names, 6)}, being missing goes with the outcome, so the people who were "
            "measured may not stand for the rest."
        )
    return warnings


def _table(name: str, caption: str, table: Any, results: Results, words: Words) -> Table:
    groups = {"Missing": (table.people, results.summary["people"])}
    groups |= {capital(who): (counts, words.classes[who]) for who, counts in words.groups(table).items()}
    shares = [[count_and_share(n, total) for n in counts] for counts, total in groups.values()]
    cells = [
        map(words.name, table.variable),
        *shares,
        map(p_value, table.p_value),
        map(p_value, table.q_value),
    ]
    rows, columns = list(map(Row, zip(*cells, strict=True))), ["Predictor", *groups, "p", "q"]
    test = words.wording.two_group_test
    note = f"p is from {test} of being missing against the outcome; q allows for all predictors with gaps."
    unweighted = "Counts and percentages are unweighted." if words.design.weighted else ""
    return Table(name, caption, columns, rows, [sentences(note, unweighted)])


def _patterns(results: Results, words: Words) -> list[Block]:
    table, people = results.tables.get("missing_patterns"), results.summary["people"]
    if table is None or table.empty:
        return []
    variables, sizes = table.variable.unique(), table.groupby("pattern").people.first().tolist()
    shares = results.tables["missingness"].set_index("variable").people / people
    labels = [f"{words.name(name)} ({percent(shares[name])})" for name in variables]
    grid = table.missing.to_numpy(bool).reshape(len(sizes), -1).T
    caption = (
        f"Commonest patterns of missing values among the {plural(len(variables), 'predictor')} with most "
        "gaps. Each column is a pattern, in which dark cells are missing. Percentages are of all people. "
        f"These patterns cover {percent(sum(sizes) / people)} of people."
    )
    return [Figure("missing", caption, partial(_draw_patterns, labels, grid, sizes))]


def _draw_patterns(labels: list[str], grid: np.ndarray, sizes: list[int]) -> Any:
    from matplotlib.colors import ListedColormap

    axes = row_chart(labels, "People with this pattern")
    x, y = np.arange(len(sizes)), np.arange(len(labels))
    axes.grid(False)
    edges = [np.append(each, len(each)) - 0.5 for each in (x, y)]
    axes.pcolormesh(*edges, grid, cmap=ListedColormap([FAINT, BLUE]), vmin=0, vmax=1, ec="white", lw=1.5)
    axes.set_xticks(x, map(count, sizes), color=MUTED, size=7 if max(sizes) > 9999 else None)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes.figure
