"""Disclosure control for curves over time: times are left out until no two differ by a few people.

Everyone's curve is thinned first. A variable's levels then share some of its times, so that no curve can be
subtracted from another to give a finer one.
"""

import numpy as np
import pandas as pd

COUNTS = ["at_risk", "events"]


def thinned(curves: pd.DataFrame, totals: pd.DataFrame, least: int) -> pd.DataFrame:
    """`totals` has each curve's `people` and `events`. In both tables, everyone's rows have no `variable`."""
    everyone, in_all = curves[curves.variable.isna()], totals[totals.variable.isna()]
    whole, kept = everyone.set_index("time")[COUNTS].astype(float), []
    whole_ends = _ends(in_all.people.sum(), in_all.events.sum())
    open_times = set(whole.index)
    for _, part in [(None, everyone), *curves.groupby("variable", sort=False)]:
        if part.empty:
            continue
        own = in_all if part is everyone else totals[totals.variable == part.variable.iloc[0]]
        levels = part.groupby("level", dropna=False, sort=False)
        counts = [each.set_index("time")[COUNTS].astype(float) for _, each in levels]
        times = sorted(set.intersection(*(set(each.index) for each in counts)))
        own = own.set_index("level").loc[part.level.unique()] if part is not everyone else own
        ends = np.array([_ends(row.people, row.events) for row in own.itertuples()])
        at = np.array([each.loc[times] for each in counts])
        # Those with no curve, for a gap or a rare level, are everyone less the others.
        at = np.concatenate([at, [whole.reindex(times) - at.sum(axis=0)]])
        ends = np.concatenate([ends, [whole_ends - ends.sum(axis=0)]])
        chosen = _apart(at, ends, np.isin(times, list(open_times)), least)
        safe = set(np.array(times)[chosen])
        open_times = safe if part is everyone else open_times
        if safe - {times[0]}:  # a curve keeps its start, which shows no risk, if need be without its counts
            shown = part[part.time.isin(safe | {times[0]})].copy()
            shown[COUNTS] = shown[COUNTS].astype("Int64").where(shown.time.isin(safe), axis=0)
            kept.append(shown)
    return pd.concat(kept or [curves.iloc[:0]], ignore_index=True)


def _ends(people: int, events: int) -> np.ndarray:
    """The counts before anyone has left, and after all have. The cohort's other tables give them."""
    return np.array([[people, 0], [0, events]], float)


def _apart(at: np.ndarray, ends: np.ndarray, allowed: np.ndarray, least: int) -> np.ndarray:
    """Which times to keep, from counts that are curves × times × (at risk, events so far)."""
    chosen, known = np.zeros(len(allowed), bool), ends
    for k in range(len(allowed)):
        left, events = np.moveaxis((known - at[:, [k]]) * [1, -1], 2, 0)
        differences = np.abs([left, events, left - events])
        chosen[k] = allowed[k] and not ((differences > 0) & (differences < least)).any()
        if chosen[k] or k == 0:
            known = np.concatenate([known, at[:, [k]]], axis=1)
    return chosen
