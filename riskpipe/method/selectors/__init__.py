"""Methods of choosing variables. To add one, write its function and give it a line below."""

from riskpipe.method.selectors import filters, information, penalised, subset_searches, tree_models
from riskpipe.method.selectors.sample import Sample, Selection, Selector

__all__ = ["SELECTORS", "Sample", "Selection", "Selector"]

DESIGN = ("strata", "cluster", "weights")  # which an information criterion or a plain test knows nothing of
OUT_OF_BAG = ("strata", "cluster")  # a tree would be judged on people whose fellows it had seen
ONE_VALUE = ("time", *DESIGN)  # each person's outcome must be one known value, too

SELECTORS = {
    "stepwise": Selector("Stepwise", subset_searches.stepwise, cannot_allow_for=DESIGN),
    "best_subset": Selector("Best subset", subset_searches.best_subset, slow=True, cannot_allow_for=DESIGN),
    "lasso_min": Selector("LASSO (min)", penalised.lasso_min),
    "lasso_1se": Selector("LASSO (1se)", penalised.lasso_1se),
    "ridge": Selector("Ridge", penalised.ridge),
    "elastic_net": Selector("Elastic net", penalised.elastic_net),
    "scad": Selector("SCAD", penalised.scad),
    "boruta": Selector("Boruta", tree_models.boruta, slow=True, cannot_allow_for=OUT_OF_BAG),
    "association": Selector("Association test", filters.association, cannot_allow_for=ONE_VALUE),
    "one_predictor": Selector("One-predictor regression", filters.one_predictor),
    "mutual_information": Selector(
        "Mutual information", information.mutual_information, cannot_allow_for=ONE_VALUE
    ),
    "mrmr": Selector("mRMR", information.mrmr, cannot_allow_for=ONE_VALUE),
    "full_regression": Selector("Full regression", filters.full_regression),
    "boosting": Selector("Gradient boosting", tree_models.boosting, slow=True),
    "random_forest": Selector(
        "Random forest", tree_models.random_forest, slow=True, cannot_allow_for=OUT_OF_BAG
    ),
}
