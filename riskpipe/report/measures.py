"""The measures of prediction that a report knows, by their columns in the saved tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from riskpipe.report.words import fixed, number


@dataclass(frozen=True, kw_only=True)
class Measure:
    name: str
    article: str = "an"
    heading: str = ""  # in the table of performance, if not its name. With "CI", limits are shown
    show: Callable[[Any], str] = fixed
    show_finely: Callable[[Any], str] = number  # where methods differ by little
    better: str = "higher"
    baseline: str = ""  # ends the sentence that quotes it
    note: str = ""


MEASURES = {
    "auc": Measure(
        name="AUC",
        heading="AUC (95% CI)",
        baseline=", where 0.5 is chance",
        note="AUC is the chance that a case is ranked above a non-case.",
    ),
    "concordance": Measure(
        name="concordance",
        article="a",
        heading="Concordance (95% CI)",
        baseline=", where 0.5 is chance",
        note="Concordance (Harrell's C) is the chance that someone who has the event is ranked above someone "
        "who is still at risk at that time.",
    ),
    "brier": Measure(
        name="Brier score",
        article="a",
        show=number,
        better="lower",
        note="The Brier score is the mean squared error of the risks; lower is better.",
    ),
    "rmse": Measure(name="RMSE", heading="Root mean squared error", show=number, better="lower"),
    "r2": Measure(name="R²", show_finely=partial(fixed, decimals=3), baseline="; the mean alone has 0"),
    "calibration_slope": Measure(
        name="Calibration slope",
        article="a",
        note="A calibration slope below 1 means that predictions are too extreme.",
    ),
}


def with_limits(row: Any, column: str, label: str = "") -> str:
    """A measure, with its interval if one was saved and has any width."""
    show = MEASURES[column].show
    low, high = row.get(f"{column}_low"), row.get(f"{column}_high")
    return show(row[column]) if low == high else f"{show(row[column])} ({label}{show(low)}–{show(high)})"


def quoted(row: Any, column: str, label: str = "95% CI ") -> str:
    return f"{MEASURES[column].article} {MEASURES[column].name} of {with_limits(row, column, label)}"
