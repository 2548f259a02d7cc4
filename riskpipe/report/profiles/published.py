"""The published profile's verdict and Methods. It controls no error rate, so it has words of its own."""

from collections.abc import Iterator

import pandas as pd

from riskpipe.report.blocks import Block, Paragraph
from riskpipe.report.lookups import REPORTED, estimates, fdr, having
from riskpipe.report.profiles import Profile
from riskpipe.report.words import Words, plural, sentences
from riskpipe.results.saved import Results


def _verdict(results: Results, words: Words) -> list[Block]:
    nominal, factors = having(results, "supported"), results.tables["factors"]
    surviving = factors.variable[factors.q_value <= results.summary["fdr"]].tolist()
    answer = (
        f"Of {plural(int(factors.shortlisted.sum()), 'predictor')} in the published pipeline's model of "
        f"{words.outcome}, {len(nominal) or 'none'} {'has' if len(nominal) < 2 else 'have'} a Wald p-value "
        f"below 0.05{': ' if nominal else ''}{words.names(nominal, 8)}."
    )
    if (
        len(estimates(results))
        and estimates(results)[words.effect.column].isna().all()
        and not words.hides_counts
    ):
        answer = f"The published pipeline's model of {words.outcome} could not be estimated on these data."
    problem = (
        "A Wald p-value here is not a finding. The published pipeline tests predictors on the data that "
        "chose them, so its p-values are too small, its intervals too narrow, and it reports predictors "
        "even in pure noise. The default analysis, which pays for the search, supports "
        f"{words.names(surviving) or 'nothing'} at a false discovery rate of {fdr(results)}."
    )
    return [Paragraph(answer, "verdict"), Paragraph(problem, "warning")]


def _forest_key(table: pd.DataFrame) -> str:
    return "Bars are Wald 95% intervals, which ignore the search that chose these predictors."


def _table_key(table: pd.DataFrame, words: Words) -> str:
    penalised = words.wording.penalised_estimates
    return sentences(
        "Wald p-values and intervals ignore the search that chose these predictors. The default's q-value "
        "pays for it: it is the lowest false discovery rate at which the default analysis would support the "
        "predictor.",
        f"Crude {words.effect.name}s are {penalised}." if penalised else "",
    )


def _adjusted_for(results: Results, verdict: str) -> list[str]:
    return ["every other predictor in the model"]


def _methods(results: Results, words: Words) -> list[str]:
    model = words.wording.plain_model
    return [
        f"Following Dahia et al. 2025, the shortlist entered one {model} model, with Wald tests and 95% "
        "intervals. Separated or unconverged estimates are not given. For comparison, q-values come from "
        "riskpipe's default analysis, which controls the false discovery rate over all the candidates "
        "(Benjamini and Hochberg 1995)."
    ]


def _limitations(results: Results) -> Iterator[str]:
    yield (
        "The model was tested on the data that selected its predictors, so its p-values and intervals "
        "are too optimistic and do not control false findings."
    )


PUBLISHED = Profile(
    in_final_model=REPORTED,
    corrects_estimates=False,
    tests_each_level=True,
    verdict_names={"supported": "Wald p < 0.05", "suggestive": "in the model"},
    tallied={"supported": "with Wald p < 0.05"},
    plain_interval="Wald",
    headline_interval=" (Wald 95% CI)",
    test_headings=("Wald p", "Default's q"),
    subgroup_analysis="The default analysis",
    subtitle="Published profile",
    terminal_caution="The published profile tests predictors on the data that chose them: expect false "
    "findings.",
    terminal_title="Wald p < 0.05",
    coding="Numbers were grouped at given cut points or quartiles, and missing values formed a category.",
    ranking_purpose="These stages chose the predictors of the model.",
    candidate_p="Wald p is the smallest among a predictor's levels.",
    why_one_fails="separation, or a fit that did not converge",
    why_some_fail="separation or a fit that did not converge",
    verdict=_verdict,
    forest_key=_forest_key,
    table_key=_table_key,
    adjusted_for=_adjusted_for,
    methods=_methods,
    limitations=_limitations,
)
