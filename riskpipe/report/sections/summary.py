"""The first screen: the answer, and whatever changes how to read it."""

import math
from functools import partial

from riskpipe.report.blocks import Block, Facts, Figure, Paragraph, Section
from riskpipe.report.drawing import BLUE, GREEN, MUTED
from riskpipe.report.forest import Line, forest
from riskpipe.report.verdicts import REPORTED, estimates, having, interval_levels
from riskpipe.report.words import Words, capital, count, number, percent, plural, short
from riskpipe.results import Results

MOST_LINES = 36
FEW_EVENTS_A_COEFFICIENT = 5
COLOURS = {"prespecified": GREEN, "supported": BLUE, "suggestive": MUTED}


def section(results: Results, words: Words, body: list[Section]) -> Section:
    headlines = [Paragraph(text) for each in body for text in each.headlines]
    cautions = [*_cautions(results, words), *(text for each in body for text in each.warnings)]
    warnings = [Paragraph(text, "warning") for text in cautions]
    facts: list[Block] = [_facts(results, words)] if "people" in results.summary else []
    if "run" not in results.summary["commands"]:
        return Section("Summary", [*facts, *headlines, *warnings])
    verdict = (_published_verdict if words.published else _verdict)(results, words)
    return Section("Summary", [*facts, *verdict, *warnings, *_forest(results, words), *headlines])


def _facts(results: Results, words: Words) -> Facts:
    summary = results.summary
    facts = [(count(summary["people"]), "people")]
    if words.binary:
        share = percent(summary["events"] / summary["people"], 1)
        facts.append((count(summary["events"]), "cases" if words.case_control else f"events ({share})"))
    if not summary["candidates"]:
        return Facts(facts)
    facts.append((count(summary["candidates"]), "candidate predictors"))
    if "run" in summary["commands"]:
        for verdict in ("supported",) if words.published else ("supported", "suggestive"):
            meaning = "with Wald p < 0.05" if words.published else verdict
            facts.append((count(len(having(results, verdict))), meaning))
    return Facts(facts)


def _verdict(results: Results, words: Words) -> list[Block]:
    supported, suggestive = having(results, "supported"), having(results, "suggestive")
    rate, n = f"{short(results.summary['fdr'] * 100)}%", len(supported)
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
    sentences = [f"On average, at most about {rate} of such findings are false."] * bool(supported)
    if suggestive:
        sentences.append(
            f"{words.names(suggestive)} ranked high but {'is' if len(suggestive) == 1 else 'are'} only "
            "suggestive: chance alone would produce such a list."
        )
    if exposures := having(results, "prespecified"):
        sentences.append(f"Chosen beforehand, and so reported whatever the result: {words.names(exposures)}.")
    if "detectable" in results.tables:
        sentences.append(_limits(results, words))
    return [Paragraph(answer, "verdict"), Paragraph(" ".join(sentences))]


def _limits(results: Results, words: Words) -> str:
    table = results.tables["detectable"]
    least = table.set_index(table.share_exposed.fillna(0))[words.effect]
    unit = results.summary["outcome"]["unit"] * (not words.binary)
    sizes = {
        share: f"{number(least[share], 2)} {unit}".strip().replace(" %", "%") for share in (0, 0.2, 0.05)
    }
    if math.isinf(least[0.2]):
        return "This study is too small to detect reliably any exposure that one person in five has."
    rare = "any size" if math.isinf(least[0.05]) else sizes[0.05]
    return (
        f"This study could well have missed (under 80% power) {'an' if words.binary else 'a'} "
        f"{words.effect_name} below {sizes[0]} per standard deviation of a measurement, below "
        f"{sizes[0.2]} for an exposure that one person in five has, or "
        f"{'of' if math.isinf(least[0.05]) else 'below'} {rare} for one in twenty."
    )


def _published_verdict(results: Results, words: Words) -> list[Block]:
    nominal, factors = having(results, "supported"), results.tables["factors"]
    surviving = factors.variable[factors.q_value <= results.summary["fdr"]].tolist()
    answer = (
        f"Of {plural(int(factors.shortlisted.sum()), 'predictor')} in the published pipeline's model of "
        f"{words.outcome}, {len(nominal) or 'none'} {'has' if len(nominal) < 2 else 'have'} a Wald p-value "
        f"below 0.05{': ' if nominal else ''}{words.names(nominal, 8)}."
    )
    if len(estimates(results)) and estimates(results)[words.effect].isna().all() and words.min_count < 2:
        answer = f"The published pipeline's model of {words.outcome} could not be estimated on these data."
    problem = (
        "A Wald p-value here is not a finding. The published pipeline tests predictors on the data that "
        "chose them, so its p-values are too small, its intervals too narrow, and it reports predictors "
        "even in pure noise. The default analysis, which pays for the search, supports "
        f"{words.names(surviving) or 'nothing'} at a false discovery rate of "
        f"{short(results.summary['fdr'] * 100)}%."
    )
    return [Paragraph(answer, "verdict"), Paragraph(problem, "warning")]


def _cautions(results: Results, words: Words) -> list[str]:
    cautions = []
    if "run" in results.summary["commands"]:
        table = estimates(results)
        claimed = table[table.verdict != "suggestive"]
        if len(sparse := claimed.variable[claimed["sparse"].eq(True)]):
            cautions.append(
                f"Sparse data: for {words.names(sparse, 6)}, a comparison rests on fewer than five "
                f"{f'cases or {words.non_cases}' if words.binary else 'people'}, so its size is uncertain."
            )
        absent = table[words.effect].isna().sum()
        if absent and words.min_count < 2:
            cause = (
                "separation or a fit that did not converge"
                if words.published
                else "too few people, or other terms fix them"
            )
            cautions.append(f"{absent} of {plural(len(table), 'comparison')} cannot be estimated ({cause}).")
        size = len(table if words.published else claimed) + len(results.tables["confounders"])
        events = results.summary["events"]
        if (
            words.binary
            and (rarer := min(events, results.summary["people"] - events)) < FEW_EVENTS_A_COEFFICIENT * size
        ):
            cautions.append(
                f"The final model has {size} coefficients for {rarer} "
                f"{'cases' if rarer == events else words.non_cases}, so its estimates are unsteady."
            )
    if words.min_count > 1:
        cautions.append(
            f"Disclosure control is on. Counts from 1 to {words.min_count - 1} are hidden, with the counts "
            "and estimates that would reveal them, and p-values and q-values are rounded up."
        )
    return cautions


def _forest(results: Results, words: Words) -> list[Block]:
    lines: list[Line] = []
    table, left_out = estimates(results), 0
    for verdict in REPORTED[:2] if words.published else REPORTED:
        for k, (_, variable) in enumerate(table[table.verdict == verdict].groupby("variable", sort=False)):
            if len(lines) >= MOST_LINES:
                left_out += 1
                continue
            if k == 0:
                lines.append(Line(capital(words.verdict(verdict))))
            for level, row in enumerate(variable.itertuples()):
                numbers = (getattr(row, words.effect), row.ci_low, row.ci_high)
                lines.append(
                    Line(
                        words.name(row.variable) * (level == 0),
                        *numbers,
                        words.with_interval(*numbers),
                        words.contrast(row),
                        COLOURS[verdict],
                        hollow=verdict == "suggestive",
                        band=(row.plain_ci_low, row.plain_ci_high),
                    )
                )
    if not lines:
        return []
    levels = interval_levels(table)
    caption = f"Adjusted {words.effect_name}s for {words.outcome}. " + (
        "Bars are Wald 95% intervals, which ignore the search that chose these predictors."
        if words.published
        else "Lines are 95% intervals."
        if (table.verdict == "prespecified").all()
        else "Squares, lines and numbers allow for the search: a selected predictor's estimate is corrected "
        f"for the winner's curse, and its interval widened{f' (to {levels})' * bool(levels)}. Pale bars are "
        "ordinary 95% intervals."
    )
    if table.variable.duplicated().any() and not words.published:
        caption += " A predictor is judged on all its levels together."
    caption += f" Another {plural(left_out, 'predictor')}: see the table of estimates." * bool(left_out)
    heading = f"{capital(words.effect_name)} (interval)"
    return [Figure("forest", caption, partial(forest, lines, words.axis, words.binary, heading))]
