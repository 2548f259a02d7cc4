from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from riskpipe.data.prepare import load_like, open_study
from riskpipe.designs.sampling import Sampling
from riskpipe.results.provenance import study_summary

SURVEY = {"weights": {"column": "w", "strata": "layer"}, "cluster": "psu"}


@pytest.fixture
def sets(frame):
    """30 sets of one case and three controls."""
    return frame.assign(set=np.repeat([f"secret{i}" for i in range(30)], 4))


@pytest.fixture
def survey(frame):
    """15 strata of two units."""
    unit = np.arange(120) // 4
    return frame.assign(
        layer=unit // 2, psu=unit % 2 + 1, w=np.random.default_rng(1).uniform(5, 50, 120).round(2)
    )


def names(cohort):
    return {variable.name for variable in cohort.dataset.variables}


def test_strata_without_information_are_counted(prepare, sets):
    sets.loc[[3, 7], "cancer"] = 0
    cohort = prepare(sets, strata="set")
    assert (cohort.flow[-1].step, cohort.flow[-1].excluded) == ("In 2 strata with one outcome only", 8)
    strata = cohort.dataset.sampling.strata
    assert np.bincount(strata).tolist() == [4] * 28
    assert np.bincount(strata, cohort.dataset.response.y).tolist() == [1] * 28
    assert "set" not in names(cohort) and "secret" not in repr(cohort)


def test_what_was_matched_on_is_dropped_unless_it_is_an_exposure(prepare, refusal, sets):
    sets["age"] = np.repeat(sets.age[:30], 4).to_numpy(float)
    sets.loc[5, "age"] = np.nan
    for settings in ({}, {"adjust_for": "age"}):
        assert prepare(sets, strata="set", **settings).dropped == {
            "age": "constant within each stratum of set"
        }
    assert "`age` is constant within each stratum" in refusal(sets, strata="set", exposures="age")


def test_a_domain_keeps_the_whole_design(prepare, survey):
    survey.loc[:3, "cancer"] = np.nan
    survey.loc[:3, "w"] = [3, 3, np.nan, -1]
    survey.loc[9, "w"] = 0
    cohort = prepare(survey, eligibility=[{"column": "layer", "at_most": 13}], **SURVEY)
    sampling = cohort.dataset.sampling
    assert (len(sampling.units.stratum), len(sampling.units.present)) == (30, 27)
    assert [(step.step, step.excluded) for step in cohort.flow[2:]] == [
        ("Weight of zero", 1),
        ("Outcome missing", 4),
    ]
    kept = survey[(survey.layer <= 13) & survey.cancer.notna()]
    assert sampling.weights @ cohort.dataset.response.y == pytest.approx(kept.w @ kept.cancer)
    assert not names(cohort) & {"w", "psu", "layer"}


@pytest.mark.parametrize(("column", "value"), [("w", np.nan), ("w", -2), ("psu", np.nan), ("layer", np.nan)])
def test_a_gap_in_the_design_stops_with_a_rule_that_mends_it(prepare, refusal, survey, column, value):
    survey.loc[10, column] = value
    message = refusal(survey, **SURVEY)
    assert "line 12" in message
    assert len(prepare(survey, **SURVEY, **YAML().load(message.split("`")[-2])).dataset) == 119


def test_designs_that_cannot_be_analysed_are_refused(refusal, survey):
    assert "give `strata` under `weights`" in refusal(survey, weights="w", cluster="psu", exclude="layer")
    assert "fewer than 10 clusters" in refusal(survey, cluster="grade", exclude=["w", "psu", "layer"])
    assert "cannot go with `strata`" in refusal(survey, weights="w", strata="layer")
    assert "in both `cluster` and `adjust_for`" in refusal(survey, adjust_for="psu", **SURVEY)
    assert "within no stratum" in refusal(survey.assign(own=range(120)), strata="own")


def test_a_lone_unit_is_noted(prepare, survey):
    survey.loc[:7, "psu"] = 1
    assert [n.reason[:13] for n in prepare(survey, **SURVEY).notices if n.warning] == ["1 stratum has"]


def test_case_cohort_is_weights_and_time(prepare, refusal, frame):
    frame = frame.assign(years=np.linspace(1, 9, 120).round(2), w=np.where(frame.cancer, 1, 9))
    settings = {"outcome": {"column": "cancer", "event": 1, "time": "years"}, "design": "case-control"}
    for weights in ("w", {"column": "w", "strata": "cancer"}):
        assert set(prepare(frame, weights=weights, **settings).dataset.sampling.weights) == {1, 9}
    assert "give `weights`" in refusal(frame, **settings)


def test_repeated_ids_need_a_design_that_allows_for_them(prepare, refusal, sets):
    twice = sets.drop(columns="set").assign(id=np.arange(120) // 2)
    assert "`cluster: id`" in refusal(twice, id="id")
    assert len(prepare(twice, id="id", cluster="id").dataset.sampling.units.present) == 60
    assert len(prepare(twice, id="id", strata="id").dataset) == 60  # a crossover
    assert len(prepare(sets.assign(id=np.arange(120) % 100), id="id", strata="set").dataset) == 120
    assert "`cluster: id`" in refusal(sets.assign(id=twice.id), id="id", strata="set")


@pytest.mark.parametrize("design", [SURVEY, {"weights": SURVEY["weights"], "exclude": "psu"}])
def test_the_digest_covers_the_design_and_not_the_order(prepare, survey, design):
    design = design | {"eligibility": [{"column": "age", "above": 35}]}
    dataset = prepare(survey, **design).dataset
    assert prepare(survey.sample(frac=1, random_state=1), **design).dataset.digest() == dataset.digest()
    assert prepare(survey.assign(w=survey.w + 1), **design).dataset.digest() != dataset.digest()
    assert (
        replace(dataset, response=replace(dataset.response, sampling=Sampling())).digest() != dataset.digest()
    )


def test_a_second_cohort_has_its_own_design(tmp_path, sets):
    sets.to_csv(tmp_path / "a.csv", index=False)
    pd.concat([sets[:80], sets[81:83]]).to_csv(tmp_path / "b.csv", index=False)
    files = {"data": tmp_path / "a.csv", "validate_on": tmp_path / "b.csv"}
    study, cohort = open_study(files | {"outcome": {"column": "cancer", "event": 1}, "strata": "set"})
    assert np.bincount(load_like(study, cohort).dataset.sampling.strata).tolist() == [4] * 20
    saved = study_summary(study, cohort)["sampling"]
    assert saved == {"strata": "set", "cluster": "", "weights": "", "sampling_strata": ""}


def test_long_numbers_stay_apart_as_clusters(prepare, frame):
    cohort = prepare(frame.assign(family=10**18 + np.arange(120) // 2), cluster="family")
    assert len(cohort.dataset.sampling.units.present) == 60
