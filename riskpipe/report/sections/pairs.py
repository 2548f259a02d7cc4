"""Pairs whose effects depend on each other."""

import pandas as pd

from riskpipe.report.blocks import Block, Folded, Paragraph, Row, Section, Table
from riskpipe.report.words import Words, listing, p_value, percent, plural
from riskpipe.results.saved import Results


def section(results: Results, words: Words) -> Section | None:
    pairs, effects = results.tables["interactions"], results.tables["interaction_effects"]
    if pairs.empty:
        return None
    names = [f"{words.name(row.variable)} × {words.name(row.other_variable)}" for row in pairs.itertuples()]
    supported = [name for name, verdict in zip(names, pairs.verdict, strict=True) if verdict == "supported"]
    if supported:
        verdict = (
            f"The effect of one variable depends on the other for {listing(supported)}, so the single "
            f"{words.effect.name} of each is an average."
        )
    else:
        verdict = (
            f"None of the {plural(len(pairs), 'pair')} tested is supported. An interaction is much harder to "
            "detect than a main effect, so this is weak evidence that there is none."
        )
    blocks: list[Block] = [Paragraph(verdict)]
    if supported:
        blocks.append(_effects(effects, words))
    tests = [
        Row([name, p_value(p), p_value(q)])
        for name, p, q in zip(names, pairs.p_value, pairs.q_value, strict=True)
    ]
    blocks.append(
        Folded("Every pair tested", [Table("Pairs", "Tests of interaction", ["Pair", "p", "q"], tests)])
    )
    method = (
        "Pairs of supported or shortlisted variables were ordered by how far they interact in the boosted "
        f"trees, and the first {len(pairs)} were tested by adding their product to the final model. The "
        f"Benjamini–Hochberg correction, at {percent(results.summary['fdr'])}, counted every possible pair, "
        "as a family of its own."
    )
    return Section("Interactions", blocks, headlines=[verdict] if supported else [], methods=[method])


def _effects(table: pd.DataFrame, words: Words) -> Table:
    others = table.filter(regex="^other_").rename(columns=lambda name: name.removeprefix("other_"))
    rows = []
    for row, other in zip(table.itertuples(), others.itertuples(), strict=True):
        corrected = words.with_interval(row.estimate, row.ci_low, row.ci_high)
        plain = words.with_interval(row.uncorrected_estimate, row.plain_ci_low, row.plain_ci_high)
        rows.append(Row([words.comparison(row), words.comparison(other), corrected, plain]))
    effect = words.effect
    acts = "multiplies" if effect.is_ratio else "adds to"
    caption = f"Supported interactions: how much the second contrast {acts} the {effect.name} of the first"
    columns = [
        "First",
        "Second",
        f"{effect.of_a_product}, allowing for selection",
        "Uncorrected (95% interval)",
    ]
    return Table("Interactions", caption, columns, rows, text_columns=(0, 1))
