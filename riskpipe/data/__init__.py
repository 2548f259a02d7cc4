"""From the user's files to a `Cohort`."""

from riskpipe.data.prepare import load, load_like, open_study
from riskpipe.data.readers.formats import read_table

__all__ = ["load", "load_like", "open_study", "read_table"]
