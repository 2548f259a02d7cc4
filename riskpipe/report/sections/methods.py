"""Methods and limitations, written from what ran, and the references that the report cites."""

from collections.abc import Iterator

from riskpipe.report.blocks import Block, Bullets, Heading, Paragraph, Section, Table, walk
from riskpipe.report.references import REFERENCES
from riskpipe.report.verdicts import further_terms, having
from riskpipe.report.words import Words, count, listing, percent, plural, short
from riskpipe.results import Results

VOTERS = {"screen": "the screen", "stability": "the LASSO", "trees": "the trees"}


def section(results: Results, words: Words, body: list[Section]) -> Section:
    ran, summary = "run" in results.summary["commands"], results.summary
    paragraphs = [_people(results, words)] if ran else []
    if "rankings" in results.tables:
        paragraphs.append(_ranking(results, words))
    if ran:
        paragraphs += (_published_model if words.published else _final_model)(results, words)
    paragraphs += [text for each in body for text in each.methods]
    version = summary.get("versions", {}).get("riskpipe", "")
    paragraphs.append(f"Analyses used {f'riskpipe {version}'.strip()}, with seed {summary['seed']}.")
    blocks: list[Block] = [Paragraph(text) for text in paragraphs]
    if ran:
        blocks += [Heading("Limitations"), Paragraph(" ".join(_limitations(results, words)))]
    return Section("Methods", blocks)


def references(sections: list[Section]) -> Section | None:
    known = REFERENCES | {key: text for each in sections for key, text in each.references.items()}
    blocks = [block for each in sections for block in walk(each.blocks)]
    prose = " ".join(
        " ".join([getattr(block, "text", ""), getattr(block, "caption", "")])
        + " ".join(block.notes if isinstance(block, Table) else ())
        for block in blocks
    )
    cited = sorted({text for key, text in known.items() if key in prose}, key=str.lower)
    return Section("References", [Bullets(cited, "references")]) if cited else None


def _people(results: Results, words: Words) -> str:
    summary = results.summary
    outcome, missing = summary["outcome"], summary["settings"]["missing"]
    text = f"We studied {words.outcome} in "
    if summary["candidates"]:
        text = f"We searched {plural(summary['candidates'], 'candidate predictor')} of {words.outcome} in "
    text += f"{count(summary['people'])} people"
    if words.binary:
        text += f", of whom {count(summary['events'])} were cases ({outcome['name']} = {outcome['event']})"
    text += f"{' in an unmatched case-control design' * words.case_control}. "
    if confounders := having(results, "adjusted for"):
        text += f"Every model was adjusted for {words.names(confounders, 100)}. "
    else:
        text += "No adjustment variables were specified. "
    if exposures := having(results, "prespecified"):
        text += (
            f"The prespecified exposures ({words.names(exposures, 100)}) were each estimated with the "
            "adjustment variables alone, and have ordinary intervals. "
            + ("They were in every model of the search. " if summary["candidates"] else "")
        )
    if missing["drop_above"]:
        text += f"Candidates missing in {percent(missing['drop_above'])} of people or more were dropped. "
    if words.published:
        text += (
            "Numbers were grouped at given cut points or quartiles, and missing values formed a category. "
        )
    elif len(results.tables.get("missingness", [None])) and missing["method"] == "mice":
        text += (
            f"Missing values were imputed {missing['imputations']} times by chained equations that included "
            "the outcome, and results were pooled by Rubin's rules (White et al. 2011). "
        )
    elif len(results.tables.get("missingness", [None])):
        text += (
            "Nobody was excluded for a missing predictor: in each model, a variable's gaps were filled by "
            "regression on that model's other predictors, beside an untested indicator of being missing. "
        )
    return text + "Standardised differences follow Austin 2009." * words.binary


def _ranking(results: Results, words: Words) -> str:
    summary = results.summary
    settings, tests = summary["settings"], "robust F tests"
    lasso, trees, consensus = settings["lasso"], settings["trees"], settings["consensus"]
    if words.binary:
        tests = "Fisher's exact test, or χ² for larger tables whose expected counts allowed it"
    text = (
        f"Candidates were screened one at a time ({tests}, with a trend test for ordered predictors). A "
        "LASSO (Tibshirani 1996) with a cross-validated penalty was refitted to "
        f"{count(lasso['resamples'])} bootstrap resamples. A random forest (Breiman 2001), extra trees "
        f"(Geurts et al. 2006) and XGBoost (Chen and Guestrin 2016), each of {count(trees['count'])} "
        f"trees{' and tuned by cross-validation' * trees['tune']}, gave permutation importance on held-out "
        "people. Related candidates were clustered into blocks (average Cramér's V ≥ "
        f"{settings['redundancy']['threshold']:g}), and mapped by multiple correspondence analysis. A Borda "
        "count combined the "
        f"rankings{'' if summary['profile'] == 'published' else ' (the best 20 in each)'} of "
        f"{listing(VOTERS.get(voter, voter) for voter in consensus['voters'])}. The shortlist took the best "
        f"of each block, up to {summary['shortlist_limit']}, among candidates selected in at least "
        f"{percent(consensus['frequency'])} of resamples."
    )
    if summary["people_in_ranking"] < summary["people"]:
        rarer = min(summary["events"] or 0, summary["people"] - (summary["events"] or 0))
        kept, sampled = ("cases", words.non_cases)[:: 1 if rarer == summary["events"] else -1]
        who = f"all {kept} and a random sample of {sampled}"
        if not words.binary or rarer > summary["people_in_ranking"] // 2:
            who = f"a random sample{', half of them cases' * words.binary}"
        text += (
            f" The LASSO, trees and blocks used {count(summary['people_in_ranking'])} people ({who}); the "
            "screen, the tests and the final model used everyone."
        )
    return text


def _final_model(results: Results, words: Words) -> list[str]:
    rate = f"{short(results.summary['fdr'] * 100)}%"
    model = "linear regression, taking the more cautious of the classical and the robust (HC2) test"
    if words.binary:
        model = (
            "Firth's penalised logistic regression (Firth 1993), with penalised likelihood ratio tests and "
            "profile likelihood intervals (Heinze and Schemper 2002)"
        )
    further = [
        f"The models of the {verdict} predictors were fitted{terms.removeprefix(';')}."
        for verdict in ("prespecified", "supported")
        if "further_terms" in results.tables and (terms := further_terms(results, words, verdict))
    ]
    if not results.summary["candidates"]:
        return [
            f"Estimates came from {model}. A further form of an adjustment variable was added where that "
            "improved the fit at p ≤ 0.002.",
            *further,
        ]
    weighting = (
        " The error budget was shared between candidates and directions of effect according to their power, "
        "which was judged from the predictors and the number of cases alone (Genovese et al. 2006)."
    )
    return [
        f"Verdicts came from a separate search of all the candidates, by {model}. A categorical predictor "
        "was tested whole. Unless its form was fixed, an ordered one was tested as a trend and by level, "
        "and a numeric one as a line, a U shape, and its highest or lowest fifth against the rest, with "
        "the significance level divided between the forms (about nine tenths of it to the trend). "
        "Candidates were added in order of evidence, and the weakest then removed until all that remained "
        f"met the Benjamini–Hochberg criterion in their joint model, at a false discovery rate of {rate} "
        f"counted over all {count(results.summary['candidates'])} candidates (Benjamini and Hochberg "
        f"1995).{weighting * words.binary} A tenth of the error budget was held back, as a margin. We call "
        "those that remained, if also significant at 0.05, supported. To adjust fully for a variable in "
        "the model, a further form of it was "
        "added where that improved the fit at p ≤ 0.002. Every other candidate was tested by adding it "
        "alone to that model; those on the shortlist with p < 0.05 are called suggestive.",
        *further,
        "Estimates of selected predictors were corrected for the winner's curse, by weighing the mean of the "
        "conditional likelihood (Ghosh et al. 2008) against the plain estimate (Zhong and Prentice 2008), "
        "and their intervals widened to control the false coverage rate (Benjamini and Yekutieli 2005). "
        "Uncorrected estimates with ordinary 95% intervals are given beside them.",
    ]


def _published_model(results: Results, words: Words) -> list[str]:
    model = "maximum-likelihood logistic" if words.binary else "linear"
    return [
        f"Following Dahia et al. 2025, the shortlist entered one {model} model, with Wald tests and 95% "
        "intervals. Separated or unconverged estimates are not given. For comparison, q-values come from "
        "riskpipe's default analysis, which controls the false discovery rate over all the candidates "
        "(Benjamini and Hochberg 1995)."
    ]


def _limitations(results: Results, words: Words) -> Iterator[str]:
    summary, tables = results.summary, results.tables
    yield (
        f"These are associations{' from an exploratory search' if summary['candidates'] else ''}. They may "
        "reflect confounding or reverse causation, and adjusting predictors for one another can hide an "
        "effect that passes through another."
    )
    if words.published:
        yield (
            "The model was tested on the data that selected its predictors, so its p-values and intervals "
            "are too optimistic and do not control false findings."
        )
    elif summary["supported"]:
        rate = short(summary["fdr"] * 100)
        yield f"On average, up to about {rate}% of the predictors supported by such a search are false."
        if "validation" not in summary:
            yield "These findings have not been tried in other people."
    basis = f"{count(summary['events'])} cases" if words.binary else f"{count(summary['people'])} people"
    yield f"With {basis}, an association that was not shown may still exist."
    if len(tables["stand_ins"]):
        yield f"The data cannot tell {words.names(tables['stand_ins'].variable)} from related predictors."
    if len(tables.get("missingness", ())):
        yield "Estimates may be biased if being missing depends on the value that is missing."
    if words.case_control:
        yield "The design gives odds ratios, but no absolute risks."
    elif words.binary and summary["events"] > 0.1 * summary["people"]:
        yield "The outcome is common, so odds ratios lie further from 1 than risk ratios would."
    yield "People were treated as independent and equally weighted, and follow-up time was not modelled."
