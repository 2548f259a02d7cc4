"""STROBE's 22 items: where this report supplies each, and what only the author can."""

from riskpipe.report.blocks import Row, Section, Table
from riskpipe.report.words import Words, capital
from riskpipe.results.saved import Results

ESTIMATES = "the section named after the effect"
# Topic, the sections that bear on it, and what is left to write.
ITEMS = [
    ("Title and abstract", ["Summary"], "Name the design, and write the abstract."),
    ("Background", [], "Explain why the question matters."),
    ("Objectives", [], "State the aim, and that the search was exploratory."),
    ("Study design", [], "Describe the design."),
    ("Setting", [], "Give places, and dates of recruitment and follow-up."),
    ("Participants", ["People"], "Say how people were chosen and, in a cohort, followed."),
    ("Variables", ["All predictors"], "Define the outcome and predictors, and justify the adjustment."),
    ("Data sources", [], "Say how each variable was measured, and that it preceded the outcome."),
    ("Bias", ["Methods", "Sensitivity"], "Address selection and measurement bias."),
    ("Study size", ["Summary"], "Say how the size came about."),
    ("Quantitative variables", ["Methods", "Dose–response"], "Justify any cut points that you set."),
    ("Statistical methods", ["Methods", "Missing values"], "Say how loss to follow-up was handled."),
    ("Numbers of participants", ["People"], "Add those who never reached the data file, with reasons."),
    ("Descriptive data", ["People", "Missing values"], "In a cohort, give the length of follow-up."),
    ("Outcome data", ["People", ESTIMATES], ""),
    ("Main results", [ESTIMATES], "In a cohort, consider giving absolute risks."),
    (
        "Other analyses",
        ["Sensitivity", "Subgroups", "Interactions", "Second cohort"],
        "Report any others that you ran.",
    ),
    ("Key results", ["Summary"], "Relate them to the objectives."),
    ("Limitations", ["Methods"], "Add those of the design and the measurements."),
    ("Interpretation", [], "Weigh the results against other evidence."),
    ("Generalisability", [], "Say to whom the results apply."),
    ("Funding", [], "Name the funders and their role."),
]
# Where follow-up is modelled: further sections, and what is then left to write.
WITH_FOLLOW_UP = {
    "Statistical methods": (["Proportional hazards"], "Say why follow-up ended for those who were censored."),
    "Descriptive data": (["Incidence"], "Say how many of the censored were lost to follow-up."),
    "Outcome data": (["Incidence"], ""),
    "Main results": (["Incidence"], ""),
}
# Likewise where there are strata, and where there are clusters or weights.
WITH_STRATA = {
    "Study design": (["People", "Methods"], "Say why people were matched or stratified."),
    "Participants": ([], "Say how people were chosen, and give the criteria of matching or the strata."),
    "Main results": ([], "Absolute risks need a source other than this analysis."),
}
WITH_UNITS = {
    "Study design": (["People", "Methods"], "Say how clusters or people were sampled, and any weights made."),
    "Generalisability": ([], "Name the population that the sample stands for."),
}
ALWAYS = ("Summary", "Methods")


def section(results: Results, words: Words, body: list[Section]) -> Section:
    present = {title: title for title in (*ALWAYS, *(each.title for each in body))}
    present[ESTIMATES] = f"{capital(words.effect.name)}s"
    present["Incidence"] = present.get("Incidence") or present.get("Follow-up", "")
    rows, changes = [], WITH_FOLLOW_UP if present["Incidence"] else {}
    changes = changes | (WITH_UNITS if words.design.has_units else {})
    changes |= WITH_STRATA if words.design.stratified else {}
    for n, (topic, titles, usual) in enumerate(ITEMS, 1):
        further, left = changes.get(topic, ([], usual))
        see = ", ".join(present[title] for title in (*titles, *further) if title in present)
        rows.append(Row([f"{n}. {topic}", see, left or "Nothing."]))
    caption = "The items of the STROBE statement (von Elm et al. 2007), and what is left to write."
    columns = ["Item", "See", "Left for the author"]
    return Section("STROBE checklist", [Table("STROBE", caption, columns, rows, text_columns=range(3))])
