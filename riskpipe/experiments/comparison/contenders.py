"""Everything that can be compared: the selectors, and riskpipe's own two profiles."""

from collections.abc import Collection, Sequence

import numpy as np

from riskpipe.designs.response import Response
from riskpipe.method import procedure
from riskpipe.method.findings import wald_findings
from riskpipe.method.selectors import SELECTORS, Sample, Selection, Selector
from riskpipe.method.selectors.naming import misnamed
from riskpipe.method.selectors.sample import FEATURES
from riskpipe.method.shortlist import rank, voter_problems
from riskpipe.runner import Runner
from riskpipe.study import Study


def default_profile(sample: Sample, rng: np.random.Generator) -> Selection:
    """It selects the supported findings, predicts by the final model, and ranks by the Borda count."""
    arguments = (sample.dataset, sample.encoding, sample.settings.changed(profile="default"))
    runner = Runner.inside(rng)
    claims = procedure.claim(*arguments, runner)
    return Selection(
        np.isin(sample.candidates, [term.variable for term in claims.terms]),
        lambda: -1.0 * rank(*arguments, runner).consensus.borda_rank,
        lambda: (
            claims.search.modeller.fit([*claims.search.forced, *claims.terms])
            .predictor(claims.chosen_below)
            .predict
        ),
        linear=False,
    )


def published_profile(sample: Sample, rng: np.random.Generator) -> Selection:
    """It selects what has a Wald p below 0.05 in the model of its shortlist, which is what predicts."""
    fit = procedure.fit(sample.dataset, sample.settings.changed(profile="published"), Runner.inside(rng))
    ranking = fit.ranking
    assert ranking
    return Selection(
        np.isin(sample.candidates, [each.reported.term.variable for each in wald_findings(fit.final)]),
        lambda: -1.0 * ranking.consensus.borda_rank,
        lambda: fit.final.modeller.fit(fit.final.terms).predictor().predict,
        linear=False,
    )


PROFILE_SELECTORS = {
    "riskpipe_default": Selector("riskpipe (default)", default_profile, slow=True),
    "riskpipe_published": Selector("riskpipe (published)", published_profile, slow=True),
}
METHODS = SELECTORS | PROFILE_SELECTORS
FORCED_ALONE = "no candidates"  # selects nothing: the accuracy to beat


def chosen(names: Sequence[str]) -> list[str]:
    return list(names or METHODS)


def _obstacles(names: Collection[str], features: Collection[str]) -> list[str]:
    unmet = {each for name in names for each in METHODS[name].cannot_allow_for if each in features}
    return [words for each, words in FEATURES.items() if each in unmet]


def unsuited(names: Sequence[str], response: Response) -> list[str]:
    """The methods that cannot work with this outcome or design."""
    return [name for name in names if _obstacles([name], response.features)]


def why_unsuited(names: Sequence[str], response: Response) -> str:
    """What they cannot allow for, such as "censoring or clusters"."""
    return " or ".join(_obstacles(names, response.features))


def select(name: str, sample: Sample) -> Selection:
    """A method's random numbers are its own, so its answer does not depend on what it is compared with."""
    if name == FORCED_ALONE or not sample.candidates:  # none may vary in a resample
        nothing = np.zeros(len(sample.candidates), bool)
        return Selection(nothing, lambda: 1.0 * nothing, lambda: sample.regression(nothing))
    return METHODS[name].select(sample, sample.runner.rng(name))


def method_problems(study: Study) -> list[str]:
    """Unknown or repeated names among the voters and the methods to compare, and voters that cannot work."""
    where = study.at("consensus", "voters")
    features = [each for each in FEATURES if getattr(study.outcome if each == "time" else study, each)]
    unfit = [
        f"{where}: `{name}` cannot allow for {' or '.join(unmet)}, so it cannot vote here. Remove it."
        for name in study.consensus.voters
        if name in SELECTORS and (unmet := _obstacles([name], features))
    ]
    compared = misnamed(study.at("compare", "methods"), "compare.methods", study.compare.methods, METHODS)
    return voter_problems(study, where) + unfit + compared
