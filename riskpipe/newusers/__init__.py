"""`riskpipe cohort`: new users of a drug, with an outcome and predictors, from long tables."""

from riskpipe.newusers.building import Built, build_cohort

__all__ = ["Built", "build_cohort"]
