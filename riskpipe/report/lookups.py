"""Look-ups that several sections share."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from riskpipe.report.blocks import Row
from riskpipe.report.words import Words, capital, percent, short
from riskpipe.results.saved import Results

REPORTED = ("prespecified", "supported", "suggestive")


def estimates(results: Results) -> pd.DataFrame:
    return results.tables[results.summary["effect"]["table"]]


def fdr(results: Results) -> str:
    return f"{short(results.summary['fdr'] * 100)}%"


def by_verdict(
    table: pd.DataFrame, title: Callable[[str], str], rows: Callable[[pd.DataFrame], Iterable[Row]]
) -> list[Row]:
    """The rows of each verdict, under a band with its title."""
    parts = {verdict: table[table.verdict == verdict] for verdict in REPORTED}
    return [
        row
        for v, part in parts.items()
        if len(part)
        for row in (Row([capital(title(v))], "band"), *rows(part))
    ]


def by_contrast(table: pd.DataFrame, column: str) -> list[dict[str, Any]]:
    """For each level or slope, its rows by their value in this column."""
    contrasts: dict[tuple[str, str], dict[str, Any]] = {}
    for row in table.itertuples():
        contrasts.setdefault((row.variable, str(row.level)), {})[getattr(row, column)] = row
    return list(contrasts.values())


def interval_levels(table: pd.DataFrame) -> str:
    """The range of confidence levels that allow for selection, or nothing where nothing was selected."""
    levels = table.ci_level[table.verdict != "prespecified"].dropna()
    ends = (levels.min(), levels.max()) if len(levels) else ()
    return "–".join(dict.fromkeys(percent(each, 1) for each in ends))


def having(results: Results, *verdicts: str) -> list[str]:
    """Variables, verdict by verdict, in the order of their estimates."""
    factors = results.tables["factors"]
    both = pd.concat([table[["variable", "verdict"]] for table in (estimates(results), factors)])
    return [name for verdict in verdicts for name in both.variable[both.verdict == verdict].unique()]


def further_terms(results: Results, words: Words, verdict: str) -> str:
    """The end of a sentence, naming what else is in the models behind the estimates with this verdict."""
    if "further_terms" not in results.tables:
        return "; version 0.1 did not record further forms of these, or indicators of missing values"
    table = results.tables["further_terms"]
    table = table[table.estimate_of.isin(having(results, verdict))].drop_duplicates(["variable", "term"])
    parts = [
        f"{term} for {words.names(part.variable, 1000)}" for term, part in table.groupby("term", sort=False)
    ]
    return f"; with {', and '.join(parts)}" if parts else ""
