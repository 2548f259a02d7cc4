"""The published profile on one core, beside plain scripts that do the same analysis.

python benchmarks/baseline.py cohort.csv pipeline.R pipeline.py

The cohort's outcome is a 0/1 column named `event`, and each script takes the cohort as its argument.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from processes import RISKPIPE, cost

from riskpipe.runner.process import ONE_THREAD

cohort, *scripts = (Path(argument).resolve() for argument in sys.argv[1:])
os.environ.update(ONE_THREAD)
with tempfile.TemporaryDirectory() as folder:
    study = Path(folder, "study.yaml")
    settings = {"data": str(cohort), "outcome": {"column": "event", "event": 1}, "profile": "published"}
    study.write_text(json.dumps(settings | {"evaluation": {"folds": 0}}))
    _, ours = (cost(*RISKPIPE, "run", study, "--workers", 1) for _ in range(2))  # the first run compiles
print(f"riskpipe, report included: {ours.cpu:.1f} s of CPU")
for script in scripts:
    theirs = cost("Rscript" if script.suffix == ".R" else sys.executable, script, cohort)
    print(f"{script.name}: {theirs.cpu:.1f} s, {theirs.cpu / ours.cpu:.1f} times as long")
