"""The findings of each subgroup, side by side, and whether they differ."""

from functools import partial
from typing import Any

import pandas as pd

from riskpipe.report.blocks import Block, Figure, Folded, Paragraph, Row, Section, Table
from riskpipe.report.drawing import BLUE, INK
from riskpipe.report.forest_plot import Line, forest
from riskpipe.report.lookups import by_contrast
from riskpipe.report.measures import MEASURES
from riskpipe.report.words import NONE, Words, capital, count, listing, p_value, percent, plural
from riskpipe.results.saved import Results

Contrast = tuple[str, Any, dict[str, Any]]  # its label, its test of difference, and its row in each group

EVERYONE = "everyone"
GROUPS_IN_A_TABLE = 6
MOST_LINES = 48
TOP = 5


def section(results: Results, words: Words) -> Section:
    tables, fdr = results.tables, results.summary["fdr"]
    groups = tables["subgroups"]
    left_out = [f"{row.subgroup} ({row.note})" for row in groups[~groups.analysed].itertuples()]
    warnings = [f"Too small to analyse apart: {listing(left_out, 4)}."] if left_out else []
    overview = _overview(tables, words)
    if not groups.analysed.any():
        return Section("Subgroups", [Paragraph(warnings[0]), overview], warnings=warnings)
    analysed = groups.subgroup[groups.analysed].tolist()
    tests = tables["subgroup_differences"].set_index("variable")
    headlines = _headlines(tables, len(analysed), words)
    blocks: list[Block] = [Paragraph(" ".join(headlines + warnings)), overview]
    if len(comparison := tables["subgroup_comparison"]):
        contrasts = _contrasts(comparison, tests, words)
        for start in range(0, len(analysed), GROUPS_IN_A_TABLE):
            part = f" ({start // GROUPS_IN_A_TABLE + 1})" if len(analysed) > GROUPS_IN_A_TABLE else ""
            blocks.append(_side_by_side(contrasts, analysed[start : start + GROUPS_IN_A_TABLE], part, words))
        drawn = contrasts[: max(MOST_LINES // (len(analysed) + 2), 1)]
        blocks.append(_figure(drawn, len(contrasts), words))
    checks = tables["subgroup_sensitivity"].query("verdict == 'supported'")
    failures = checks[checks.holds.eq(False).fillna(False)]
    blocks += _own_findings(tables, failures, words)
    if fragile := dict.fromkeys(f"{words.name(f.variable)} in {f.subgroup}" for f in failures.itertuples()):
        warnings.append(f"These subgroup findings fail a sensitivity analysis: {listing(fragile, 4)}.")
    method = (
        f"{words.profile.subgroup_analysis} was repeated in {plural(len(analysed), 'subgroup')} "
        f"defined by {words.names(results.summary['settings']['subgroups'])}, each with an equal part of the "
        f"{percent(fdr)} false discovery rate, which so bounds that of all their findings together. "
    )
    if len(analysed) > 1:
        method += (
            "Every candidate was tested for a difference between the subgroups' estimates by Cochran's Q "
            "(Cochran 1954), with Benjamini–Hochberg correction over all candidates."
        )
    return Section("Subgroups", blocks, headlines=headlines, warnings=warnings, methods=[method])


def _headlines(tables: dict[str, pd.DataFrame], groups: int, words: Words) -> list[str]:
    own = tables["subgroup_factors"].query("verdict == 'supported'").variable
    new = own[~own.isin(tables["factors"].query("verdict == 'supported'").variable)]
    tests = tables["subgroup_differences"]
    lines = [f"Supported only within a subgroup: {words.names(new)}."] if len(new) else []
    if tests.differs.any():
        names = words.names(tests.variable[tests.differs])
        return [*lines, f"The association differs between the {groups} subgroups for {names}."]
    if groups > 1:
        return [*lines, f"No association was shown to differ between the {groups} subgroups."]
    return lines or ["Only one subgroup could be analysed, so none can be compared."]


def _overview(tables: dict[str, pd.DataFrame], words: Words) -> Table:
    groups, score = tables["subgroups"], words.wording.headline_measure
    counts = {"people": groups.people} | words.groups(groups)
    numbers = {capital(who): counts[who].map(count) for who in ("people", words.counted)}
    if len(held_out := tables.get("subgroup_performance", pd.DataFrame())):
        scores = held_out[held_out.model == "final"].set_index("subgroup")[score]
        numbers[f"Held-out {MEASURES[score].name}"] = groups.subgroup.map(scores).map(MEASURES[score].show)
    rows = []
    for group, *counted in zip(groups.itertuples(), *numbers.values(), strict=True):
        cells = [f"Not analysed: {group.note}", NONE]
        if group.analysed:
            factors = tables["subgroup_factors"][tables["subgroup_factors"].subgroup == group.subgroup]
            best = factors.dropna(subset="borda_rank").sort_values("borda_rank").variable[:TOP]
            supported = words.names(factors.variable[factors.verdict == "supported"]) or "Nothing"
            cells = [supported, "; ".join(map(words.name, best))]
        rows.append(Row([group.subgroup, *cells, *counted]))
    columns = ["Subgroup", "Supported", "Best ranked", *numbers]
    note = (
        "A rank is no finding. Being supported in one subgroup and not in another is no test of a difference."
    )
    caption = "The subgroups, and what the analysis of each found."
    return Table("Subgroups", caption, columns, rows, [note], text_columns=(0, 1, 2))


def _contrasts(comparison: pd.DataFrame, tests: pd.DataFrame, words: Words) -> list[Contrast]:
    """Those that differ most come first."""
    ordered = comparison.sort_values("variable", key=lambda names: names.map(tests.p_value), kind="stable")
    return [
        (words.comparison(rows[EVERYONE]), tests.loc[rows[EVERYONE].variable], rows)
        for rows in by_contrast(ordered, "subgroup")
    ]


def _side_by_side(contrasts: list[Contrast], groups: list[str], part: str, words: Words) -> Table:
    def cell(row: Any) -> str:
        return ("● " if row.verdict == "supported" else "") + words.estimate(row).replace(" (", "\n(")

    rows = []
    for label, test, by_group in contrasts:
        tests = [
            f"{name} {p_value(test[f'{name}_value'])}" for name in "pq" if pd.notna(test[f"{name}_value"])
        ]
        rows.append(Row([label + (f". Test of difference: {', '.join(tests)}" if tests else "")], "band"))
        rows.append(Row([cell(by_group[name]) for name in groups]))
    note = (
        "● Supported in that subgroup. Each estimate is adjusted for the adjustment variables and, unless it "
        "was prespecified, for what is supported in that subgroup or in everyone. It is not corrected for "
        "selection. p tests whether the subgroups differ; q allows for having tested every candidate, and a "
        "prespecified exposure needs none."
    )
    caption = f"{capital(words.effect.name)}s in each subgroup, with ordinary 95% intervals{part}."
    return Table(f"Subgroups compared{part}", caption, groups, rows, [note], text_columns=())


def _figure(contrasts: list[Contrast], among: int, words: Words) -> Figure:
    lines = []
    for label, test, by_group in contrasts:
        lines.append(Line(label + (" (differs)" if test.differs else "")))
        for name, row in by_group.items():
            colour, hollow = INK if name == EVERYONE else BLUE, row.verdict == "not supported"
            lines.append(Line(name, words.numbers(row), words.estimate(row), colour=colour, hollow=hollow))
    caption = f"{capital(words.effect.name)}s by subgroup, with ordinary 95% intervals"
    if len(contrasts) < among:
        caption += f", for the {len(contrasts)} of {among} that differ most"
    caption += ". A hollow square is not supported in that group."
    return Figure("subgroups", caption, partial(forest, lines, words.effect))


def _own_findings(tables: dict[str, pd.DataFrame], failures: pd.DataFrame, words: Words) -> list[Block]:
    table = tables[f"subgroup_{words.effect.table}"].query("verdict == 'supported'")
    if table.empty:
        return []
    failed = failures.groupby(["subgroup", "variable"]).analysis.unique()
    rows = []
    for group, part in table.groupby("subgroup", sort=False):
        rows.append(Row([str(group)], "band"))
        for row in part.itertuples():
            fails = failed.get((group, row.variable), [])
            cells = [words.comparison(row), words.estimate(row), p_value(row.q_value)]
            rows.append(Row([*cells, f"Fails: {'; '.join(fails)}" if len(fails) else "Holds"]))
    caption = "Each subgroup's supported findings, with estimates and intervals that allow for selection."
    columns = ["Predictor", f"{capital(words.effect.name)} (interval)", "q", "Sensitivity analyses"]
    note = "q and the intervals count the candidates and the subgroups. Cut points are each subgroup's own."
    listed = Table("Subgroup findings", caption, columns, rows, [note], text_columns=(0, 3))
    return [Folded("Estimates to quote for a subgroup", [listed])]
