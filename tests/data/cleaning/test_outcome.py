import pytest
from inspection import with_cells

from riskpipe.dataset import FlowStep


@pytest.mark.parametrize(
    ("control", "case", "event"),
    [
        (1, 2, 2),
        (2, 1, 1),
        ("no", "yes", "yes"),
        ("No", "Yes ", "yes"),
        ("No", "Yes ", 1),
        ("FALSE", "TRUE", True),
        ("Control", "Case", "case"),
        ("0.0", "1.0", 1),
        (0, 1, "01"),
        ("00", "01", 1),
        (0, 1, "yes"),
        (-1, 1, 1),
    ],
)
def test_the_declared_event_is_the_event(frame, prepare, control, case, event):
    frame["cancer"] = frame.cancer.map({0: control, 1: case})
    assert prepare(frame, outcome={"column": "cancer", "event": event}).dataset.events == 30


def test_the_event_is_never_guessed(frame, refusal):
    assert "0 (90), 1 (30)" in refusal(frame, outcome="cancer")
    assert "nobody has `yes`" in refusal(
        frame.assign(cancer=frame.cancer + 1), outcome={"column": "cancer", "event": "yes"}
    )


@pytest.mark.parametrize("third", [-9, 2, "unknown"])
def test_a_third_value_never_becomes_a_control(frame, prepare, refusal, third):
    frame = with_cells(frame, "cancer", 0, third, third)
    message = refusal(frame)
    assert "line 3" in message
    assert f"missing_codes: [{third}]" in message
    assert len(prepare(frame, variables={"cancer": {"missing_codes": [third]}}).dataset) == 118


def test_a_missing_code_is_not_the_only_other_class(frame, refusal):
    assert "missing_codes: [-9]" in refusal(frame.assign(cancer=frame.cancer.replace(0, -9)))


def test_merged_values_make_one_event(frame, prepare):
    cohort = prepare(with_cells(frame, "cancer", 2, 3), variables={"cancer": {"merge": {1: [2, 3]}}})
    assert cohort.dataset.events == 32


def test_people_without_an_outcome_are_counted(frame, prepare):
    cohort = prepare(with_cells(frame, "cancer", "", "NA", "?", "."))
    assert cohort.flow == (FlowStep("In the file", 0, 120), FlowStep("Outcome missing", 4, 116))
    assert cohort.dataset.events == 29


@pytest.mark.parametrize("events", [0, 4, 120])
def test_too_few_of_either_class_stops_with_the_count(frame, refusal, events):
    assert f" {events} events" in refusal(frame.assign(cancer=[1] * events + [0] * (120 - events)))


def test_a_continuous_outcome(frame, prepare, refusal):
    outcome = {"column": "bmi", "type": "continuous", "unit": "kg/m²"}
    data = prepare(frame, outcome=outcome).dataset
    assert (data.events, data.response.outcome.unit, sorted(data.response.y)) == (
        None,
        "kg/m²",
        sorted(frame.bmi),
    )
    assert "missing_codes: [999]" in refusal(with_cells(frame, "bmi", 999), outcome=outcome)
    assert "`pounds` all but determines" in refusal(frame.assign(pounds=2.2 * frame.bmi), outcome=outcome)
    assert "not continuous" in refusal(frame, outcome={"column": "cancer", "type": "continuous"})
