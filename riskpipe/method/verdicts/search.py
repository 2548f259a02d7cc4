"""What can be claimed: a search of all the candidates, with a test that pays for the whole of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from riskpipe.method.model.fitting import FittedModel, Model, Modeller
from riskpipe.method.model.shapes import TREND_SHARE
from riskpipe.method.model.terms import Key, Term
from riskpipe.method.verdicts.adjustment import missing_curve
from riskpipe.method.verdicts.scores import Scorer, Scores
from riskpipe.stats.combining import cauchy

PLAIN = 0.05  # the ordinary significance level, which nothing that is claimed may miss
LOOK_AHEAD = 5  # a candidate may enter on the strength of this many findings still to come
NEAR = 5  # a score test within this factor of what it must beat earns a full fit
PEOPLE_A_COLUMN = 2  # of the rarer class; a larger model could fit anything
FAR = 1e-6  # below it, two forms that fit nearly alike can have p-values orders of magnitude apart
ABOUT_AS_GOOD = 6.0  # a fit whose χ² is within this of another's: a likelihood ratio of 20


@dataclass(frozen=True)
class Test:
    term: Term  # the form to quote
    raw: float  # the p-value of that form alone
    p_value: float  # of the variable, in all its forms together
    weight: float  # its part of the error budget, where an equal part is 1

    @property
    def weighted(self) -> float:
        return self.p_value / self.weight

    @property
    def choice(self) -> float:
        """The factor on a significance level that allows for the choice of form."""
        least = (self.term.share or TREND_SHARE) if self.p_value < FAR else 0.0
        return min(max(self.raw / max(self.p_value, 1e-300), least), 1.0)


@dataclass(frozen=True, kw_only=True)
class Search:
    modeller: Modeller
    scorer: Scorer
    forced: tuple[Term, ...]  # the confounders and the prespecified exposures
    forms: dict[int, tuple[Term, ...]]  # of each candidate
    weights: dict[int, np.ndarray]  # of each candidate, for a protective and for a harmful effect
    fdr: float
    curves: tuple[Term, ...] = ()  # further forms of variables in the model, which adjust the others

    def threshold(self, findings: int) -> float:
        """The weighted p-value that each of this many findings must reach."""
        return self.fdr * findings / max(len(self.forms), 1)

    def level(self, test: Test, findings: int) -> float:
        """The p-value that this test must reach, as one of so many findings."""
        return min(self.threshold(findings) * test.weight, PLAIN)

    def curved(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        variables, keys = {term.variable for term in terms}, {term.key for term in terms}
        return (
            *terms,
            *(each for each in self.curves if each.variable in variables and each.key not in keys),
        )

    def without(self, variable: int, beside: Sequence[Term]) -> tuple[Term, ...]:
        return self.curved([other for other in (*self.forced, *beside) if other.variable != variable])

    def around(self, term: Term, beside: Sequence[Term]) -> tuple[Term, ...]:
        """The model that tests a term: the other variables with their curves, and then the term."""
        return (*self.without(term.variable, beside), term)

    def run(self) -> tuple[list[Test], tuple[Term, ...]]:
        """The supported tests, strongest first, and the curves."""
        search, entered = self._forward()
        supported = search._backward(entered)
        inside = {term.variable for term in (*self.forced, *(test.term for test in supported))}
        return supported, tuple(curve for curve in search.curves if curve.variable in inside)

    def _forward(self) -> tuple["Search", list[Term]]:
        """Add the strongest candidate while it comes near the threshold, keeping the model's shapes right."""
        dataset = self.modeller.dataset
        most_columns = dataset.response.information // PEOPLE_A_COLUMN
        search, entered, tried = self, list[Term](), set[Key]()
        while sum(len(term.contrasts) for term in (*entered, *search.curves)) < most_columns:
            model = Model.fit(dataset, search.curved([*self.forced, *entered]))
            if curve := missing_curve(model, self.scorer, tried):
                search = replace(search, curves=(*search.curves, curve))
                continue
            outside = sorted(self.forms.keys() - {term.variable for term in entered})
            strongest = search._strongest(self.scorer.scores(model, outside), entered)
            if strongest is None:
                break
            entered.append(strongest.term)
        return search, entered

    def _strongest(self, scores: dict[int, Scores], beside: list[Term]) -> Test | None:
        """The candidate that should enter next, if any comes near enough."""
        findings, strongest = len(beside) + LOOK_AHEAD, None
        to_beat = min(self.threshold(findings), self.fdr)
        rough = {j: self.rough_test(each).weighted for j, each in scores.items()}
        for j in sorted(rough, key=rough.__getitem__):
            if rough[j] > NEAR * to_beat:
                break
            test = self.full_test(scores[j], beside, findings)
            if test.weighted < to_beat:
                strongest, to_beat = test, test.weighted
            # A robust p-value says whether a term is real, but not which fits best. The score test does.
            if self.modeller.dataset.response.has_robust_tests and to_beat <= self.threshold(1):
                break
        return strongest

    def _backward(self, terms: list[Term]) -> list[Test]:
        """Remove the weakest until the rest pass in their joint model, each in its quoted form."""
        requoted = 0
        while True:
            tests = sorted(
                (self.test(term.variable, terms, len(terms)) for term in terms), key=lambda t: t.weighted
            )
            failing = [test.term.variable for test in tests if test.p_value > self.level(test, len(terms))]
            if failing:
                terms = [term for term in terms if term.variable != failing[-1]]
            elif {test.term for test in tests} != set(terms) and requoted < 3:
                terms, requoted = [test.term for test in tests], requoted + 1
            else:
                return tests

    def test(self, variable: int, beside: Sequence[Term], findings: int) -> Test:
        """Of a candidate, beside the other variables of `beside`, as one of so many findings."""
        forms = self.scorer.variables[variable].forms
        if len(forms) == 1:
            return self.full_test(Scores(forms, np.ones(1), True), beside, findings)
        model = Model.fit(self.modeller.dataset, self.without(variable, beside))
        return self.full_test(self.scorer.scores(model, [variable])[variable], beside, findings)

    def rough_test(self, scores: Scores) -> Test:
        best = int((scores.p_values / scores.shares).argmin())
        weight = self._weight(scores.forms[0].variable, best == 0, scores.harmful)
        return Test(scores.forms[best], float(scores.p_values[best]), scores.p_value, weight)

    def full_test(self, scores: Scores, beside: Sequence[Term], findings: int) -> Test:
        """The main form and the best of the others are fitted. The rest keep their distance from that one."""
        forms, p_values = scores.forms, np.maximum(scores.p_values, 1e-300)
        fitted = [0, 1 + int(p_values[1:].argmin())] if len(forms) > 1 else [0]
        models = {at: self.modeller.fit(self.around(forms[at], beside)) for at in fitted}
        exact = {at: max(model.p_value(forms[at]), 1e-300) for at, model in models.items()}
        p_values = np.minimum(p_values / p_values[fitted[-1]] * exact[fitted[-1]], 1)
        p_values[0] = exact[0]
        best = min(fitted, key=lambda at: exact[at] / forms[at].share)
        if len(fitted) > 1 and exact[best] <= self.threshold(1) / 100:  # far past the threshold, fit decides
            best = fitted[-1] if self._gain(models[0], models[fitted[-1]]) > ABOUT_AS_GOOD else 0
        weight = self._weight(forms[0].variable, best == 0, bool(models[0].estimates(forms[0])[0] > 0))
        test = Test(forms[best], exact[best], cauchy(p_values, scores.shares), weight)
        return self._as_a_line(test, models[best], beside, findings) or test

    def _as_a_line(self, test: Test, best: FittedModel, beside: Sequence[Term], findings: int) -> Test | None:
        """The same test in the measurement's own units, where a line fits and bears the verdict out."""
        level, lines = self.level(test, findings), [t for t in self.forms[test.term.variable] if not t.share]
        models = {line: self.modeller.fit(self.around(line, beside)) for line in lines}
        for line in sorted(lines, key=lambda line: self._gain(models[line], best)):
            raw = models[line].p_value(line)
            if self._gain(models[line], best) <= ABOUT_AS_GOOD and (raw <= level or test.p_value > level):
                return replace(test, term=line, raw=raw)
        return None

    def _gain(self, model: FittedModel, other: FittedModel) -> float:
        return self.modeller.dataset.response.gain(model.linear_predictor, other.linear_predictor)

    def _weight(self, variable: int, has_direction: bool, harmful: bool) -> float:
        weights = self.weights[variable]
        return float(weights[int(harmful)] if has_direction else weights.mean())
