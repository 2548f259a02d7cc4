"""Everything that `riskpipe simulate` computes, as tables."""

from dataclasses import asdict, dataclass, fields
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from riskpipe.experiments.comparison.contenders import METHODS, chosen, select
from riskpipe.experiments.simulation.scoring import selection_scores
from riskpipe.experiments.simulation.truth import Scenario, Truth
from riskpipe.method.model.encoding import encode
from riskpipe.method.selectors import Sample
from riskpipe.method.selectors.naming import misnamed
from riskpipe.method.shortlist import voter_problems
from riskpipe.notices import UserError
from riskpipe.results.provenance import digest, versions
from riskpipe.results.saved import Results
from riskpipe.runner import Runner
from riskpipe.study.method import MethodSettings
from riskpipe.study.simulation import SimulationDesign

FACTORS = [field.name for field in fields(Scenario)]
MOST_COHORTS = 1_000_000


@dataclass(frozen=True)
class Replicate:
    scenario: Scenario
    number: int
    methods: tuple[str, ...]


def replicates(design: SimulationDesign) -> list[Replicate]:
    """A scenario that two entries name is drawn once, for the methods of both."""
    problems = misnamed(design.at("methods"), "methods", design.methods, METHODS)
    problems += voter_problems(design.analysis, design.at("analysis", "consensus", "voters"))
    wanted: dict[tuple[Scenario, int], dict[str, None]] = {}
    for i, entry in enumerate(design.scenarios):
        problems += misnamed(design.at("scenarios", i, "methods"), "methods", entry.methods, METHODS)
        levels: list[Any] = [getattr(entry, factor) or [None] for factor in FACTORS]
        for *factors, number in product(*levels, range(entry.replicates or design.replicates)):
            methods = dict.fromkeys(chosen(entry.methods or design.methods))
            wanted.setdefault((Scenario(*factors), number), {}).update(methods)
            if len(wanted) > MOST_COHORTS:
                raise UserError(f"{design.at('scenarios')}: the design has over {MOST_COHORTS:,} cohorts.")
    if problems:
        raise UserError(*problems)
    return [Replicate(scenario, number, tuple(methods)) for (scenario, number), methods in wanted.items()]


def describe_work(cohorts: list[Replicate]) -> str:
    scenarios, fits = len({each.scenario for each in cohorts}), sum(len(each.methods) for each in cohorts)
    return (
        f"Simulating {len(cohorts):,} cohorts in {scenarios:,} scenarios, for {fits:,} selections. "
        "The time left follows once the first are done."
    )


def design_summary(design: SimulationDesign) -> dict[str, Any]:
    settings = design.model_dump(mode="json", exclude={"output"})
    return {
        "title": design.title,
        "seed": design.seed,
        "analysis": digest(settings),
        "settings": settings,
        "versions": versions(),
    }


def simulate_design(design: SimulationDesign, cohorts: list[Replicate], runner: Runner) -> Results:
    # Shuffled, so that the first tasks foretell the time of the rest.
    order = runner.rng("order").permutation(len(cohorts))
    shared = (design.analysis, Runner(design.seed))
    parts = runner.map("simulated cohorts", _run, shared, [cohorts[i] for i in order])
    each = pd.DataFrame([row for at in np.argsort(order) for row in parts[at]]).astype({"event_rate": float})
    groups = each.drop(columns="replicate").groupby([*FACTORS, "method"], sort=False, dropna=False)
    means, errors = groups.mean(), groups.sem()
    scores = {
        name + suffix: table[name] for name in means for suffix, table in [("", means), ("_error", errors)]
    }
    table = pd.DataFrame({"replicates": groups.size()} | scores).drop(columns="cut_short_error").reset_index()
    table.insert(len(FACTORS) + 1, "title", [METHODS[method].title for method in table.method])
    return Results({}, {"simulation": table, "simulation_replicates": each})


def _run(
    shared: tuple[MethodSettings, Runner], replicate: Replicate, _: np.random.Generator
) -> list[dict[str, Any]]:
    """A cohort's random numbers come from its scenario, so a larger design repeats a smaller one's."""
    settings, streams = shared
    factors, truth = asdict(replicate.scenario), Truth.of(replicate.scenario)
    runner = streams.under(f"{list(factors.values())} {replicate.number}")
    training, test = truth.draw(runner.rng("training")), truth.draw(runner.rng("test"))
    sample, rows = Sample(training, encode(training), settings, runner), []
    for method in replicate.methods:
        selection = select(method, sample)
        scores = selection_scores(selection.selected, truth.true)
        scores |= truth.scores(selection.model(), selection.linear, test)
        identity = factors | {"replicate": replicate.number + 1, "method": method}
        rows.append(identity | scores | {"cut_short": selection.cut_short})
    return rows
