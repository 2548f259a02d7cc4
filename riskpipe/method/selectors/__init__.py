"""Methods of choosing variables. To add one, write its function and give it a line below."""

from riskpipe.method.selectors import filters, information, penalised, subset_searches, tree_models
from riskpipe.method.selectors.sample import Sample, Selection, Selector

__all__ = ["SELECTORS", "Sample", "Selection", "Selector"]

SELECTORS = {
    "stepwise": Selector("Stepwise", subset_searches.stepwise),
    "best_subset": Selector("Best subset", subset_searches.best_subset, slow=True),
    "lasso_min": Selector("LASSO (min)", penalised.lasso_min),
    "lasso_1se": Selector("LASSO (1se)", penalised.lasso_1se),
    "ridge": Selector("Ridge", penalised.ridge),
    "elastic_net": Selector("Elastic net", penalised.elastic_net),
    "scad": Selector("SCAD", penalised.scad),
    "boruta": Selector("Boruta", tree_models.boruta, slow=True),
    "association": Selector("Association test", filters.association, allows_censoring=False),
    "one_predictor": Selector("One-predictor regression", filters.one_predictor),
    "mutual_information": Selector(
        "Mutual information", information.mutual_information, allows_censoring=False
    ),
    "mrmr": Selector("mRMR", information.mrmr, allows_censoring=False),
    "full_regression": Selector("Full regression", filters.full_regression),
    "boosting": Selector("Gradient boosting", tree_models.boosting, slow=True),
    "random_forest": Selector("Random forest", tree_models.random_forest, slow=True),
}
