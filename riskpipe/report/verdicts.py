"""Look-ups that several sections share."""

import pandas as pd

from riskpipe.report.words import Words, percent
from riskpipe.results import Results

REPORTED = ("prespecified", "supported", "suggestive")


def estimates(results: Results) -> pd.DataFrame:
    return results.tables["odds_ratios" if "odds_ratios" in results.tables else "effects"]


def interval_levels(table: pd.DataFrame) -> str:
    """The range of confidence levels that allow for selection, or nothing where nothing was selected."""
    levels = table.ci_level[table.verdict != "prespecified"].dropna()
    return "–".join(dict.fromkeys(percent(each, 1) for each in (levels.min(), levels.max()))) * bool(
        len(levels)
    )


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
