"""What riskpipe tells the user: problems that stop a run, and notices that reach the report."""

from dataclasses import dataclass

from riskpipe.console import printable


class UserError(Exception):
    """Something that the user must mend. Each problem names its cause and the mend."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return printable("\n".join(self.problems))  # also for a caller's own traceback


@dataclass(frozen=True)
class Notice:
    """One thing that happened to a variable, or to the whole cohort where `variable` is empty.

    The text holds no person-level value and no count of people: counts go in `people`, where
    disclosure control can hide them.
    """

    variable: str
    action: str  # such as "set to missing" or "levels merged"
    reason: str
    people: int | None = None
    warning: bool = False  # changes how the results should be read


def exit_status(error: BaseException) -> int:
    """2 where the user must mend something, 130 after an interruption, and 1 for a fault of ours."""
    if isinstance(error, KeyboardInterrupt):
        return 130
    return 2 if isinstance(error, UserError | OSError | MemoryError) else 1
