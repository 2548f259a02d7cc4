"""`riskpipe cohort`: new users of a drug, with an outcome and predictors, from long tables."""

from pathlib import Path

import riskpipe
from riskpipe.data.newusers.building import Built, build_cohort

__all__ = ["Built", "build_cohort", "write_cohort"]


def write_cohort(settings: Path) -> Built:
    """Another name for `riskpipe.cohort`."""
    return riskpipe.cohort(settings)
