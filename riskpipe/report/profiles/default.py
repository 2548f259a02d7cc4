"""The default profile's verdict and Methods: a search that controls the false discovery rate."""

import math
from collections.abc import Iterator

import pandas as pd

from riskpipe.report.blocks import Block, Paragraph
from riskpipe.report.lookups import fdr, further_terms, having, interval_levels
from riskpipe.report.profiles import Profile
from riskpipe.report.words import Words, count, number, percent, plural, sentences
from riskpipe.results.saved import Results


def _verdict(results: Results, words: Words) -> list[Block]:
    supported, suggestive = having(results, "supported"), having(results, "suggestive")
    rate, n = fdr(results), len(supported)
    if not results.summary["candidates"]:
        named = words.names(having(results, "prespecified"))
        return [Paragraph(f"The association of {words.outcome} with {named} was estimated.", "verdict")]
    if supported:
        answer = (
            f"{plural(n, 'predictor is', 'predictors are')} associated with {words.outcome}, at a false "
            f"discovery rate of {rate}: {words.names(supported)}."
        )
    else:
        answer = (
            f"No candidate's association with {words.outcome} is supported, at a false discovery rate of "
            f"{rate}. That is a result, but it does not rule out smaller effects."
        )
    remarks = [f"On average, at most about {rate} of such findings are false."] if supported else []
    if suggestive:
        remarks.append(
            f"{words.names(suggestive)} ranked high but {'is' if len(suggestive) == 1 else 'are'} only "
            "suggestive: chance alone would produce such a list."
        )
    if exposures := having(results, "prespecified"):
        remarks.append(f"Chosen beforehand, and so reported whatever the result: {words.names(exposures)}.")
    if "detectable" in results.tables:
        remarks.append(_limits(results, words))
    return [Paragraph(answer, "verdict"), Paragraph(" ".join(remarks))]


def _limits(results: Results, words: Words) -> str:
    table = results.tables["detectable"]
    least = table.set_index(table.share_exposed.fillna(0))[words.effect.column]
    unit = "" if words.effect.is_ratio else results.summary["outcome"]["unit"]
    sizes = {
        share: f"{number(least[share], 2)} {unit}".strip().replace(" %", "%") for share in (0, 0.2, 0.05)
    }
    if math.isinf(least[0.2]):
        return "This study is too small to detect reliably any exposure that one person in five has."
    name = words.effect.name
    article = "an" if name[0] in "aeiou" else "a"
    rare = "of any size" if math.isinf(least[0.05]) else f"below {sizes[0.05]}"
    costs = table.get("design_effect", pd.Series()).dropna()
    return sentences(
        f"This study could well have missed (under 80% power) {article} {name} below {sizes[0]} per standard "
        f"deviation of a measurement, below {sizes[0.2]} for an exposure that one person in five has, or "
        f"{rare} for one in twenty.",
        f"That allows for a design effect of {number(costs.iloc[0], 2)}, the median among its predictors."
        if len(costs)
        else "",
        "A factor that whole clusters share may need to be stronger." if words.design.clustered else "",
    )


def _forest_key(table: pd.DataFrame) -> str:
    key = "Lines are 95% intervals."
    if (table.verdict != "prespecified").any():
        levels = interval_levels(table)
        key = (
            "Squares, lines and numbers allow for the search: a selected predictor's estimate is corrected "
            f"for the winner's curse, and its interval widened{f' (to {levels})' if levels else ''}. Pale "
            "bars are ordinary 95% intervals."
        )
    if table.variable.duplicated().any():
        key += " A predictor is judged on all its levels together."
    return key


def _table_key(table: pd.DataFrame, words: Words) -> str:
    counted = "Counts are of people in whom the predictor was recorded; the models keep everyone."
    if not (levels := interval_levels(table)):
        return counted
    return (
        "The ordinary estimate, its interval and p treat a predictor as if it had been chosen "
        "beforehand, so they flatter a selected one. Allowing for selection, the estimate is corrected for "
        f"the winner's curse and the interval has a level of {levels}. Each p tests all of a predictor's "
        f"levels together; q is the false discovery rate that it reaches among all the candidates. {counted}"
    )


def _adjusted_for(results: Results, verdict: str) -> list[str]:
    supported = having(results, "supported")
    if verdict == "supported":
        return ["each other"] if len(supported) > 1 else []
    return ["the supported predictors"] if supported else []


def _methods(results: Results, words: Words) -> list[str]:
    method, model, rate = results.summary["method"], words.wording.model, fdr(results)
    curves = method["curves_below"]
    significant = f" with p < {method['significant']:g}" if method["claims_must_be_significant"] else ""
    held_back = "A tenth" if method["held_back"] == 0.1 else percent(method["held_back"])
    further = [
        f"The models of the {verdict} predictors were fitted{terms.removeprefix(';')}."
        for verdict in ("prespecified", "supported")
        if "further_terms" in results.tables and (terms := further_terms(results, words, verdict))
    ]
    if not results.summary["candidates"]:
        return [
            f"Estimates came from {model}. A further form of an adjustment variable was added where that "
            f"improved the fit at p ≤ {curves:g}.{method['skewed']}",
            *further,
        ]
    ranked = "rankings" in results.tables
    suggestive = f" Those on the shortlist{significant} are called suggestive." if ranked else ""
    return [
        f"Verdicts came from a {'separate ' if ranked else ''}search of all the candidates, by {model}. "
        f"A categorical predictor was tested whole. {method['forms']} "
        "Candidates were added in order of evidence, and the weakest then removed until all that remained "
        f"met the Benjamini–Hochberg criterion in their joint model, at a false discovery rate of {rate} "
        f"counted over all {count(results.summary['candidates'])} candidates (Benjamini and Hochberg "
        f"1995).{words.weighting_method} {held_back} of the error budget was held back, as a margin. "
        f"We call those that remained{significant} supported. To adjust fully for a variable in the "
        f"model, a further form of it was added where that improved the fit at p ≤ {curves:g}."
        f"{method['skewed']} Every other "
        f"candidate was tested by adding it alone to that model{method['far_candidates']}.{suggestive}",
        *further,
        "Estimates of selected predictors were corrected for the winner's curse, by weighing the mean of the "
        "conditional likelihood (Ghosh et al. 2008) against the plain estimate (Zhong and Prentice 2008), "
        "and their intervals widened to control the false coverage rate (Benjamini and Yekutieli 2005). "
        "Uncorrected estimates with ordinary 95% intervals are given beside them.",
    ]


def _limitations(results: Results) -> Iterator[str]:
    if results.summary["supported"]:
        rate = fdr(results)
        yield f"On average, up to about {rate} of the predictors supported by such a search are false."
        if "validation" not in results.summary:
            yield "These findings have not been tried in other people."


DEFAULT = Profile(
    in_final_model=("prespecified", "supported"),
    corrects_estimates=True,
    tests_each_level=False,
    verdict_names={},
    tallied={"supported": "supported", "suggestive": "suggestive"},
    plain_interval="ordinary",
    headline_interval=", allowing for selection",
    test_headings=("p", "q"),
    subgroup_analysis="The analysis",
    terminal_title="Supported at a false discovery rate of {fdr:g}%",
    missing_is_no_finding="It earns no rank and makes no finding.",
    all_findings_hold="Every supported finding holds in each sensitivity analysis that could be done.",
    ranking_purpose="These stages answer a looser question than the verdicts do: what looks most promising?",
    candidate_p="p is from the final model, with the predictor added if it is not there. It allows for the "
    "choice of form, so it can differ from the p beside the estimate.",
    why_one_fails="too few people, or other terms that determine it",
    why_some_fail="too few people, or other terms fix them",
    verdict=_verdict,
    forest_key=_forest_key,
    table_key=_table_key,
    adjusted_for=_adjusted_for,
    methods=_methods,
    limitations=_limitations,
)
