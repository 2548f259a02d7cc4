import runpy
import shutil
from pathlib import Path

import riskpipe
from riskpipe.checks.subgroups import split
from riskpipe.data import load
from riskpipe.method.model.encoding import encode
from riskpipe.method.procedure import claim
from riskpipe.runner import Runner
from riskpipe.study import load_study

EXAMPLE = Path(__file__).parents[2] / "configs/drug-response"


def test_each_drug_and_arm_recovers_its_planted_factors(tmp_path):
    script = runpy.run_path(str(EXAMPLE / "make_tables.py"))
    script["write"](tmp_path / "tables", seed=2)
    for name in ("cohort.yaml", "study.yaml"):
        shutil.copy(EXAMPLE / name, tmp_path)
    riskpipe.cohort(tmp_path / "cohort.yaml")
    study = load_study(tmp_path / "study.yaml")
    cohort = load(study)
    assert len(cohort.dataset.having("candidate")) + len(cohort.dropped) == 140
    groups, _ = split(cohort)
    assert len(groups) == 6
    quick = study.changed(
        fdr=study.fdr / 6, missing=study.missing.model_copy(update={"imputations": 3, "sweeps": 2})
    )
    false = missed = 0
    for name, dataset in groups.items():
        found = {
            dataset.variables[t.variable].name
            for t in claim(dataset, encode(dataset), quick, Runner(1)).terms
        }
        planted = {factor for factor, (_, drugs) in script["TRUTH"].items() if any(d in name for d in drugs)}
        missed += len(planted - found)
        false += len(found - planted)
    assert false <= 2
    assert missed <= 1  # of 18
