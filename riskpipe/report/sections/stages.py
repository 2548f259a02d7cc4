"""What each ranking stage saw, and where they agree."""

from functools import partial

import pandas as pd

from riskpipe.report import stage_figures as draw
from riskpipe.report.blocks import Block, Figure, Heading, Paragraph, Section
from riskpipe.report.words import Words, count, number, percent, plural
from riskpipe.results.saved import Results

TOP = 15
VOTERS = {"screen": "Screen", "stability": "LASSO", "trees": "Trees"}


def section(results: Results, words: Words) -> Section:
    opening = words.profile.ranking_purpose
    opening += " Something always ranks first, even in pure noise, so a high rank alone is no finding."
    parts = (part(results, words) for part in (_screen, _redundancy, _stability, _trees, _consensus))
    return Section(
        "Ranking", [Paragraph(opening), *(block for part in parts for block in part)], in_word=False
    )


def _named(table: pd.DataFrame, words: Words) -> pd.DataFrame:
    return table.assign(label=table.variable.map(words.name))


def _screen(results: Results, words: Words) -> list[Block]:
    table, fdr = results.tables["univariate"], results.summary["fdr"]
    passed = table.q_value <= fdr
    text = (
        f"Each candidate was tested against the outcome alone, with no adjustment. {passed.sum():,} of "
        f"{len(table):,} pass the Benjamini–Hochberg procedure at {percent(fdr)}."
    )
    if hidden := table.q_value.isna().sum():
        text += f" That leaves out {hidden:,} whose p-values are hidden."
    best = _named(table.assign(passed=passed).dropna(subset="p_value").nsmallest(TOP, "p_value"), words)
    caption = (
        "The smallest p-values of the screen. The dashed line is what the best, second best and so on of "
        f"{len(table):,} unrelated candidates would typically reach by chance."
    )
    figures = [Figure("screen", caption, partial(draw.screen, best, len(table), fdr))] if len(best) else []
    return [Heading("Screen"), Paragraph(text), *figures]


def _redundancy(results: Results, words: Words) -> list[Block]:
    tables, threshold = results.tables, results.summary["settings"]["redundancy"]["threshold"]
    sizes = tables["factors"].block.value_counts()
    text = (
        f"Candidates that carry the same information (an average Cramér's V of {threshold:g} or more) form a "
        f"block. Here {sizes[sizes > 1].sum():,} of them form {plural((sizes > 1).sum(), 'block')}, and "
        f"{(sizes == 1).sum():,} stand alone."
    )
    blocks: list[Block] = [Heading("Redundancy"), Paragraph(text)]
    names = tables["association_matrix"].variable.unique()
    if len(names) > 1:
        v = tables["association_matrix"].cramers_v.to_numpy(float).reshape(len(names), -1)
        caption = (
            "Cramér's V between the best-ranked candidates and their block mates, clustered. "
            "0 is no association; 1 means that one determines the other."
        )
        blocks.append(Figure("cramers_v", caption, partial(draw.matrix, list(map(words.name, names)), v)))
    if "axis_2" in tables["mca_levels"] and len(tables["mca_levels"]):
        levels, axes = tables["mca_levels"], tables["mca_axes"]
        labels = [
            f"{words.name(v)}: {words.level(v, at)}"
            for v, at in zip(levels.variable, levels.level, strict=True)
        ]
        least = words.names(tables["mca_variables"].nsmallest(5, "contribution").variable)
        caption = (
            "Multiple correspondence analysis, which does not use the outcome and fills gaps at random. "
            "Each point is a category, and categories that occur in the same people lie close together. The "
            f"numbered ones shape these two axes most. Of {plural(levels.variable.nunique(), 'candidate')}, "
            f"these add least to the first {len(axes)} axes: {least}."
        )
        blocks.append(Figure("mca", caption, partial(draw.mca, levels.assign(label=labels), axes)))
    return blocks


def _stability(results: Results, words: Words) -> list[Block]:
    table, settings = results.tables["stability"], results.summary["settings"]
    penalties, bar = results.tables["lasso_penalty"], settings["consensus"]["frequency"]
    text = (
        "At the penalty that cross-validation chose "
        f"({number(penalties.penalty[penalties.chosen].iloc[0], 2)}), the LASSO keeps "
        f"{plural(table.in_plain_lasso.sum(), 'candidate')}. Across {count(settings['lasso']['resamples'])} "
        f"bootstrap resamples it keeps {(table.frequency >= bar).sum():,} at least {percent(bar)} of the "
        "time, which the shortlist requires."
    )
    best = _named(table.nlargest(TOP, "frequency"), words)
    caption = "How often the LASSO selected each of its most frequent candidates."
    return [
        Heading("LASSO"),
        Paragraph(text),
        Figure("stability", caption, partial(draw.stability, best, bar)),
    ]


def _trees(results: Results, words: Words) -> list[Block]:
    table = results.tables["importance"]
    best = table.groupby("variable").importance.mean().nlargest(TOP).index
    loss = words.wording.loss
    text = (
        "A candidate's importance is how much worse a model predicts held-out people once its values are "
        "shuffled. Related candidates hide each other, so blocks were also shuffled whole."
    )
    caption = (
        "Permutation importance of the leading candidates in three tree models. Lines reach 1.96 standard "
        "errors each way; one that crosses 0 could be chance."
    )
    ordered = _named(table.set_index("variable").loc[best].reset_index(), words)
    figure = Figure(
        "importance", caption, partial(draw.importance, ordered, f"Rise in {loss} per held-out person")
    )
    return [Heading("Trees"), Paragraph(text), figure]


def _consensus(results: Results, words: Words) -> list[Block]:
    factors, ranks = results.tables["factors"], results.tables["rankings"]
    shortlist = factors.variable[factors.shortlisted]
    last = results.summary["method"]["borda_depth"]
    depth = f", counting any beyond {last}th as {last}th" if last else ""
    text = (
        f"The Borda count adds up each candidate's ranks{depth}. The shortlist takes the best, "
        f"one from each block, up to {results.summary['shortlist_limit']}, among those that the LASSO "
        "selects often enough. "
        f"{f'It holds {words.names(shortlist)}' if len(shortlist) else 'Here it is empty'}."
    )
    best = factors.dropna(subset="borda_rank").nsmallest(TOP, "borda_rank").variable
    wide = ranks.pivot(index="variable", columns="voter", values="rank").loc[best, ranks.voter.unique()]
    wide = wide.rename(index=words.name, columns=VOTERS).astype(float)
    caption = (
        "Agreement between the rankings, for the best candidates in consensus order. "
        "Marks that lie close together agree."
    )
    figure = Figure("agreement", caption, partial(draw.agreement, wide, results.summary["candidates"]))
    return [Heading("Consensus"), Paragraph(text), figure]
