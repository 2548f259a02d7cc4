"""The method, once: a dataset in, a fit out. A fold or a subgroup is only another call."""

from dataclasses import dataclass, replace

import numpy as np

from riskpipe.dataset import Dataset
from riskpipe.runner import Runner
from riskpipe.stages.budget import weights
from riskpipe.stages.claims import Search, Test, added_tests, forced_terms
from riskpipe.stages.encode import Encoding, as_published, encode
from riskpipe.stages.imputation import complete, impute_task
from riskpipe.stages.model import Bars, Modeller, Predictor
from riskpipe.stages.ranking import Ranking, rank
from riskpipe.stages.terms import Term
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
    def chosen_below(self) -> Bars:
        return {test.term.key: self.search.level(test, len(self.supported)) for test in self.supported}


@dataclass(frozen=True)
class Fit:
    dataset: Dataset
    settings: MethodSettings
    encoding: Encoding  # the profile's
    ranking: Ranking | None  # none where there are no candidates
    claims: Claims
    modeller: Modeller  # the profile's, which fits the terms below
    forced: list[Term]
    shortlist: list[Term]
    final: list[Term]  # the supported or, as published, the shortlist
    chosen_below: Bars  # of those terms; none as published, which corrects nothing

    @property
    def candidates(self) -> list[int]:
        return list(self.claims.search.forms)

    @property
    def confounders(self) -> list[Term]:
        return [term for term in self.forced if self.dataset.variables[term.variable].role == "adjusted for"]

    def predictors(self) -> dict[str, Predictor]:
        models = {
            "final": self.forced + self.final,
            "shortlist": self.forced + self.shortlist,
            "adjust_for alone": self.confounders,
        }
        if not self.ranking:
            del models["shortlist"]
        return {name: self.modeller.fit(terms).predictor(self.chosen_below) for name, terms in models.items()}

    def predict(self, values: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each model's risk, or expected value, for other people."""
        draws = [values]
        if self.modeller.completed:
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
    published = settings.profile == "published"
    coded = as_published(encoding, dataset) if published else encoding
    ranking, claims = runner.together(
        lambda: rank(dataset, coded, settings, runner) if candidates else None,
        lambda: claim(dataset, encoding, settings, runner),
    )
    shortlisted = ranking.shortlist if ranking else []
    if published:
        forced = coded.usual(dataset.having("adjusted for", "prespecified"))
        shortlist = coded.usual(shortlisted)
        modeller = Modeller(dataset, as_published=True)
        return Fit(dataset, settings, coded, ranking, claims, modeller, forced, shortlist, shortlist, {})
    search = claims.search
    tests = added_tests(search, claims.supported, shortlisted, runner.under("shortlist")).values()
    forced, shortlist = list(search.forced), [test.term for test in tests]
    among_the_best = {test.term.key: len(tests) / len(candidates) * test.weight for test in tests}
    bars = {**among_the_best, **claims.chosen_below}
    return Fit(
        dataset, settings, coded, ranking, claims, search.modeller, forced, shortlist, claims.terms, bars
    )


def claim(dataset: Dataset, encoding: Encoding, settings: MethodSettings, runner: Runner) -> Claims:
    missing = settings.missing
    imputations = missing.imputations if missing.method == "mice" and np.isnan(dataset.values).any() else 0
    completed = runner.map("imputation", impute_task, dataset, [missing.sweeps] * imputations)
    modeller = Modeller(dataset, tuple(completed))
    forms = {j: encoding.forms[j] for j in encoding.among(dataset.having("candidate"))}
    shares = runner.call("error budget", weights, dataset, [term for each in forms.values() for term in each])
    search = Search(modeller, forced_terms(dataset, encoding), forms, shares, settings.fdr)
    supported, curves = runner.call("search", Search.run, search, encoding)
    return Claims(replace(search, curves=curves), supported)
