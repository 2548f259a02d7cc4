"""New event times for the same people, under the same watch."""

import numpy as np

from riskpipe.stats.risk_sets import RiskSets


def watched_like(follow_up: np.ndarray, event: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each person, whose end of follow-up they would have had without the event.

    Those without one keep their own. A case takes that of someone who stayed longer, drawn by the
    reverse Kaplan-Meier curve, or else the longest of all.
    """
    order = np.lexsort((~event, follow_up))
    leaving = ~event[order][:-1] / np.arange(len(order), 1, -1)
    hazard = np.r_[0, -np.log1p(-leaving).cumsum()]  # before each place in the order
    place = np.searchsorted(hazard, hazard + rng.exponential(size=len(order))) - 1
    model = np.arange(len(order))
    model[order] = np.where(event[order], order[place], order)
    return model


def event_times(sets: RiskSets, end: np.ndarray, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many events as `sets` has, by proportional hazards on its own baseline. Infinite for the others."""
    knots, hazard = np.r_[sets.entry.min(), sets.slot_time], np.r_[0, sets.jumps(eta).cumsum()]
    start, stop = np.interp(sets.entry, knots, hazard), np.interp(end, knots, hazard)
    needed = rng.exponential(size=len(sets)) / np.exp(eta)
    with np.errstate(divide="ignore"):
        scale = needed / (stop - start)  # on the baseline, from which a person has the event
    cases = np.argsort(scale)[: len(sets.cases)]
    onset = np.interp(start + needed / scale[cases[-1]], hazard, knots)
    times = np.full(len(sets), np.inf)
    times[cases] = np.clip(onset, np.nextafter(sets.entry, np.inf), end)[cases]
    return times
