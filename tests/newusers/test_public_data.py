from pathlib import Path

import pandas as pd
import pytest

import riskpipe
from riskpipe.data import load
from riskpipe.notices import UserError
from riskpipe.study import load_study

DATA = Path(__file__).parents[3] / "shared/data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the Eunomia and CDISC pilot tables")


def omop(table, **columns):
    return {"file": DATA / f"eunomia/{table}.csv.gz", "id": "PERSON_ID", **columns}


def sdtm(table, **columns):
    return {"file": DATA / f"cdisc/{table}.csv.gz", "id": "USUBJID", **columns}


CONDITIONS = omop("CONDITION_ERA", date="CONDITION_ERA_START_DATE")
EUNOMIA = {
    "people": omop("PERSON", birth="BIRTH_DATETIME"),
    "drugs": omop("DRUG_ERA", drug="DRUG_CONCEPT_ID", start="DRUG_ERA_START_DATE", end="DRUG_ERA_END_DATE"),
    "index_drugs": {"diclofenac": 1124300, "celecoxib": 1118084},
    "events": CONDITIONS | {"where": {"CONDITION_CONCEPT_ID": 192671}},
    "covariates": [CONDITIONS | {"name": "CONDITION_CONCEPT_ID", "prefix": "condition_"}],
}
CDISC = {
    "people": sdtm("dm", columns=["AGE", "SEX", "RACE", "SITEID"]),
    "drugs": sdtm("ex", drug="EXTRT", start="EXSTDTC"),
    "index_drugs": ["placebo", "xanomeline"],
    "measures": sdtm("lb", date="LBDTC", value="LBSTRESN", where={"LBTESTCD": "ALT"}),
    "follow_up_days": [42, 200],
    "covariates": [sdtm("lb", date="LBDTC", name="LBTESTCD", value="LBSTRESN")],
}


@pytest.mark.parametrize(("last_day", "bleeds"), [(30, [113, 46]), (90, [355, 124])])
def test_eunomia_bleeds(tmp_path, last_day, bleeds):
    built = riskpipe.cohort(EUNOMIA | {"risk_days": [1, last_day]}, tmp_path)
    by_drug = built.cohort.groupby("index_drug").event
    assert by_drug.size().to_dict() == {"celecoxib": 1844, "diclofenac": 850}
    assert by_drug.sum().tolist() == bleeds
    dataset = load(load_study(built.study)).dataset
    assert (len(dataset), dataset.events) == (2694, sum(bleeds))


def test_cdisc_change_agrees_with_the_trials_own_study_days(tmp_path):
    built = riskpipe.cohort(CDISC, tmp_path)
    labs = pd.read_csv(DATA / "cdisc/lb.csv.gz").query("LBTESTCD == 'ALT'")
    by_day = labs.groupby(["USUBJID", "LBDY"], as_index=False).LBSTRESN.mean().dropna()
    baseline = by_day.query("LBDY <= 1").groupby("USUBJID").LBSTRESN.last()
    follow_up = by_day.query("43 <= LBDY <= 201").groupby("USUBJID").LBSTRESN.first()
    expected = (follow_up - baseline).dropna()
    assert len(expected) > 150
    assert built.cohort.set_index("USUBJID").change.to_dict() == expected.to_dict()
    with pytest.raises(UserError, match="`SITEID` looks like centres"):
        load(load_study(built.study))
    built.study.write_text(built.study.read_text() + "cluster: SITEID\n")
    assert len(load(load_study(built.study)).dataset) == len(expected)


def test_cdisc_partial_dates_stop_or_follow_the_rule(tmp_path):
    medications = sdtm("cm", drug="CMTRT", start="CMSTDTC", end="CMENDTC")
    settings = CDISC | {"drugs": [CDISC["drugs"], medications], "other_drugs": ["aspirin*"]}
    with pytest.raises(UserError, match=r"cm.csv.gz, line 2: `2003` in `CMSTDTC` is a partial date"):
        riskpipe.cohort(settings, tmp_path)
    built = riskpipe.cohort(settings | {"partial_dates": "first"}, tmp_path)
    assert "01-701-1015" not in set(built.cohort.USUBJID)  # on aspirin since 2003
