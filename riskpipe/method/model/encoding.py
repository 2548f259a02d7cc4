"""Learns each variable's forms from its values: scales, cut points and merged levels."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from riskpipe.dataset import FEW_PEOPLE, Dataset, Variable
from riskpipe.method.model.terms import Distance, Groups, Line, Term
from riskpipe.notices import Notice

MOST_SPARSE_LEVELS = 5
SPARSE = 0.02  # a level with a smaller share of people is sparse,
PLENTY = 200  # unless it has this many
FEWEST_FOR_CURVES = 11  # distinct values
GROUPS_SHARE = 0.1
CURVE_SHARES = {"U": 0.06, "high": 0.03, "low": 0.03}
HOW_TESTED = (
    "Unless its form was fixed, an ordered one was tested as a trend and by level, and a numeric one as a "
    "line, a U shape, and its highest or lowest fifth against the rest, with the significance level divided "
    "between the forms (about nine tenths of it to the trend)."
)
LINE_SHARE = 1 - sum(CURVE_SHARES.values())


@dataclass(frozen=True)
class Encoding:
    """Each entry is one variable's, and a variable that does not vary has none."""

    forms: dict[int, tuple[Term, ...]]  # what may be tested; the first is its form where there is no choice
    groups: dict[int, Groups]  # for tables of counts
    notices: tuple[Notice, ...]

    def among(self, variables: list[int]) -> list[int]:
        return [j for j in variables if j in self.forms]

    def usual(self, variables: list[int]) -> list[Term]:
        return [self.forms[j][0] for j in self.among(variables)]


def encode(dataset: Dataset) -> Encoding:
    forms, groups, notices = {}, {}, []
    for j, variable in enumerate(dataset.variables):
        seen = np.sort(dataset.values[:, j][~np.isnan(dataset.values[:, j])])
        if not len(seen) or seen[0] == seen[-1]:
            continue
        if variable.kind == "numeric" and variable.role == "candidate" and off_the_mode(seen) < FEW_PEOPLE:
            continue  # whatever was said of it would be about single people
        grouped = (
            _levels(j, variable, seen) if variable.levels and not variable.bins else _bins(j, variable, seen)
        )
        shows_means = dataset.response.shows_outcomes and variable.role != "adjusted for"
        if shows_means and variable.levels and (lone := _lone_groups(grouped, dataset.values)).any():
            grouped = _without(grouped, lone)
            reason = f"the mean outcome of under {FEW_PEOPLE} people would give away their own"
            notices.append(Notice(variable.name, "rare level treated as missing", reason))
        if len(grouped.names) < 2:
            continue
        groups[j], forms[j] = grouped, _forms(variable, seen, grouped)
        if variable.levels and not variable.bins and len(grouped.names) < (grouped.group >= 0).sum():
            reason = f"more than {MOST_SPARSE_LEVELS} levels each hold under {SPARSE:.0%} of people"
            notices.append(Notice(variable.name, "sparse levels merged", reason))
    return Encoding(forms, groups, tuple(notices))


def all_in_groups(encoding: Encoding, dataset: Dataset) -> Encoding:
    """Every variable in groups, with its gaps as one more."""
    groups, forms = dict(encoding.groups), dict(encoding.forms)
    for j, grouped in encoding.groups.items():
        if np.isnan(dataset.values[:, j]).any():
            groups[j] = replace(grouped, names=(*grouped.names, "(missing)"), gap=len(grouped.names))
        if dataset.variables[j].form != "line":
            forms[j] = (groups[j],)
    return Encoding(forms, groups, encoding.notices)


def _forms(variable: Variable, seen: np.ndarray, groups: Groups) -> tuple[Term, ...]:
    distinct = 1 + np.count_nonzero(np.diff(seen))
    if variable.form == "line" and variable.kind != "nominal":
        return (_line(groups.variable, variable, seen),)
    if variable.kind in ("binary", "nominal") or variable.bins or variable.form == "groups":
        return (groups,)
    if distinct == 2:
        return (groups,) if variable.levels else (_line(groups.variable, variable, seen),)
    curved = variable.kind == "numeric" and distinct >= FEWEST_FOR_CURVES
    others = _curves(groups.variable, seen) if curved else [replace(groups, share=GROUPS_SHARE)]
    line = replace(_line(groups.variable, variable, seen), share=1 - sum(term.share for term in others))
    return (line, *others)


def off_the_mode(values: np.ndarray) -> int:
    """How many people do not have the commonest value."""
    return len(values) - int(np.unique(values, return_counts=True)[1].max(initial=0))


def _lone_groups(groups: Groups, values: np.ndarray) -> np.ndarray:
    return np.bincount(groups.codes(values) + 1, minlength=len(groups.names) + 1)[1:] < FEW_PEOPLE


def _without(groups: Groups, left_out: np.ndarray) -> Groups:
    renumbered = np.append(np.where(left_out, -1, np.cumsum(~left_out) - 1), -1)
    names = tuple(name for name, gone in zip(groups.names, left_out, strict=True) if not gone)
    return replace(
        groups,
        group=renumbered[groups.group],
        names=names,
        reference=max(int(renumbered[groups.reference]), 0),
    )


def _scores(variable: Variable) -> tuple[float, ...]:
    return variable.scores or tuple(map(float, range(len(variable.levels))))


def _line(j: int, variable: Variable, seen: np.ndarray) -> Line:
    line = Line(j, "line", 1.0, _scores(variable), variable.log)
    values = line.position(seen)
    spread = float(values.std(ddof=1))
    if variable.per == "sd":
        per = np.exp(spread) if variable.log else spread
    elif variable.per:
        per = variable.per
    else:  # a doubling, one level, or the power of ten that is nearest below two standard deviations
        per = 2 if variable.log else 1 if variable.levels else 10 ** np.floor(np.log10(2 * spread))
    return replace(line, per=float(per), centre=float(values.mean()), scale=spread)


def _curves(j: int, seen: np.ndarray) -> list[Term]:
    high_cut, low_cut = _cuts(seen, [0.8]), _cuts(seen, [0.2])
    terms: list[Term] = [
        Groups(j, "high", CURVE_SHARES["high"], high_cut, np.arange(2), _bin_names(high_cut), 0)
    ]
    if low_cut[0] < high_cut[0]:  # they are one step where most people share a value
        terms.append(Groups(j, "low", CURVE_SHARES["low"], low_cut, np.arange(2), _bin_names(low_cut), 1))
    knots = np.unique(seen[np.linspace(0, len(seen) - 1, 41).astype(int)])
    centiles = (np.searchsorted(seen, knots, "left") + np.searchsorted(seen, knots, "right")) / (
        2 * len(seen)
    )
    if centiles[0] > 0.1 or centiles[-1] < 0.9:  # a heap at one end leaves no room for a U
        return terms
    low, middle, high = (_spelled(_rounded(v, seen)) for v in np.interp([0.1, 0.5, 0.9], centiles, knots))
    return [
        Distance(j, "U", CURVE_SHARES["U"], knots, centiles, f"at {low} or {high}", f"at {middle}"),
        *terms,
    ]


def _rounded(value: float, seen: np.ndarray) -> float:
    """To about a hundredth of the spread, so that a cut point is short and is nobody's exact value."""
    spread = seen[len(seen) * 3 // 4] - seen[len(seen) // 4] or seen[-1] - seen[0]
    return round(float(value), 1 - int(np.floor(np.log10(spread / 2))))


def _cuts(seen: np.ndarray, centiles: list[float]) -> np.ndarray:
    """For each centile, the step between sorted values that lies nearest to it."""
    steps = np.flatnonzero(np.diff(seen)) + 1
    cuts = set()
    for centile in centiles:
        step = steps[np.abs(steps - centile * len(seen)).argmin()]
        short = _rounded(seen[step], seen)
        moved = abs(np.searchsorted(seen, short) - step)
        alone = 0 < np.count_nonzero(seen == short) < FEW_PEOPLE
        near = moved <= 0.02 * len(seen) and seen[0] < short <= seen[-1]
        cuts.add(short if near and not alone else _cut_below(step, seen))
    return np.array(sorted(cuts))


def _cut_below(step: int, seen: np.ndarray) -> float:
    """The value at this step if it is a common one, or else a short number between it and the one before."""
    before, value = seen[step - 1], seen[step]
    if np.count_nonzero(seen == value) >= FEW_PEOPLE:
        return value
    digits = -int(np.floor(np.log10(value - before)))
    return next(
        (c for d in range(digits, digits + 2) if before < (c := round((before + value) / 2, d)) < value),
        value,
    )


def _spelled(number: float) -> str:
    return f"{number + 0.0:.12g}"


def _bin_names(cuts: np.ndarray) -> tuple[str, ...]:
    edges = [_spelled(cut) for cut in cuts]
    return (f"< {edges[0]}", *(f"{low} to < {high}" for low, high in pairwise(edges)), f"≥ {edges[-1]}")


def _bins(j: int, variable: Variable, seen: np.ndarray) -> Groups:
    cuts = np.array(variable.bins) if variable.bins else _cuts(seen, [0.25, 0.5, 0.75])
    names = _bin_names(cuts)
    if variable.levels:  # the cut points are on the scores, and the values are level indices
        cuts = np.searchsorted(_scores(variable), cuts) - 0.5
    people = np.bincount(np.searchsorted(cuts, seen, "right"), minlength=len(names))
    return _groups(j, cuts, people, np.arange(len(names)), names, variable.reference if variable.bins else 0)


def _levels(j: int, variable: Variable, seen: np.ndarray) -> Groups:
    people = np.bincount(seen.astype(int), minlength=len(variable.levels))
    enough = min(SPARSE * len(seen), PLENTY)
    sparse = (people > 0) & (people < enough)
    leader, names = np.arange(len(people)), list(variable.levels)
    # Merged levels are not adjusted for one another, so only a candidate's are merged.
    if variable.role == "candidate" and sparse.sum() > MOST_SPARSE_LEVELS:
        if variable.kind == "ordinal":
            leader = _neighbours(people, enough)
            for first in np.unique(leader):
                last = np.flatnonzero(leader == first)[-1]
                names[first] += f" to {names[last]}" if last > first else ""
        else:
            sparse[variable.reference] = False
            leader[sparse] = sparse.argmax()
            names[sparse.argmax()] = "(sparse levels)"
    return _groups(j, np.arange(1, len(people)) - 0.5, people, leader, tuple(names), variable.reference)


def _neighbours(people: np.ndarray, enough: float) -> np.ndarray:
    """For each ordered level, the first level of a run that holds enough people."""
    leader = np.zeros(len(people), int)
    for level in range(1, len(people)):
        full = people[leader[level - 1] : level].sum() >= enough and people[level:].sum() >= enough
        leader[level] = level if full else leader[level - 1]
    return leader if leader.any() else np.minimum(np.arange(len(people)), np.flatnonzero(people)[1])


def _groups(
    j: int, cuts: np.ndarray, people: np.ndarray, leader: np.ndarray, names: tuple[str, ...], reference: int
) -> Groups:
    """Bins with one leader form a group. Empty bins form none; an empty reference yields to the largest."""
    leaders = np.unique(leader[people > 0])
    group = np.where(people > 0, np.searchsorted(leaders, leader), -1)
    reference = reference if people[reference] else int(people.argmax())
    return Groups(j, "groups", 1.0, cuts, group, tuple(names[i] for i in leaders), int(group[reference]))
