"""How the compared methods work, for the Methods."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from riskpipe.report.words import Words, listing, percent, sentences

RECIPES = {
    "stepwise": "Stepwise regression went in both directions (enter at 0.10, stay at 0.05) by F or "
    "likelihood ratio tests, with score tests choosing the ten candidates to fit at each step.",
    "best_subset": "Best subset sought the least BIC by branch and bound.",
    "lasso_min": "LASSO (min) took the penalty of least 10-fold cross-validated deviance (Friedman 2010).",
    "lasso_1se": "LASSO (1se) took the largest penalty within one standard error of the least 10-fold "
    "cross-validated deviance (Friedman 2010).",
    "ridge": "Ridge regression used the one-standard-error rule.",
    "elastic_net": "The elastic net (α = 0.5) used the one-standard-error rule.",
    "scad": "SCAD (a = 3.7; Fan 2001) took the penalty of least cross-validated deviance.",
    "boruta": "Boruta (Kursa 2010) selected the confirmed candidates, and predicted by a forest on them.",
    "association": "The association test was Pearson's or ANOVA where values looked normal, else Spearman's "
    "or Kruskal and Wallis's.",
    "one_predictor": "One-predictor regression ranked by F or likelihood ratio tests.",
    "mutual_information": "Mutual information was taken between grouped values, less its bias.",
    "mrmr": "mRMR (Peng 2005) ranked by mutual information with the outcome, less the mean with those "
    "chosen.",
    "full_regression": "Full regression ranked by Wald tests in one maximum-likelihood model.",
    "boosting": "Gradient boosting (XGBoost) ranked by permutation importance on held-out folds.",
    "random_forest": "The random forest, of 500 trees, was tuned and gave permutation importance out of bag.",
    "riskpipe_default": "riskpipe's default profile selected its supported findings, and ranked by Borda "
    "count.",
    "riskpipe_published": "riskpipe's published profile selected what had a Wald p below 0.05 in the model "
    "of its shortlist, and predicted by that model.",
}


def recipes(methods: Iterable[str]) -> str:
    return " ".join(RECIPES[name] for name in methods if name in RECIPES)


def left_out(facts: dict[str, Any]) -> str:
    titles = listing(facts.get("left_out", ()), 30)
    return (
        titles
        and f"Left out, since they cannot allow for {facts.get('left_out_for', 'censoring')}: {titles}."
    )


def described(methods: pd.DataFrame, facts: dict[str, Any], words: Words) -> list[str]:
    counts = sorted(set(methods.resamples) - {0}, reverse=True)
    forced, sampled_to = words.names(facts["forced"]), facts["sampled_to"]
    details = sentences(
        f"Every method adjusted for {forced}." if forced else "",
        left_out(facts),
        "A categorical counted as selected if any of its levels was.",
        "Gaps were imputed once by chained equations, without the outcome."
        if facts["imputed"]
        else "Outside riskpipe's own profiles, one-predictor methods left gaps out, regressions filled them "
        "with the mean, and trees with a random observed value.",
        f"The methods saw a sample of {sampled_to:,} people." if sampled_to else "",
    )
    if facts["settings"]["folds"]:
        details += " Accuracy was cross-validated, with selection and tuning repeated in each fold."
    if counts:
        details += (
            f" Selection frequencies came from {' or, for slow methods, '.join(f'{n:,}' for n in counts)} "
            f"resamples of {percent(facts['resampled_share'])} of the people, drawn without replacement"
            f"{words.strata and f' and stratified by {words.strata}'}, with tuning repeated in each."
        )
    if len(methods) > 1:
        details += " Rankings were compared by the consistency index of Kuncheva 2007."
    return [f"Selection methods were compared on the same people. {recipes(methods.index)}", details]
