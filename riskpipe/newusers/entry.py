"""Who is a new user, from which day, and with what outcome."""

import re
from dataclasses import dataclass

import numpy as np

from riskpipe.data import dates
from riskpipe.data.cleaning.people import Flow
from riskpipe.data.log import Log
from riskpipe.newusers.cohort_file import Covariates, Events, Measures, Periods
from riskpipe.newusers.measurements import nearest, one_each, require_one_unit, rounded
from riskpipe.newusers.records import Records, Tables
from riskpipe.notices import UserError

ALONE_DAYS = 90
CENSORED, EVENT, DEATH = 0, 1, 2


@dataclass(frozen=True)
class Exposures:
    """One entry for each row of a listed drug."""

    person: np.ndarray
    drug: np.ndarray  # the index drugs from 0, then `never_before`, then `other_drugs`
    start: np.ndarray
    end: np.ndarray


class Selection:
    """Applies the rules in the order of the flow table. Arrays have one entry for each of the people."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.settings = tables, tables.settings
        self.people = len(tables.people)
        self.flow = Flow(self.people, Log())
        exposures = self._read_exposures()
        self.index_day, self.index_drug = self._first_index_drug(exposures)
        observed_for = self._require_observation(self.settings.observation)
        self._require_no_other_drug(exposures)
        self.outcome: dict[str, np.ndarray] = {}
        if self.settings.measures:
            self.outcome = self._change(self.settings.measures)
        elif self.settings.events and self.settings.is_timed:
            self.outcome = self._time_to_event(self.settings.events, observed_for)
        elif self.settings.events:
            self.outcome = self._event(self.settings.events, observed_for)

    def within(self, source: Events, first: float, last: float) -> tuple[Records, np.ndarray]:
        """The remaining people's rows in a window, and their days from the index date."""
        records = self.tables.records(source)
        if value := getattr(source, "value", None):  # a test that was not done needs no date
            records = records.without_empty_rows(source.date, value)
        index_day = np.where(self.flow.kept, self.index_day, np.nan).astype(np.float32)
        days = records.days(source.date) - records.spread(source.id, index_day[records.owners])
        inside = np.flatnonzero((days >= first) & (days <= last))
        if isinstance(source, Covariates) and records.rules.partial_dates in ("first", "middle"):
            # A month or a year that holds the index date may stand for a day after it.
            latest = records.days(source.date, is_end=True) - index_day[records.person]
            inside = inside[latest[inside] <= last]
        return records.take(inside), days[inside]

    def _anyone(self, person: np.ndarray) -> np.ndarray:
        return np.bincount(person, minlength=self.people) > 0

    def _exclude(self, step: str, people: np.ndarray) -> None:
        self.flow.exclude(step, people, always_shown=True)

    def _read_exposures(self) -> Exposures:
        settings, studied = self.settings, len(self.settings.index_drugs)
        groups = [*settings.index_drugs.values(), settings.never_before, settings.other_drugs]
        columns = [(self.tables.records(source), source.drug) for source in settings.drugs]
        self.tables.check_drugs(columns)
        parts = []
        for source, (records, _) in zip(settings.drugs, columns, strict=True):
            drug = records.find(source.drug, groups)
            records, drug = records.take(drug >= 0), drug[drug >= 0]
            start = records.days(source.start)
            end = start.copy()
            if source.end:  # when an index drug ended does not matter
                other = drug >= studied
                end[other] = _ends(records.take(other), source, start[other])
            parts.append((records.person, drug, start, end))
        return Exposures(*map(np.concatenate, zip(*parts, strict=True)))

    def _first_index_drug(self, exposures: Exposures) -> tuple[np.ndarray, np.ndarray]:
        studied = exposures.drug < len(self.settings.index_drugs)
        person, drug, start = exposures.person[studied], exposures.drug[studied], exposures.start[studied]
        index_day, index_drug = np.full(self.people, np.nan, np.float32), np.full(self.people, -1)
        np.fmin.at(index_day, person, start)
        first = start == index_day[person]
        index_drug[person[first]] = drug[first]
        self._exclude("No index drug", index_drug < 0)
        if len(self.settings.index_drugs) > 1:
            tied = first & (drug != index_drug[person])
            self._exclude("Two index drugs started on the same day", self._anyone(person[tied]))
        return index_day, index_drug

    def _require_observation(self, source: Periods | None) -> np.ndarray:
        """Returns the last day of each person's unbroken observation."""
        if source is None:
            return np.full(self.people, np.inf)
        records = self.tables.records(source)
        records = records.take(self.flow.kept[records.person])
        start = records.days(source.start)
        end = _ends(records, source, start) if source.end else np.full(len(start), np.inf)
        index_day = self.index_day[records.person]
        first = -_reach(records.person, index_day - end, index_day - start, self.people)
        required = self.settings.prior_observation_days
        required = self.settings.washout_days if required is None else required
        self._exclude("Not under observation on the index date", first > 0)
        if required:
            self._exclude(f"Observed for fewer than {required} days before", first > -required)
        return _reach(records.person, start - index_day, end - index_day, self.people)

    def _require_no_other_drug(self, exposures: Exposures) -> None:
        settings, person = self.settings, exposures.person
        start, end = exposures.start - self.index_day[person], exposures.end - self.index_day[person]
        other = exposures.drug != self.index_drug[person]
        has_others = bool(settings.other_drugs or settings.never_before)

        def exclude(step: str, rows: np.ndarray) -> None:
            self._exclude(step, self._anyone(person[other & rows]))

        if settings.never_before:
            forbidden = exposures.drug == len(settings.index_drugs)
            exclude(f"Earlier use of {' or '.join(settings.never_before)}", forbidden & (start < 0))
        if has_others and (days := settings.washout_days):
            exclude(f"Another drug in the {days} days before", (start < 0) & (end >= -days))
        if has_others:
            exclude("Another drug started on the index date", start == 0)
        days = ALONE_DAYS * bool(settings.measures) if settings.alone_days is None else settings.alone_days
        if days:
            exclude(f"A second drug in the {days} days after", (start > 0) & (start <= days))

    def _change(self, source: Measures) -> dict[str, np.ndarray]:
        first, last = self.settings.follow_up_days
        age = self.settings.baseline_days
        records, days = self.within(source, -np.inf if age is None else -age, last)
        declared = self.settings.declared(source.value).model_copy(update={"type": "numeric"})
        used = [
            nearest(records.take(rows), days[rows], source.value, source.value, declared)
            for rows in (np.flatnonzero(days <= 0), np.flatnonzero(days >= first))
        ]
        require_one_unit(used)
        baseline, follow_up = (one_each(results, self.people) for results in used)
        self._exclude("No baseline measure", np.isnan(baseline))
        self._exclude(f"No follow-up measure on days {first} to {last}", np.isnan(follow_up))
        change = rounded(follow_up - baseline, np.append(baseline, follow_up))
        return {"baseline": baseline, "follow_up": follow_up, "change": change}

    def _earliest(self, person: np.ndarray, days: np.ndarray) -> np.ndarray:
        earliest = np.full(self.people, np.inf)
        np.fmin.at(earliest, person, days.astype(float))
        return earliest

    def _first_event(self, source: Events, first: float, last: float) -> np.ndarray:
        """Its day in the risk window, or infinity. Those who had one too early are excluded."""
        free = np.inf if self.settings.event_free_days == "all" else self.settings.event_free_days
        records, days = self.within(source, -free, last)
        if free:
            self._exclude("An event before the risk window", self._anyone(records.person[days < first]))
        return self._earliest(records.person[days >= first], days[days >= first])

    def _time_to_event(self, source: Events, observed_for: np.ndarray) -> dict[str, np.ndarray]:
        first, last = self.settings.risk_days or (1, np.inf)
        event, death = self._first_event(source, first, last), self._death()
        limit = np.minimum(last, self._study_end() - self.index_day.astype(float))
        end = np.min([event, death, observed_for, limit], axis=0)
        if self.settings.deaths:
            self._exclude("Died before the risk window", death < first)
        self._exclude("Follow-up ended before the risk window", end < first)
        kept = self.flow.kept
        if endless := int(np.isinf(end[kept]).sum()):
            raise UserError(
                f"The observation of {endless:,} people without the event has no end. Give the last day that "
                "the records cover, as in `study_end: 2023-12-31`."
            )
        status = np.select([event == end, death == end], [EVENT, DEATH], CENSORED)
        for what, days in (("event", event), ("death", death)):
            if late := int(
                (kept & (status != EVENT) & (days > end) & np.isfinite(days) & (days <= limit)).sum()
            ):
                when = "observation ended" + (
                    " or after death" if what == "event" and self.settings.deaths else ""
                )
                self.tables.notes.append(
                    f"For {late:,} people, the {what} came after {when}, and does not count."
                )
        return {"event": status, "days_at_risk": np.where(kept, end - max(first - 1, 0), 0).astype(int)}

    def _death(self) -> np.ndarray:
        source = self.settings.deaths
        if source is None:
            return np.full(self.people, np.inf)
        records = self.tables.records(source)
        records = records.take(self.flow.kept[records.person])
        days = records.days(source.date, optional=bool(self.settings.death_column))
        return self._earliest(records.person, days - self.index_day[records.person])

    def _study_end(self) -> float:
        text, rules = self.settings.study_end, self.settings.model_copy(update={"partial_dates": "last"})
        if text is None:
            return np.inf
        style = rules.dates
        if True not in self.tables.calendars:
            style = "days" if dates.is_calendar(style) else style
        elif not dates.is_calendar(style) or re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            style = "auto"
        try:
            return dates.to_day(text, style, rules, is_end=True)
        except dates.DateError as error:
            raise UserError(f"`study_end`: `{text}` {error}.") from None

    def _event(self, source: Events, observed_for: np.ndarray) -> dict[str, np.ndarray]:
        settings = self.settings
        assert settings.risk_days
        first, last = settings.risk_days
        event = self._first_event(source, first, last) <= np.minimum(observed_for, last)
        if settings.observation and settings.incomplete_follow_up == "exclude":
            self._exclude(
                f"No event, but observation ended before day {last}", ~event & (observed_for < last)
            )
        return {"event": event.astype(int)}


def _ends(records: Records, source: Periods, start: np.ndarray) -> np.ndarray:
    assert source.end
    end = records.days(source.end, is_end=True)
    if records.rules.partial_dates not in ("middle", "last"):  # which may move a start past its end
        records.refuse(end < start, f"`{source.end}` is before `{source.start}`. Correct the row.")
    return np.maximum(end, start)


def _reach(person: np.ndarray, start: np.ndarray, end: np.ndarray, people: int) -> np.ndarray:
    """The last day to which each person's periods cover day 0 onward without a break; -1 if none does."""
    reach = np.full(people, -1.0)
    while len(person):
        joins = start <= reach[person] + 1
        np.maximum.at(reach, person[joins], end[joins].astype(float))
        waiting = ~joins & np.isin(person, person[joins])
        person, start, end = person[waiting], start[waiting], end[waiting]
    return reach


def require_someone(flow: Flow) -> None:
    if not flow.kept.any():
        steps = "; ".join(f"{step.step}: {step.excluded:,}" for step in flow.steps if step.excluded)
        raise UserError(f"Nobody is left of {len(flow.kept):,} people. {steps}. Check those settings.")
