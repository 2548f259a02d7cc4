"""Which sections a report has, in reading order."""

from collections.abc import Callable
from typing import Any

from riskpipe.report.blocks import Report, Section
from riskpipe.report.design_words import Design
from riskpipe.report.event_words import words_class
from riskpipe.report.profiles.default import DEFAULT
from riskpipe.report.profiles.published import PUBLISHED
from riskpipe.report.sections import (
    audit,
    by_subgroup,
    candidates,
    compared,
    estimates,
    incidence,
    methods,
    missing,
    pairs,
    participants,
    performance,
    preparation,
    proportionality,
    replication,
    robustness,
    shapes,
    simulated,
    sources,
    stages,
    strobe,
    summary,
)
from riskpipe.report.time_words import TimeWords
from riskpipe.report.words import Words, capital
from riskpipe.results.saved import Results

PROFILES = {"default": DEFAULT, "published": PUBLISHED}
# Each section, with the table that it needs. The summary comes before them, and the Methods after.
SECTIONS: list[tuple[str, Callable[[Results, Any], Section | None]]] = [
    ("flow", participants.section),
    ("factors", estimates.section),
    ("rates", incidence.section),
    ("proportional_hazards", proportionality.section),
    ("dose_response", shapes.section),
    ("sensitivity", robustness.section),
    ("subgroups", by_subgroup.section),
    ("validation_findings", replication.section),
    ("missingness", missing.section),
    ("performance", performance.section),
    ("interactions", pairs.section),
    ("audit", audit.section),
    ("selection", compared.section),
    ("simulation", simulated.section),
    ("rankings", stages.section),
    ("factors", candidates.section),
    ("preparation", preparation.section),
]


def words_for(results: Results) -> Words:
    words = TimeWords if "follow_up" in results.tables else words_class(results)
    return words(results, PROFILES[results.summary.get("profile", "default")], Design(results))


def compose(results: Results) -> Report:
    words, ran = words_for(results), "run" in results.summary["commands"]
    made = (make(results, words) for table, make in SECTIONS if table in results.tables)
    body = [section for section in made if section]
    sections = [summary.section(results, words, body), *body, methods.section(results, words, body)]
    appendix = [estimates.appendix(results, words), strobe.section(results, words, body)] if ran else []
    sections += filter(None, appendix)
    sections += filter(None, [methods.references(sections, words), sources.section(results, words)])
    title = results.summary.get("title") or f"{words.wording.title} {words.outcome}"
    return Report(title, _subtitle(results, words), sections)


def _subtitle(results: Results, words: Words) -> str:
    parts = [
        "Case-control study" if words.case_control else "",
        capital(words.design.name),
        words.profile.subtitle,
        "An exploratory search: it finds associations, not causes"
        if "run" in results.summary["commands"] and results.summary["candidates"]
        else "",
        f"riskpipe {results.summary.get('versions', {}).get('riskpipe', '')}".strip(),
    ]
    return " · ".join(filter(None, parts))
