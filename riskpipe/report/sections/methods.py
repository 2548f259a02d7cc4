"""Methods and limitations, written from what ran, and the references that the report cites."""

from collections.abc import Iterator

from riskpipe.report.blocks import Block, Bullets, Heading, Paragraph, Section, Table, walk
from riskpipe.report.lookups import having
from riskpipe.report.references import REFERENCES
from riskpipe.report.words import Words, count, listing, percent, plural, sentences
from riskpipe.results.saved import Results

VOTERS = {"screen": "the screen", "stability": "the LASSO", "trees": "the trees"}


def section(results: Results, words: Words, body: list[Section]) -> Section:
    ran, summary = "run" in results.summary["commands"], results.summary
    paragraphs = (
        list(filter(None, [_people(results, words), words.design_method, *words.design.methods()]))
        if ran
        else []
    )
    if "rankings" in results.tables:
        paragraphs.append(_ranking(results, words))
    if ran:
        paragraphs += words.profile.methods(results, words)
    paragraphs += [text for each in body for text in each.methods]
    version = summary.get("versions", {}).get("riskpipe", "")
    paragraphs.append(f"Analyses used {f'riskpipe {version}'.strip()}, with seed {summary['seed']}.")
    blocks: list[Block] = [Paragraph(text) for text in paragraphs]
    if ran:
        blocks += [Heading("Limitations"), Paragraph(sentences(*_limitations(results, words)))]
    return Section("Methods", blocks)


def references(sections: list[Section], words: Words) -> Section | None:
    blocks = [block for each in sections for block in walk(each.blocks)]
    prose = " ".join(
        " ".join([getattr(block, "text", ""), getattr(block, "caption", "")])
        + " ".join(block.notes if isinstance(block, Table) else ())
        for block in blocks
    )
    known = REFERENCES | words.references
    cited = sorted({text for key, text in known.items() if key in prose}, key=str.lower)
    return Section("References", [Bullets(cited, "references")]) if cited else None


def _people(results: Results, words: Words) -> str:
    summary = results.summary
    missing = summary["settings"]["missing"]
    text = f"We studied {words.outcome} in "
    if summary["candidates"]:
        text = f"We searched {plural(summary['candidates'], 'candidate predictor')} of {words.outcome} in "
    text += words.studied
    matching = "a matched" if words.design.is_matched else "a stratified"
    matching = matching if words.design.stratified else "an unmatched"
    text += f" in {matching} case-control design. " if words.case_control else ". "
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
    return text + sentences(words.profile.coding or _gaps(results), words.description_method)


def _gaps(results: Results) -> str:
    missing = results.summary["settings"]["missing"]
    if not len(results.tables.get("missingness", [None])):
        return ""
    if missing["method"] == "mice":
        return (
            f"Missing values were imputed {missing['imputations']} times by chained equations that included "
            "the outcome, and results were pooled by Rubin's rules (White et al. 2011)."
        )
    return f"Nobody was excluded for a missing predictor: {results.summary['method']['gaps']}"


def _ranking(results: Results, words: Words) -> str:
    summary = results.summary
    settings, depth = summary["settings"], summary["method"]["borda_depth"]
    tests = words.wording.group_test
    lasso, trees, consensus = settings["lasso"], settings["trees"], settings["consensus"]
    text = (
        f"Candidates were screened one at a time ({tests}, with a trend test for ordered predictors). A "
        "LASSO (Tibshirani 1996) with a cross-validated penalty was refitted to "
        f"{count(lasso['resamples'])} bootstrap resamples. A random forest (Breiman 2001), extra trees "
        f"(Geurts et al. 2006) and XGBoost (Chen and Guestrin 2016), each of {count(trees['count'])} "
        f"trees{' and tuned by cross-validation' if trees['tune'] else ''}, gave permutation importance on "
        "held-out people. Related candidates were clustered into blocks (average Cramér's V ≥ "
        f"{settings['redundancy']['threshold']:g}), and mapped by multiple correspondence analysis. A Borda "
        "count combined the "
        f"rankings{f' (the best {depth} in each)' if depth else ''} of "
        f"{listing(VOTERS.get(voter, voter) for voter in consensus['voters'])}. The shortlist took the best "
        f"of each block, up to {summary['shortlist_limit']}, among candidates selected in at least "
        f"{percent(consensus['frequency'])} of resamples."
    )
    text = sentences(text, words.design.resampling)
    if summary["people_in_ranking"] < summary["people"]:
        who = words.ranking_sample()
        text += (
            f" The LASSO, trees and blocks used {count(summary['people_in_ranking'])} people ({who}); the "
            "screen, the tests and the final model used everyone."
        )
    return text


def _limitations(results: Results, words: Words) -> Iterator[str]:
    summary, tables = results.summary, results.tables
    yield (
        f"These are associations{' from an exploratory search' if summary['candidates'] else ''}. They may "
        "reflect confounding or reverse causation, and adjusting predictors for one another can hide an "
        "effect that passes through another."
    )
    yield from words.profile.limitations(results)
    yield f"With {words.basis}, an association that was not shown may still exist."
    if len(tables["stand_ins"]):
        yield f"The data cannot tell {words.names(tables['stand_ins'].variable)} from related predictors."
    if len(tables.get("missingness", ())):
        yield "Estimates may be biased if being missing depends on the value that is missing."
    if words.withholds_risks and words.effect.is_ratio:
        yield f"The design gives {words.effect.name}s, but no absolute risks."
    yield from words.limitations()
    yield from words.design.limitations()
    yield f"{words.design.assumption}, and {words.wording.limitation}."
