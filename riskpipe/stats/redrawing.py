"""New events for the same people, under the same watch."""

import numpy as np
from scipy import optimize, special

from riskpipe.stats.compiled import kernel
from riskpipe.stats.risk_sets import RiskSets

MOST_SHARED = 0.99  # of a latent variable's variance


def shared_chances(
    cluster: np.ndarray, risk: float, correlation: float, rng: np.random.Generator
) -> np.ndarray:
    """Uniform numbers, alike within clusters, so that events of this risk have this correlation.

    An effect added to the linear predictor would weaken the population's odds ratio. A copula does not.
    """

    def excess(shared: float) -> float:
        discordant = 2 * special.owens_t(special.ndtri(risk), np.sqrt((1 - shared) / (1 + shared)))
        return 1 - discordant / (risk * (1 - risk)) - correlation

    shared = 0.0 if excess(0) >= 0 else MOST_SHARED
    if excess(0) < 0 < excess(MOST_SHARED):
        shared = optimize.brentq(excess, 0, MOST_SHARED)
    common, own = rng.normal(size=cluster.max() + 1)[cluster], rng.normal(size=len(cluster))
    return special.ndtr(np.sqrt(shared) * common + np.sqrt(1 - shared) * own)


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


def event_times(
    sets: RiskSets, end: np.ndarray, eta: np.ndarray, waits: np.ndarray, oversampling: float = 1.0
) -> np.ndarray:
    """As many events as `sets` has, by proportional hazards on its own baseline. Infinite for the others.

    `waits` are standard exponential. Where cases are oversampled, the odds of being one are so many times
    the population's, in which the hazards are proportional.
    """
    knots, hazard = np.r_[sets.entry.min(), sets.slot_time], np.r_[0, sets.jumps(eta).cumsum()]
    start, stop = np.interp(sets.entry, knots, hazard), np.interp(end, knots, hazard)
    needed = (waits if oversampling == 1 else np.log1p(np.expm1(waits) / oversampling)) / np.exp(eta)
    with np.errstate(divide="ignore"):
        scale = needed / (stop - start)  # on the baseline, from which a person has the event
    cases = np.argsort(scale)[: len(sets.cases)]
    if oversampling != 1:  # a case's time is then drawn as the population's cases have theirs
        risk = -np.expm1(-scale[cases[-1]] * (stop - start) * np.exp(eta))
        reached = -np.expm1(-waits) * (risk + (1 - risk) / oversampling)
        needed[cases] = -np.log1p(-reached[cases]) / np.exp(eta[cases])
    onset = np.interp(start + needed / scale[cases[-1]], hazard, knots)
    times = np.full(len(sets), np.inf)
    times[cases] = np.clip(onset, np.nextafter(sets.entry, np.inf), end)[cases]
    return times


def exits_within_strata(sets: RiskSets, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whose exit each person takes. A stratum's exits go, in order of time, to those then at risk:
    an event in proportion to their hazards, as the partial likelihood has it, and any other by lot.
    """
    entries, exits = (
        np.lexsort((sets.entry, sets.stratum)),
        np.lexsort((~sets.event, sets.time, sets.stratum)),
    )
    hazard, chance = np.exp(eta - eta.max()), rng.random(len(sets))
    return _deal_exits(entries, exits, sets.stratum, sets.entry, sets.time, sets.event, hazard, chance)


@kernel
def _deal_exits(
    entries: np.ndarray,
    exits: np.ndarray,
    stratum: np.ndarray,
    entry: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    hazard: np.ndarray,
    chance: np.ndarray,
) -> np.ndarray:
    taken, at_risk = np.empty(len(exits), np.int64), np.empty(len(exits), np.int64)
    size = entered = 0
    for row in exits:
        while entered < len(entries):
            person = entries[entered]
            if stratum[person] != stratum[row] or entry[person] >= time[row]:
                break
            at_risk[size] = person
            size, entered = size + 1, entered + 1
        place = int(chance[row] * size)
        if event[row]:
            mass = np.cumsum(hazard[at_risk[:size]])
            place = int((mass < chance[row] * mass[-1]).sum())
        taken[at_risk[place]] = row
        size -= 1
        at_risk[place] = at_risk[size]
    return taken
