"""Which sections a report has, in reading order."""

from collections.abc import Callable

from riskpipe.report.blocks import Report, Section
from riskpipe.report.sections import (
    audit,
    candidates,
    comparison,
    dose_response,
    estimates,
    interactions,
    methods,
    missing,
    people,
    performance,
    preparation,
    provenance,
    sensitivity,
    simulation,
    stages,
    strobe,
    subgroups,
    summary,
    validation,
)
from riskpipe.report.words import Words
from riskpipe.results import Results

# Each section, with the table that it needs. The summary comes before them, and the Methods after.
SECTIONS: list[tuple[str, Callable[[Results, Words], Section | None]]] = [
    ("flow", people.section),
    ("odds_ratios", estimates.section),
    ("effects", estimates.section),
    ("dose_response", dose_response.section),
    ("sensitivity", sensitivity.section),
    ("subgroups", subgroups.section),
    ("validation_findings", validation.section),
    ("missingness", missing.section),
    ("performance", performance.section),
    ("interactions", interactions.section),
    ("audit", audit.section),
    ("selection", comparison.section),
    ("simulation", simulation.section),
    ("rankings", stages.section),
    ("rankings", candidates.section),
    ("preparation", preparation.section),
]


def compose(results: Results) -> Report:
    words, ran = Words.of(results), "run" in results.summary["commands"]
    made = (make(results, words) for table, make in SECTIONS if table in results.tables)
    body = [section for section in made if section]
    sections = [summary.section(results, words, body), *body, methods.section(results, words, body)]
    appendix = [estimates.appendix(results, words), strobe.section(results, words, body)] if ran else []
    sections += filter(None, appendix)
    sections += filter(None, [methods.references(sections), provenance.section(results, words)])
    title = (
        results.summary.get("title")
        or f"{'Risk factors for' if words.binary else 'Predictors of'} {words.outcome}"
    )
    return Report(title, _subtitle(results, words), sections)


def _subtitle(results: Results, words: Words) -> str:
    parts = [
        "Case-control study" * words.case_control,
        "Published profile" * words.published,
        "An exploratory search: it finds associations, not causes" * ("rankings" in results.tables),
        f"riskpipe {results.summary.get('versions', {}).get('riskpipe', '')}".strip(),
    ]
    return " · ".join(filter(None, parts))
