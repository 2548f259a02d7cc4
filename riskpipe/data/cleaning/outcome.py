"""The outcome column to `y`."""

import numpy as np

from riskpipe.data.cleaning.column import Column
from riskpipe.data.cleaning.suspicions import HIGH_CODES, LOW_CODES
from riskpipe.data.log import Log, declaration, listed, quoted, some
from riskpipe.data.numbers import number
from riskpipe.data.table import Table
from riskpipe.designs.binary import Binary
from riskpipe.designs.continuous import Continuous
from riskpipe.designs.response import MIN_EVENTS, MIN_PEOPLE, Outcome, Response
from riskpipe.study import Study
from riskpipe.study.loading import nearest


def read_outcome(column: Column, rows: np.ndarray, table: Table, study: Study, log: Log) -> Response | None:
    """The outcome of the people in `rows`, who all have one. None if it cannot be analysed."""
    settings, column = study.outcome, column.take(rows)
    label, unit = settings.label or column.label, settings.unit or column.unit
    problems = len(log.problems)
    if not len(rows):
        log.stop(
            f"{table.name}: nobody is left with a value of `{column.name}`. Check `eligibility` and "
            "`missing_codes`."
        )
        return None
    if settings.type == "continuous":
        if len(rows) < MIN_PEOPLE:
            log.stop(
                f"{table.name}: only {len(rows)} people have `{column.name}`. At least {MIN_PEOPLE} are "
                "needed."
            )
        elif len(column.distinct) < 3:
            log.stop(
                f"{study.at('outcome', 'type')}: `{column.name}` only has the values {some(column.levels)}, "
                "so it is not continuous. Name the `event` in place of `type`."
            )
        measured = Continuous(column.distinct[column.codes], Outcome(column.name, label, unit))
        return measured if len(log.problems) == problems else None
    event = _find_event(column, study, log)
    if event is None:
        return None
    _check_classes(column, event, rows, table, study, log)
    result = Binary((column.codes == event) * 1.0, Outcome(column.name, label, event=column.levels[event]))
    return result if len(log.problems) == problems else None


def size_of(response: Response) -> str:
    outcome, y, events = response.outcome, response.y, response.events
    if events is None:
        return f"{len(y):,} people; {outcome.name} has mean {y.mean():.3g} and SD {y.std(ddof=1):.3g}"
    return f"{len(y):,} people, {events:,} events ({events / len(y):.1%}; {outcome.name} = {outcome.event})"


def _find_event(column: Column, study: Study, log: Log) -> int | None:
    name, wanted = column.name, study.outcome.event
    if wanted is None:
        is_number = not column.is_text and len(column.distinct) > 10
        mend = "type: continuous" if is_number else "event: VALUE"
        log.stop(
            f"{study.at('outcome')}: name the value of `{name}` that is the event: "
            f"`outcome: {{column: {quoted(name)}, {mend}}}`. It has {column.tally()}."
        )
        return None
    if (event := column.find(wanted)) is None:
        log.stop(
            f"{study.at('outcome', 'event')}: there are 0 events, for nobody has `{wanted}` in `{name}`. "
            f"It has {column.tally()}.{nearest(wanted, column.levels[:100])}"
        )
    return event


def _check_classes(
    column: Column, event: int, rows: np.ndarray, table: Table, study: Study, log: Log
) -> None:
    name, levels, declared = column.name, column.levels, study.declared(column.name)

    def is_code(index: int) -> bool:
        value = number(levels[index])
        is_real = levels[index] in (*declared.real_values, *declared.levels)
        return (value in HIGH_CODES or value in LOW_CODES) and value != -1 and not is_real

    others = sorted(
        set(range(len(levels))) - {event}, key=lambda index: (is_code(index), -column.counts[index])
    )
    if extra := others[1:] or [index for index in others if is_code(index)]:
        row = rows[column.first_row(np.isin(np.arange(len(levels)), extra))]
        codes = listed(levels[index] for index in extra[:10])
        log.stop(
            f"{table.at(row, name)}: the outcome `{name}` should hold the event and one value for its "
            f"absence, but has {column.tally()}. Add under `variables:` "
            f"{declaration(name, f'missing_codes: {codes}')} to "
            f"leave those people out, or {declaration(name, f'merge: {{{quoted(levels[event])}: {codes}}}')} "
            "to count them as events."
        )
        return
    events = int(column.counts[event])
    if min(events, len(rows) - events) < MIN_EVENTS:
        log.stop(
            f"{table.name}: `{name}` has {events:,} events among {len(rows):,} people. "
            f"At least {MIN_EVENTS} people with the event and {MIN_EVENTS} without it are needed."
        )
    elif events > 0.7 * len(rows):
        log.note(name, "check the event", f"most people have the value {levels[event]}", warning=True)
