"""`riskpipe check`: what the study would analyse, and what it could hope to find."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from riskpipe.data.log import some
from riskpipe.data.prepare import load_like, open_study
from riskpipe.dataset import Cohort, Dataset, Variable
from riskpipe.stages.budget import SPENT
from riskpipe.stages.encode import LINE_SHARE
from riskpipe.stats.power import POWER, detectable
from riskpipe.study import Study


def check(settings: Path | Study) -> str:
    """Plain text to print. Raises a `UserError` with every problem if the study cannot run."""
    study, cohort = open_study(settings)
    sections = [_people(cohort), _predictors(cohort), _power(cohort.dataset, study.fdr), _changes(cohort)]
    if study.validate_on:
        second = load_like(study, cohort)
        sections += [[f"Validation file: {_size(second.dataset)}", *_warnings(second)]]
    sections += [_warnings(cohort), ["Nothing needs mending. The study is ready to run."]]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _size(data: Dataset) -> str:
    outcome = data.outcome
    if data.events is None:
        mean, sd = data.y.mean(), data.y.std(ddof=1)
        return f"{len(data):,} people; {outcome.name} has mean {mean:.3g} and SD {sd:.3g}"
    share = data.events / len(data)
    return f"{len(data):,} people, {data.events:,} events ({share:.1%}; {outcome.name} = {outcome.event})"


def _people(cohort: Cohort) -> list[str]:
    lines = [_size(cohort.dataset)]
    lines += [f"  {step.excluded:,} left out: {step.step}" for step in cohort.flow if step.excluded]
    for name, rows in cohort.subgroups.items():
        events = "" if cohort.dataset.events is None else f", {cohort.dataset.y[rows].sum():,.0f} events"
        lines.append(f"  {name}: {len(rows):,} people{events}")
    return lines


def _parameters(variable: Variable) -> int:
    return (
        len(variable.levels) - 1 if variable.levels and variable.form != "line" else len(variable.bins) or 1
    )


def _predictors(cohort: Cohort) -> list[str]:
    data = cohort.dataset
    kinds = Counter(data.variables[j].kind for j in data.having("candidate"))
    lines = [
        f"{kinds.total():,} candidates" + "".join(f", {n:,} {kind}" for kind, n in sorted(kinds.items()))
    ]
    for role in ("adjusted for", "prespecified"):
        if names := [variable.name for variable in data.variables if variable.role == role]:
            lines.append(f"  {role}: {some(names)}")
    parameters = sum(map(_parameters, data.variables))
    count, what = (len(data), "people") if data.events is None else (data.events, "events")
    lines.append(f"  {count / parameters:.2f} {what} per parameter ({parameters:,} parameters)")
    return lines


def _power(data: Dataset, fdr: float) -> list[str]:
    candidates = len(data.having("candidate"))
    if not candidates:
        return []
    smallest = detectable(len(data), data.events, candidates, SPENT * fdr, LINE_SHARE)
    scale, what = (data.y.std(ddof=1), "difference") if data.events is None else (1.0, "odds ratio")
    cases = {"per SD of a number": smallest.per_sd}
    cases |= {
        f"for an exposure in {share:.0%} of people": x for share, x in smallest.by_share_exposed.items()
    }
    return [
        f"Smallest detectable {what} ({POWER:.0%} power, after correction for {candidates:,} candidates):",
        *(f"  {f'{scale * x:.3g}' if np.isfinite(x) else 'none':>6} {case}" for case, x in cases.items()),
    ]


def _changes(cohort: Cohort) -> list[str]:
    groups = defaultdict(list)
    for notice in cohort.notices:
        if notice.action != "people left out" and not notice.warning:
            count = f" ({notice.people:,})" if notice.people else ""
            groups[f"{notice.action}, {notice.reason}"].append((notice.variable or "people") + count)
    lines = [f"  {change}: {some(names, 6)}" for change, names in groups.items()]
    if len(lines) > 30:
        lines[30:] = [f"  and {len(lines) - 30:,} more, which a run lists in tables/preparation.csv"]
    return ["Preparation:", *lines] if lines else []


def _warnings(cohort: Cohort) -> list[str]:
    return [f"Warning: {n.variable}: {n.action}: {n.reason}" for n in cohort.notices if n.warning]
