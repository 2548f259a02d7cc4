import numpy as np
import pandas as pd
import pytest

from riskpipe.data import load
from riskpipe.data.draft import init
from riskpipe.study import load_study

PEOPLE = 800
OUTCOME = {"column": "cancer", "event": 1}


@pytest.fixture
def cohort():
    """Staggered entry. `length` is for the tests to rename or hide."""
    rng = np.random.default_rng(3)
    onset, censored = rng.exponential(30, PEOPLE), rng.uniform(6, 12, PEOPLE)
    return pd.DataFrame(
        {
            "age": rng.uniform(40, 70, PEOPLE).round(2),
            "sex": rng.choice(["f", "m"], PEOPLE),
            "cancer": (onset < censored) * 1,
            "length": np.minimum(onset, censored).round(2) + 0.01,
        }
    )


@pytest.fixture
def drafted(tmp_path):
    def drafted(data, outcome="cancer", **options):
        data.to_csv(tmp_path / "data.csv", index=False)
        init(tmp_path / "data.csv", outcome, output=tmp_path / "study.yaml", **options)
        study = load_study(tmp_path / "study.yaml")
        return study, load(study).dataset

    return drafted


def with_dates(cohort, end):
    start = pd.Timestamp("2001-01-01") + pd.to_timedelta(cohort.index * 37 % 900, "D")
    dates = {
        "dob": start - pd.to_timedelta((cohort.age * 365).round(), "D"),
        "seen": pd.Series(start),
        end: start + pd.to_timedelta((cohort.length * 365).round(), "D"),
    }
    return cohort.drop(columns="length").assign(**{k: v.dt.strftime("%d/%m/%Y") for k, v in dates.items()})


@pytest.mark.parametrize("name", ["futime", "years", "DaysToCancer", "OS_MONTHS", "t", "seguimiento", "v17"])
def test_follow_up_stops_a_run_and_is_drafted(refusal, drafted, cohort, name):
    data = cohort.rename(columns={"length": name})
    message = refusal(data)
    assert f"`time: {name}` under `outcome:`" in message and f"`exclude: [{name}]`" in message
    assert drafted(data)[0].outcome.time == name


def test_each_other_reading_settles_it(prepare, refusal, cohort):
    assert len(prepare(cohort, exclude=["length"]).dataset.variables) == 2
    assert not prepare(cohort, variables={"length": {"known_before_outcome": True}}).notices
    typed = prepare(cohort, variables={"length": {"type": "numeric"}})
    assert ["follow-up" in notice.reason for notice in typed.notices if notice.warning] == [True]
    assert "no confounder" in refusal(cohort, adjust_for=["length"])
    assert "`time" not in refusal(cohort, design="case-control")


@pytest.mark.parametrize("end", ["exit_date", "d2"])
def test_an_exit_date_is_not_dropped_in_silence(refusal, drafted, cohort, end):
    data = with_dates(cohort, end)
    assert f"`time: {end}` under `outcome:` and `origin: seen`" in refusal(data)
    assert drafted(data)[1].response.time.sum() == pytest.approx(cohort.length.sum(), rel=0.002)


def test_an_exit_date_without_a_start_and_a_date_of_cases_alone(prepare, refusal, cohort):
    data = with_dates(cohort, "exit_date")
    assert "`origin: START_DATE`" in refusal(data.drop(columns="seen"))
    data["exit_date"] = data.exit_date.where(data.cancer == 1)
    assert "check follow-up" in [notice.action for notice in prepare(data).notices if notice.warning]


@pytest.mark.parametrize("name", ["age_out", "age2"])
def test_ages_at_entry_and_exit_are_drafted(drafted, cohort, name):
    study, _ = drafted(cohort.assign(**{name: cohort.age + cohort.pop("length")}))
    assert study.outcome.time_columns == {"time": name, "entry": "age"}


@pytest.mark.parametrize("effect", [-0.7, 0.7])
def test_ordinary_times_are_predictors(prepare, cohort, effect):
    rng = np.random.default_rng(4)

    def score():
        return rng.normal(effect * cohort.cancer)

    ordinary = {
        "school_years": np.clip(9 + 4 * score(), 0, 20).round(),
        "sleep_time": (7 + score()).round(1),
        "diabetes_duration": np.exp(1.8 + 0.8 * score()).round(1),
        "duration": np.exp(4 + 0.3 * score()).round(),
        "optime": np.exp(4.5 + 0.4 * score()).round(),
        "years_since_quitting": np.clip(10 * score(), 0, None).round(),
        "time_to_treatment": np.exp(3 + 0.7 * score()).round(),
        "cd4": np.clip(18 + 6 * score(), 1, None).round(1) ** 2,
        "weeks": (38 + 2 * score()).round(),
        "age_at_menarche": (13 + score()).round(),
        "father_died": (score() > 0) * 1,
    }
    data = cohort.assign(**ordinary)
    for settings in ({"exclude": ["length"]}, {"outcome": OUTCOME | {"time": "length"}}):
        assert len(prepare(data, **settings).dataset.variables) == len(ordinary) + 2


@pytest.mark.parametrize(("outcome", "time"), [("cancer", "xtime"), ("other", "ytime")])
def test_of_two_events_each_gets_its_own_time(drafted, cohort, outcome, time):
    rng = np.random.default_rng(5)
    earlier = (rng.random(PEOPLE) < 0.1 + 0.4 * cohort.cancer) * 1
    data = cohort.assign(other=earlier, ytime=cohort.length * np.where(earlier, rng.random(PEOPLE), 1))
    study, dataset = drafted(data.rename(columns={"length": "xtime"}), outcome)
    assert study.outcome.time == time
    assert {"xtime", "ytime", "other"}.isdisjoint(variable.name for variable in dataset.variables)


def test_what_was_known_only_later_stops_a_study_with_time(refusal, cohort):
    rng = np.random.default_rng(6)
    status = np.where(cohort.cancer, 1, 2 * (rng.random(PEOPLE) < 0.4))
    later = {
        "v1": (cohort.length * 365).round(),
        "age2": cohort.age + cohort.length,
        "days_on_drug": cohort.length * rng.random(PEOPLE),
        "died": rng.integers(2, size=PEOPLE),
        "chapter": np.where(status, rng.choice(["C", "I", "J"], PEOPLE), ""),
    }
    data = cohort.assign(cancer=status, **later)
    message = refusal(data, outcome=OUTCOME | {"time": "length", "competing": 2})
    assert [name for name in data if f"`exclude: [{name}]`" in message] == list(later)


def test_competing_events_and_late_entry_are_drafted(drafted, cohort):
    cohort.loc[(cohort.cancer == 0) & (cohort.index % 9 == 0), "cancer"] = 2
    data = cohort.assign(entry=(cohort.length * (cohort.index % 7) / 9).round(3))
    outcome = drafted(data, event="1", time="length")[0].outcome
    assert (outcome.time, outcome.entry, outcome.competing) == ("length", "entry", ("2",))
