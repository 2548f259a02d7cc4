"""The method, once: a dataset in, a fit out. A fold or a subgroup is only another call."""

from dataclasses import dataclass, replace

import numpy as np

from riskpipe.dataset import Dataset
from riskpipe.method.model.encoding import Encoding, encode
from riskpipe.method.model.fitting import Modeller, Predictor, Thresholds
from riskpipe.method.model.imputation import complete, impute_task
from riskpipe.method.model.terms import Term
from riskpipe.method.profiles import PROFILES
from riskpipe.method.shortlist import Ranking, rank
from riskpipe.method.verdicts.budget import weights
from riskpipe.method.verdicts.search import Search, Test, added_tests, forced_terms
from riskpipe.runner import Runner
from riskpipe.study.method import MethodSettings


@dataclass(frozen=True)
class Claims:
    """The default profile's verdicts. They do not depend on the ranking."""

    search: Search
    supported: list[Test]

    @property
    def terms(self) -> list[Term]:
        return [test.term for test in self.supported]

    @property
    def chosen_below(self) -> Thresholds:
        return {test.term.key: self.search.level(test, len(self.supported)) for test in self.supported}


@dataclass(frozen=True, kw_only=True)
class FinalModel:
    """A profile's conclusion: the terms of its model, and how they are fitted."""

    modeller: Modeller
    forced: list[Term]
    shortlist: list[Term]
    selected: list[Term]
    chosen_below: Thresholds  # of the shortlisted and selected terms, where their estimates are corrected

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.forced, *self.selected)

    @property
    def confounders(self) -> list[Term]:
        return [
            term
            for term in self.forced
            if self.modeller.dataset.variables[term.variable].role == "adjusted for"
        ]


@dataclass(frozen=True, kw_only=True)
class Fit:
    dataset: Dataset
    settings: MethodSettings
    encoding: Encoding  # the profile's
    ranking: Ranking | None  # none where there are no candidates
    claims: Claims
    final: FinalModel

    @property
    def candidates(self) -> list[int]:
        return list(self.claims.search.forms)

    def predictors(self) -> dict[str, Predictor]:
        final = self.final
        models = {
            "final": final.terms,
            "shortlist": (*final.forced, *final.shortlist),
            "adjust_for alone": tuple(final.confounders),
        }
        if not self.ranking:
            del models["shortlist"]
        return {
            name: final.modeller.fit(terms).predictor(final.chosen_below) for name, terms in models.items()
        }

    def predict(self, values: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each model's risk, or expected value, for other people."""
        draws = [values]
        if self.final.modeller.completed:
            missing = self.settings.missing
            draws = [complete(self.dataset, values, rng, missing.sweeps) for _ in range(missing.imputations)]
        regressions = {
            name: np.mean([p.predict(each) for each in draws], axis=0)
            for name, p in self.predictors().items()
        }
        return regressions | (self.ranking.predict(draws[0], rng) if self.ranking else {})


def fit(dataset: Dataset, settings: MethodSettings, runner: Runner) -> Fit:
    encoding = runner.call("encoding", encode, dataset)
    candidates = encoding.among(dataset.having("candidate"))
    profile = PROFILES[settings.profile]
    coded = profile.coding(encoding, dataset)
    ranking, claims = runner.together(
        lambda: rank(dataset, coded, settings, runner) if candidates else None,
        lambda: claim(dataset, encoding, settings, runner),
    )
    shortlisted = ranking.shortlist if ranking else []
    if profile.models_the_shortlist:
        final = model_of_shortlist(dataset, coded, shortlisted)
    else:
        final = model_of_findings(claims, shortlisted, runner)
    return Fit(
        dataset=dataset, settings=settings, encoding=coded, ranking=ranking, claims=claims, final=final
    )


def model_of_findings(claims: Claims, shortlisted: list[int], runner: Runner) -> FinalModel:
    search = claims.search
    tests = added_tests(search, claims.supported, shortlisted, runner.under("shortlist")).values()
    among_the_best = {test.term.key: len(tests) / len(search.forms) * test.weight for test in tests}
    return FinalModel(
        modeller=search.modeller,
        forced=list(search.forced),
        shortlist=[test.term for test in tests],
        selected=claims.terms,
        chosen_below={**among_the_best, **claims.chosen_below},
    )


def model_of_shortlist(dataset: Dataset, encoding: Encoding, shortlisted: list[int]) -> FinalModel:
    forced, shortlist = (
        encoding.usual(dataset.having("adjusted for", "prespecified")),
        encoding.usual(shortlisted),
    )
    modeller = Modeller(dataset, penalised=False)
    return FinalModel(
        modeller=modeller, forced=forced, shortlist=shortlist, selected=shortlist, chosen_below={}
    )


def claim(dataset: Dataset, encoding: Encoding, settings: MethodSettings, runner: Runner) -> Claims:
    modeller = modeller_for(dataset, settings, runner)
    forms = {j: encoding.forms[j] for j in encoding.among(dataset.having("candidate"))}
    shares = runner.call("error budget", weights, dataset, [term for each in forms.values() for term in each])
    search = Search(modeller, forced_terms(dataset, encoding), forms, shares, settings.fdr)
    supported, curves = runner.call("search", Search.run, search, encoding)
    return Claims(replace(search, curves=curves), supported)


def modeller_for(dataset: Dataset, settings: MethodSettings, runner: Runner) -> Modeller:
    missing = settings.missing
    imputations = missing.imputations if missing.method == "mice" and np.isnan(dataset.values).any() else 0
    return Modeller(
        dataset, tuple(runner.map("imputation", impute_task, dataset, [missing.sweeps] * imputations))
    )
