"""What can be claimed: a search of all the candidates, with a test that pays for the whole of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskpipe.dataset import Dataset
from riskpipe.method.model.encoding import Encoding
from riskpipe.method.model.fitting import Model, Modeller
from riskpipe.method.model.terms import Key, Term
from riskpipe.method.verdicts.scores import Scorer
from riskpipe.runner import Runner, batches

PLAIN = 0.05  # the ordinary significance level, which nothing that is claimed may miss
LOOK_AHEAD = 5  # a candidate may enter on the strength of this many findings still to come
NEAR = 10  # a score test within this factor of the threshold earns a full fit
FULL_FITS = 12  # at each step, of the terms with the best score tests
PEOPLE_A_COLUMN = 2  # of the rarer class; a larger model could fit anything
CURVED = 0.002  # the p-value from which a variable in the model gets a further form


@dataclass(frozen=True)
class Test:
    term: Term
    raw: float  # the p-value of this form
    weight: float  # this test's part of the error budget, where an equal part is 1

    @property
    def p_value(self) -> float:
        """Having paid for the choice of form."""
        return min(self.raw / self.term.share, 1.0)

    @property
    def weighted(self) -> float:
        return self.raw / self.weight


@dataclass(frozen=True)
class Search:
    modeller: Modeller
    forced: tuple[Term, ...]  # the confounders and the prespecified exposures
    forms: dict[int, tuple[Term, ...]]  # of each candidate
    weights: dict[Key, np.ndarray]
    fdr: float
    # Further forms of variables in the model. A variable whose shape is wrong is only partly adjusted for,
    # and in a large cohort its correlates would then look like risk factors.
    curves: tuple[Term, ...] = ()

    def threshold(self, findings: int) -> float:
        """The weighted p-value that each of this many findings must reach."""
        return self.fdr * findings / max(len(self.forms), 1)

    def level(self, test: Test, findings: int) -> float:
        """The p-value that this test must reach, as one of so many findings."""
        return min(self.threshold(findings) * test.weight, PLAIN)

    def curved(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        variables = {term.variable for term in terms}
        return (*terms, *(curve for curve in self.curves if curve.variable in variables))

    def around(self, term: Term, beside: Sequence[Term]) -> tuple[Term, ...]:
        """The model that tests a term: the other variables with their curves, and then the term."""
        return (
            *self.curved([other for other in (*self.forced, *beside) if other.variable != term.variable]),
            term,
        )

    def test(self, term: Term, beside: Sequence[Term]) -> Test:
        model = self.modeller.fit(self.around(term, beside))
        harmful = model.estimates(term)[0] > 0
        return Test(term, model.p_value(term), float(self.weights[term.key][int(harmful)]))

    def best(self, terms: Sequence[Term], beside: Sequence[Term]) -> Test:
        return min((self.test(term, beside) for term in terms), key=lambda test: test.weighted)

    def run(self, encoding: Encoding) -> tuple[list[Test], tuple[Term, ...]]:
        """The supported tests, and the curves.

        Candidates are added while they come near the threshold; then the weakest goes until the rest pass.
        """
        search, terms = self._forward(encoding)
        while terms:
            tests = sorted((search.test(term, terms) for term in terms), key=lambda test: test.weighted)
            failing = [test for test in tests if test.raw > self.level(test, len(terms))]
            if not failing:
                inside = {term.variable for term in (*self.forced, *terms)}
                return tests, tuple(curve for curve in search.curves if curve.variable in inside)
            terms.remove(failing[-1].term)
        return [], search.curved(self.forced)[len(self.forced) :]

    def _forward(self, encoding: Encoding) -> tuple["Search", list[Term]]:
        """Add the strongest candidate while it comes near the threshold, keeping the model's shapes right."""
        dataset = self.modeller.dataset
        scorer = Scorer.of([term for forms in encoding.forms.values() for term in forms], dataset.values)
        most_columns = dataset.response.information // PEOPLE_A_COLUMN
        search, entered, tried = self, list[Term](), set[Key]()
        while sum(len(term.contrasts) for term in (*entered, *search.curves)) < most_columns:
            model = Model.fit(dataset, search.curved([*self.forced, *entered]))
            scores = scorer.p_values(model)
            if curve := _missing_curve(model, scores, tried):
                search = replace(search, curves=(*search.curves, curve))
                continue
            threshold = min(self.threshold(len(entered) + LOOK_AHEAD), self.fdr)
            promising = self._promising(model, scores, threshold)
            if not promising or (strongest := search._next(promising, entered)).weighted > threshold:
                break
            entered.append(strongest.term)
        return search, entered

    def _promising(self, model: Model, scores: dict[Term, float], threshold: float) -> list[Term]:
        """The forms of candidates outside the model whose score tests make them worth a full fit."""
        outside = self.forms.keys() - {term.variable for term in model.terms}
        weighted = {t: p / self.weights[t.key].max() for t, p in scores.items() if t.variable in outside}
        near = [term for term, p in weighted.items() if p <= NEAR * threshold]
        return sorted(near, key=weighted.__getitem__)[:FULL_FITS]

    def _next(self, promising: Sequence[Term], beside: Sequence[Term]) -> Test:
        """A robust p-value says whether a term is real, but not which fits best: a skewed predictor's line
        has few degrees of freedom. So of those that pass the strictest threshold, the best score test
        enters."""
        tests = [self.test(term, beside) for term in promising]
        robust = self.modeller.dataset.response.has_robust_tests
        clear = [test for test in tests if robust and test.weighted <= self.threshold(1)]
        return clear[0] if clear else min(tests, key=lambda test: test.weighted)


def _missing_curve(model: Model, scores: dict[Term, float], tried: set[Key]) -> Term | None:
    """A further form, not yet `tried`, of a variable in the model, if one adds to it."""
    inside = {term.variable for term in model.terms}
    tried |= {term.key for term in model.terms}
    for term in sorted(scores, key=scores.__getitem__):
        if scores[term] <= CURVED and term.variable in inside and term.key not in tried:
            tried.add(term.key)
            if model.p_value_of_adding(term) <= CURVED:
                return term
    return None


def forced_terms(dataset: Dataset, encoding: Encoding) -> tuple[Term, ...]:
    """An ordinal exposure is reported by level, unless the study asks for its slope."""
    terms = encoding.usual(dataset.having("adjusted for"))
    for j in encoding.among(dataset.having("prespecified")):
        variable = dataset.variables[j]
        by_level = variable.kind == "ordinal" and variable.per is None and variable.form == "any"
        terms.append(encoding.groups[j] if by_level else encoding.forms[j][0])
    return tuple(terms)


def adjustment_terms(dataset: Dataset, encoding: Encoding) -> tuple[Term, ...]:
    """The forced variables with their curves, as the search would begin with them."""
    forced = forced_terms(dataset, encoding)
    own = replace(encoding, forms={term.variable: encoding.forms[term.variable] for term in forced})
    return (*forced, *Search(Modeller(dataset), forced, {}, {}, PLAIN).run(own)[1])


def added_tests(
    search: Search, supported: list[Test], variables: list[int], runner: Runner
) -> dict[int, Test]:
    """Each variable's test: within the supported model, or added to it alone."""
    tests = {test.term.variable: test for test in supported}
    outside = [j for j in variables if j not in tests]
    shared = (search, [test.term for test in supported])
    for part in runner.map("tests", _added, shared, batches(outside, 10)):
        tests |= {test.term.variable: test for test in part}
    return {j: tests[j] for j in variables}


def _added(shared: tuple[Search, list[Term]], variables: Sequence[int], _: np.random.Generator) -> list[Test]:
    search, beside = shared
    return [search.best(search.forms[j], beside) for j in variables]
