"""The few lines that end a command."""

from collections.abc import Callable

import pandas as pd

from riskpipe.report.contents import words_for
from riskpipe.report.event_words import scenarios_by_outcome
from riskpipe.report.measures import MEASURES
from riskpipe.report.sections.proportionality import changing
from riskpipe.results.saved import Results


def _run(results: Results) -> list[str]:
    summary, tables = results.summary, results.tables
    words = words_for(results)
    effect, effects, profile = words.effect, tables[words.effect.table], words.profile
    lines = [f"{words.size}, {summary['candidates']} candidate predictors."]
    lines += words.design.overview()
    if profile.terminal_caution:
        lines.append(profile.terminal_caution)
    titles = {"supported": profile.terminal_title.format(fdr=summary["fdr"] * 100)}
    if summary["candidates"] and not summary["supported"]:
        lines.append(
            "Nothing is supported. That is a result: the report says what this cohort could have detected."
        )
    for verdict, title in (titles | {"prespecified": "Prespecified"}).items():
        rows = effects[effects.verdict == verdict]
        if len(rows):
            lines.append(f"{title} ({effect.name} and interval):")
            lines += [f"  {_contrast(row)}: {_estimate(row, effect.column)}" for _, row in rows.iterrows()]
    if suggestive := list(dict.fromkeys(effects.variable[effects.verdict == "suggestive"])):
        lines.append(f"Only suggestive, as chance alone could make them: {_first_ten(suggestive)}.")
    if "proportional_hazards" in tables and (drifting := changing(results)):
        lines.append(f"Not constant over time, so see the early and late estimates: {_first_ten(drifting)}.")
    column = words.wording.headline_measure
    within = f", within {words.design.strata}" if words.design.stratified else ""
    for held_out in tables["performance"].query("model == 'final'").get(column, ()):
        lines.append(f"Held-out {MEASURES[column].name} of the final model: {held_out:.2f}{within}.")
    return lines + _subgroups(tables)


def _first_ten(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _estimate(row: pd.Series, effect: str) -> str:
    if row[[effect, "ci_low", "ci_high"]].isna().any():
        return "not estimable"
    return f"{row[effect]:.3g} ({row.ci_low:.3g} to {row.ci_high:.3g})"


def _contrast(row: pd.Series) -> str:
    if pd.notna(row.level):
        return f"{row.variable}, {row.level} against {row.reference}"
    return f"{row.variable}, per {'×' if row.scale == 'log' else ''}{row.per:.4g}"


def _subgroups(tables: dict[str, pd.DataFrame]) -> list[str]:
    if "subgroup_factors" not in tables:
        return []
    factors, lines = tables["subgroup_factors"], []
    for group in tables["subgroups"].itertuples():
        supported = factors.variable[(factors.subgroup == group.subgroup) & (factors.verdict == "supported")]
        found = ", ".join(supported) or "nothing is supported"
        lines.append(f"In {group.subgroup}: {group.note if pd.notna(group.note) else found}")
    return lines


def _audit(results: Results) -> list[str]:
    lines, effect = [], results.summary["effect"]["name"]
    for profile, part in results.tables["audit"].groupby("profile"):
        (noise,) = part[part.odds_ratio == 1].itertuples()
        power = [f"{row.power:.0%} at {row.odds_ratio:g}" for row in part[part.odds_ratio != 1].itertuples()]
        lines.append(
            f"The {profile} profile raised a false alarm on {noise.any_finding:.0%} of {noise.repeats} "
            "noise outcomes."
        )
        if power:
            lines.append(f"  Power by planted {effect}: {', '.join(power)}.")
    return lines


def _compare(results: Results) -> list[str]:
    accuracy, lines = results.tables["accuracy"].set_index("method"), []
    score = results.summary["wording"]["ranking_measure"]
    name = MEASURES[score].name
    for row in results.tables["methods"].itertuples():
        held_out = f", held-out {name} {accuracy[score][row.method]:.3g}" if len(accuracy) else ""
        cut_short = " (search cut short)" if row.cut_short else ""
        lines.append(f"{row.title}: {row.size} selected{held_out}{cut_short}")
    if ensemble := results.tables["ensemble"].variable.tolist():
        lines.append(f"Ensemble, which is agreement and no test: {_first_ten(ensemble)}.")
    return lines


def _simulate(results: Results) -> list[str]:
    table, lines = results.tables["simulation"], []
    for kind, part in scenarios_by_outcome(table):
        lines.append(f"Means over the scenarios with a {kind} outcome:")
        lines += [
            f"  {title}: relative test error {own.relative_test_error.mean():.3f}, MCC {own.mcc.mean():.2f}, "
            f"{own['size'].mean():.1f} selected (scenarios: {len(own)})"
            for title, own in part.groupby("title", sort=False)
        ]
    return lines


SUMMARIES: dict[str, Callable[[Results], list[str]]] = {
    "run": _run,
    "demo": _run,
    "audit": _audit,
    "compare": _compare,
    "simulate": _simulate,
}
