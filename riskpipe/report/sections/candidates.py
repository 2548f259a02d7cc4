"""Every predictor, and what happened to it."""

import pandas as pd

from riskpipe.report.blocks import Row, Section, Table
from riskpipe.report.words import Words, fixed, p_value, percent, text
from riskpipe.results.saved import Results

FORMS = {
    "line": "trend",
    "groups": "levels",
    "high": "highest fifth",
    "low": "lowest fifth",
    "U": "U or arch",
}


def section(results: Results, words: Words) -> Section:
    tables = results.tables
    ranks = tables["rankings"]
    extra = {
        "screen": tables["univariate"].set_index("variable").p_value,
        "frequency": tables["stability"].set_index("variable").frequency,
        "trees": ranks[ranks.voter == "trees"].set_index("variable")["rank"],
    }
    table = tables["factors"].join(pd.DataFrame(extra), on="variable")
    sizes = table.block.value_counts()
    blocks = set(sizes.index[sizes > 1])
    rows = [
        Row(
            [
                words.name(row.variable),
                "" if words.name(row.variable) == row.variable else row.variable,
                ": ".join(filter(None, [words.verdict(row.verdict), text(row.reason)])),
                FORMS.get(text(row.form), text(row.form)),
                p_value(row.p_value),
                p_value(row.q_value),
                fixed(row.borda_rank, 0),
                p_value(row.screen),
                percent(row.frequency),
                fixed(row.trees, 0),
                fixed(row.block, 0) if row.block in blocks else "",
            ]
        )
        for row in table.itertuples()
    ]
    tests = words.profile.test_headings
    columns = ["Predictor", "Column", "Verdict", "Best form", *tests, "Consensus rank", "Screen p"]
    columns += ["LASSO selects", "Trees' rank", "Block"]
    note = (
        f"{words.profile.candidate_p} Predictors with the same block number carry much the same information."
    )
    caption = "Every predictor, and what happened to it. Select a heading to sort by it."
    listed = Table("Predictors", caption, columns, rows, [note], text_columns=range(4), searchable=True)
    return Section("All predictors", [listed], in_word=False)
