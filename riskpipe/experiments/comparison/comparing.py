"""Everything that `riskpipe compare` computes, as tables."""

import numpy as np
import pandas as pd

from riskpipe.checks.held_out import BASE_RATE, performance
from riskpipe.checks.subgroups import in_each, split, stacked
from riskpipe.dataset import Cohort, Dataset
from riskpipe.designs.response import Response
from riskpipe.experiments.comparison.agreement import consistency, ensemble, most_consistent
from riskpipe.experiments.comparison.contenders import FORCED_ALONE, METHODS, chosen, unsuited, why_unsuited
from riskpipe.experiments.comparison.trials import RESAMPLED_SHARE, Trials, resamples, run_trials
from riskpipe.method.model.encoding import encode
from riskpipe.method.selectors.sample import top_count
from riskpipe.notices import UserError
from riskpipe.results.saved import Results
from riskpipe.runner import Runner
from riskpipe.study.method import MethodSettings

Tables = dict[str, pd.DataFrame]


def describe_work(settings: MethodSettings, response: Response) -> str:
    left_out = unsuited(chosen(settings.compare.methods), response)
    compare, titles = without_unsuited(settings, response).compare, [METHODS[name].title for name in left_out]
    why = why_unsuited(left_out, response)
    counts = [resamples(compare, method) for method in chosen(compare.methods)]
    fewer = f" ({min(counts):,} for the slow ones)" if min(counts) < max(counts) else ""
    return (
        f"Comparing {len(counts)} methods on everyone, in {compare.folds} folds and on {max(counts):,} "
        f"resamples{fewer}. The time left follows in a few seconds. `compare:` in the study can lower it."
    ) + (f" Left out, since they cannot allow for {why}: {', '.join(titles)}." if titles else "")


def without_unsuited(settings: MethodSettings, response: Response) -> MethodSettings:
    left_out = unsuited(chosen(settings.compare.methods), response)
    if not left_out:
        return settings
    kept = tuple(name for name in chosen(settings.compare.methods) if name not in left_out)
    if not kept:
        raise UserError(
            f"None of `compare.methods` can allow for {why_unsuited(left_out, response)}. "
            "Add one that can, such as `lasso_min`."
        )
    return settings.changed(compare=settings.compare.model_copy(update={"methods": kept}))


def compare_cohort(settings: MethodSettings, cohort: Cohort, runner: Runner) -> Results:
    left_out = unsuited(chosen(settings.compare.methods), cohort.dataset.response)
    settings = without_unsuited(settings, cohort.dataset.response)

    def by_subgroup() -> Tables:
        if not cohort.subgroups:
            return {}
        datasets, listing = split(cohort)
        each = in_each(datasets, lambda dataset, inside: compare_methods(dataset, settings, inside), runner)
        return {"compared_subgroups": listing} | stacked(each)

    dataset, compare = cohort.dataset, settings.compare
    tables, groups = runner.together(lambda: compare_methods(dataset, settings, runner), by_subgroup)
    labels = [(dataset.variables[j].name, dataset.variables[j].label) for j in dataset.having("candidate")]
    summary = {
        "settings": compare.model_dump(mode="json"),
        "seed": settings.seed,
        "top": top_count(settings, tables["selection"].variable.nunique()),
        "resampled_share": RESAMPLED_SHARE,
        "imputed": settings.missing.method == "mice",
        "forced": [dataset.variables[j].name for j in dataset.having("adjusted for", "prespecified")],
        "sampled_to": settings.ranking.max_people if len(dataset) > settings.ranking.max_people else None,
    }
    if left_out:
        summary["left_out"] = [METHODS[name].title for name in left_out]
        if not dataset.sampling.is_plain:
            summary["left_out_for"] = why_unsuited(left_out, dataset.response)
    named = {"compared_variables": pd.DataFrame(labels, columns=["variable", "label"])}
    return Results({"compare": summary}, tables | named | groups)


def compare_methods(everyone: Dataset, settings: MethodSettings, runner: Runner) -> Tables:
    dataset = everyone.take(
        everyone.sampling.for_predicting(everyone.response, settings.ranking.max_people, runner.rng("sample"))
    )
    candidates = runner.call("encoding", encode, dataset).among(dataset.having("candidate"))
    if not candidates:
        raise UserError(
            "No candidate predictor varies among the people analysed, so there is nothing to select."
        )
    trials, methods = run_trials(dataset, settings, runner), chosen(settings.compare.methods)
    names = [dataset.variables[j].name for j in candidates]
    selection = pd.concat([_selection(trials, m, candidates, names) for m in methods], ignore_index=True)
    rank = selection.pivot(index="variable", columns="method", values="rank").loc[names, methods]
    agreement = consistency(rank)
    mean_index = agreement.groupby("method")["index"].mean().reindex(methods)
    voters = most_consistent(mean_index)
    described = pd.DataFrame([_described(trials, method) for method in methods])
    # A sample of the non-cases says nothing about absolute risk.
    risks = dataset.sampling.has_risks and not everyone.response.offset_from(dataset.response)
    return {
        "selection": selection.sort_values("rank", kind="stable")
        .set_index("method")
        .loc[methods]
        .reset_index(),
        "consistency": agreement,
        "ensemble": ensemble(rank[voters], top_count(settings, len(names))),
        "methods": described.assign(consistency=mean_index.to_numpy(), in_ensemble=np.isin(methods, voters)),
        "accuracy": _accuracy(dataset, trials, methods, risks),
    }


def _selection(trials: Trials, method: str, candidates: list[int], names: list[str]) -> pd.DataFrame:
    (whole,), resampled = trials.done["everyone", method], trials.done["resample", method]
    assert whole.rank is not None
    frequency = np.mean([trial.selected[candidates] for trial in resampled], axis=0) if resampled else np.nan
    columns = {"rank": whole.rank[candidates], "selected": whole.selected[candidates], "frequency": frequency}
    return pd.DataFrame({"method": method, "variable": names} | columns)


def _described(trials: Trials, method: str) -> dict[str, object]:
    (whole,), resampled = trials.done["everyone", method], trials.done["resample", method]
    return {
        "method": method,
        "title": METHODS[method].title,
        "size": int(whole.selected.sum()),
        "screened_to": whole.screened_to,
        "cut_short": whole.cut_short,
        "folds_cut_short": sum(trial.cut_short for trial in trials.done["fold", method]),
        "resamples": len(resampled),
        "resamples_cut_short": sum(trial.cut_short for trial in resampled),
        "resampled_size": np.mean([trial.selected.sum() for trial in resampled]) if resampled else np.nan,
    }


def _accuracy(dataset: Dataset, trials: Trials, methods: list[str], risks: bool) -> pd.DataFrame:
    response, fold = dataset.response, trials.fold
    if not trials.done["fold", FORCED_ALONE]:
        return pd.DataFrame(columns=["method", "size"])
    predictions, sizes = {}, {}
    for method in [*methods, FORCED_ALONE] if dataset.having("adjusted for", "prespecified") else methods:
        by_fold = [np.asarray(trial.prediction) for trial in trials.done["fold", method]]
        predictions[method] = np.concatenate(by_fold)[np.argsort(np.argsort(fold, kind="stable"))]
        sizes[method] = np.mean([trial.selected.sum() for trial in trials.done["fold", method]])
    predictions[BASE_RATE] = np.array([response.take(fold != k).base_rate for k in range(fold.max() + 1)])[
        fold
    ]
    table = performance(response, predictions, fold, risks)["performance"].rename(columns={"model": "method"})
    table.insert(1, "size", table.method.map(sizes).fillna(0.0))
    return table
