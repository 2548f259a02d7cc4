import json

import jsonschema
import numpy as np
import pytest
from inspection import SHARED, gaps, needs_shared, variable, with_cells
from ruamel.yaml import YAML

from riskpipe.commands.checking import check
from riskpipe.data import load
from riskpipe.data.draft import init
from riskpipe.notices import UserError
from riskpipe.study import load_study


@pytest.fixture
def draft(tmp_path):
    def draft(data, outcome="cancer", **options):
        if hasattr(data, "to_csv"):
            data.to_csv(tmp_path / "cohort.csv", index=False)
            data = tmp_path / "cohort.csv"
        printed = init(data, outcome, output=tmp_path / "study.yaml", **options)
        return load_study(tmp_path / "study.yaml"), printed

    return draft


def test_the_draft_of_a_clean_file_changes_nothing(frame, draft, prepare, tmp_path):
    frame = frame.set_axis(["null", "a: b #c", "*[x]", 'it\'s "so"', "no", "007", "cancer"], axis=1)
    study, printed = draft(frame)
    assert load(study).dataset.digest() == prepare(frame).dataset.digest()
    assert "cancer = 1: 30 people" in printed
    assert "data: cohort.csv\n" in (tmp_path / "study.yaml").read_text()


def test_the_draft_of_a_troubled_file_runs_and_says_what_it_assumed(frame, draft, tmp_path):
    frame = with_cells(with_cells(frame, "age", 999), "bmi", "<3")
    study, printed = draft(
        frame.assign(died=frame.cancer, person=np.arange(120), note=[f"Quill {i}" for i in range(120)])
    )
    cohort = load(study)
    assert (study.id, study.exclude, gaps(cohort, "age"), list(cohort.dropped)) == (
        "person",
        ("bmi", "died"),
        1,
        ["note"],
    )
    assert "Check age: `age` has 999" in printed
    written = (tmp_path / "study.yaml").read_text()
    assert "Quill" not in written
    jsonschema.validate(YAML().load(written), json.loads((tmp_path / "study.schema.json").read_text()))


def test_an_event_that_is_not_plain_is_left_to_the_user(frame, draft):
    study, printed = draft(frame.assign(cancer=frame.cancer + 1))
    assert study.outcome.event is None
    assert "name the value of `cancer` that is the event" in printed


def test_a_study_of_change_adjusts_for_baseline(frame, draft):
    change = np.random.default_rng(1).normal(size=120)
    study, _ = draft(frame.assign(baseline=frame.bmi, follow_up=frame.bmi + change, change=change), "change")
    assert (study.outcome.type, study.adjust_for, study.exclude) == (
        "continuous",
        ("baseline",),
        ("follow_up",),
    )


def test_a_codebook_supplies_declarations(frame, draft, tmp_path):
    (tmp_path / "book.csv").write_text(
        "Variable,Description,Type,Values,Missing codes,Min,Max,Role\n"
        "age,Age at entry,continuous,,,40,,\n"
        'grade,Grade,categorical,"1=low, 2=mid, 3=high",4,,,\n'
        "smoking,,ordinal,never|former|current,,,,\n"
        "bmi,,,,,,,outcome\n"
    )
    study, _ = draft(frame, codebook=tmp_path / "book.csv")
    cohort = load(study)
    assert (variable(cohort, "age").label, gaps(cohort, "age")) == ("Age at entry", (frame.age < 40).sum())
    assert (variable(cohort, "grade").kind, variable(cohort, "grade").level_labels) == (
        "nominal",
        ("low", "mid", "high"),
    )
    assert (variable(cohort, "smoking").levels, study.exclude) == (("never", "former", "current"), ("bmi",))


def test_a_users_file_is_never_overwritten(frame, draft, tmp_path):
    (tmp_path / "study.yaml").write_text("mine")
    with pytest.raises(UserError, match="exists already"):
        draft(frame)
    assert (tmp_path / "study.yaml").read_text() == "mine"


def test_check_reports_people_events_parameters_and_power(frame, draft):
    printed = check(draft(frame)[0])
    assert "120 people, 30 events (25.0%; cancer = 1)" in printed
    assert "3.33 events per parameter (9 parameters)" in printed
    assert "Smallest detectable odds ratio (80% power, after correction for 6 candidates)" in printed


DAYS_2_AND_3 = {f"{name}_{day}_n" for name in ("R_AB", "NA_R", "NOT_NA") for day in (2, 3)}


@needs_shared
@pytest.mark.parametrize(
    ("file", "outcome", "size", "excluded"),
    [
        ("mi/mi.csv", "RAZRIV", (1700, 54), {"LET_IS", *DAYS_2_AND_3}),
        ("cervical/risk_factors_cervical_cancer.csv", "Biopsy", (858, 55), {"Schiller", "Hinselmann"}),
        ("cervical/cervical_semicolon.csv", "Biopsy", (858, 55), {"Schiller", "Hinselmann"}),
        ("nhefs/nhefs.csv", "death", (1629, 318), {"yrdth", "modth", "dadth"}),
        ("nhefs/nhefs.dta", "death", (1629, 318), {"yrdth", "modth", "dadth"}),
    ],
)
def test_drafts_of_real_cohorts_load_without_their_leaks(draft, file, outcome, size, excluded):
    study, _ = draft(SHARED / file, outcome)
    data = load(study).dataset
    assert (set(study.exclude), (len(data), data.events)) == (excluded, size)
    assert not {"ID", "id", "seqn"} & {v.name for v in data.variables}


def test_check_reports_mistakes_in_the_study_and_in_the_data_together(frame, tmp_path):
    with_cells(frame, "age", 999).assign(died=frame.cancer).to_csv(tmp_path / "c.csv", index=False)
    (tmp_path / "s.yaml").write_text(
        "data: c.csv\noutcome: {column: cancer, event: 1}\nexclud: [died]\nfdr: 7"
    )
    with pytest.raises(UserError) as caught:
        check(tmp_path / "s.yaml")
    assert [p.partition(":")[0] for p in caught.value.problems] == [
        "s.yaml, line 3",
        "s.yaml, line 4",
        "c.csv, line 2",
    ]


def test_columns_named_like_a_leak_are_marked(frame, draft):
    study, printed = draft(frame.assign(pain_day1=frame.grade, pain_day3=frame.grade.mask(frame.cancer == 1)))
    assert study.exclude == ("pain_day3",)
    assert "Check pain_day1: it is named like pain_day3" in printed


def test_a_named_code_page_is_used_and_kept(draft, tmp_path):
    rows = (f"{int(i % 5 == 0)},{('север', 'юг')[i % 2]}" for i in range(60))
    (tmp_path / "ru.csv").write_text("\n".join(["cancer,место", *rows]), encoding="cp1251")
    study, _ = draft(tmp_path / "ru.csv", encoding="cp1251")
    assert set(variable(load(study), "место").levels) == {"север", "юг"}
