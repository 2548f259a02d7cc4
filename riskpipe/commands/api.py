"""The commands as Python functions. Settings are the path of a file, or a mapping with the same keys."""

import dataclasses
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from riskpipe.commands import pipeline, plans
from riskpipe.commands.pipeline import Options, carry_out
from riskpipe.commands.plans import Settings
from riskpipe.notices import UserError

if TYPE_CHECKING:
    from riskpipe.newusers import Built

Tables = dict[str, pd.DataFrame]
Folder = str | PathLike[str]


def run(
    study: Settings,
    workers: int | None = None,
    report: bool = True,
    output: Folder | None = None,
    *,
    replace: bool = False,
) -> Tables:
    """Analyse a study. Writes the results folder, and returns its tables by name."""
    return carry_out(plans.plan_run, study, Options(workers, report, output, replace=replace))[0].tables


def audit(
    study: Settings,
    workers: int | None = None,
    report: bool = True,
    output: Folder | None = None,
    *,
    replace: bool = False,
) -> Tables:
    """Measure false alarms and power on a study's own predictors."""
    return carry_out(plans.plan_audit, study, Options(workers, report, output, replace=replace))[0].tables


def compare(
    study: Settings,
    workers: int | None = None,
    report: bool = True,
    output: Folder | None = None,
    *,
    replace: bool = False,
) -> Tables:
    """Set selection methods side by side on a study's data."""
    return carry_out(plans.plan_compare, study, Options(workers, report, output, replace=replace))[0].tables


def simulate(
    design: Settings,
    workers: int | None = None,
    report: bool = True,
    output: Folder | None = None,
    *,
    replace: bool = False,
) -> Tables:
    """Score selection methods on simulated cohorts with known truth."""
    return carry_out(plans.plan_simulate, design, Options(workers, report, output, replace=replace))[0].tables


def cohort(settings: Settings, output: Folder | None = None, *, replace: bool = False) -> "Built":
    """Build a new-user cohort from long tables."""
    from riskpipe.newusers import build_cohort

    built = build_cohort(settings, Path(output) if output else None)
    try:
        notes = pipeline.save_cohort(built, settings, replace)
    except OSError as error:
        raise UserError(
            f"Cannot write in {built.folder}: {error.strerror}. Choose another `output`."
        ) from None
    return dataclasses.replace(built, notes=(*built.notes, *notes))


def rebuild_report(folder: Folder, workers: int | None = None) -> None:
    """Write the report again from saved results."""
    pipeline.rebuild_report(Path(folder), Options(workers))
