"""Progress bars on a terminal, and an occasional line in a log."""

import sys
import time
from collections import Counter, defaultdict
from datetime import timedelta
from typing import Self

from rich import progress as bars
from rich.console import Console

from riskpipe.console import printable

FIRST_LINE, LONGEST_SILENCE = 5, 300  # seconds


class Progress:
    def __init__(self, workers: int, show: bool) -> None:
        self.workers = workers
        # Thresholds are drawn with control characters, so they go round the guard on sys.stderr.
        self.console = Console(
            file=sys.__stderr__, quiet=not show, highlight=False, markup=False, soft_wrap=True
        )
        self.bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[left]}"),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=4,
            disable=not (show and self.console.is_terminal),
        )
        self.overall = self.bars.add_task("all", total=0, left="")
        self.rows: dict[str, bars.TaskID] = {}
        self.total: Counter[str] = Counter()
        self.done: Counter[str] = Counter()
        self.seconds: dict[str, float] = defaultdict(float)
        self.longest: dict[str, float] = defaultdict(float)
        self.start = time.monotonic()
        self.next_line: float = FIRST_LINE

    def __enter__(self) -> Self:
        self.bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bars.disable:
            self.bars.stop()

    def say(self, text: str) -> None:
        self.console.print(printable(text))

    def added(self, stage: str) -> None:
        self.total[stage] += 1
        if stage not in self.rows:
            self.rows[stage] = self.bars.add_task(f"  {printable(stage)}", left="")
        self.bars.update(self.rows[stage], total=self.total[stage], visible=True)

    def finished(self, stage: str, seconds: float) -> None:
        self.done[stage] += 1
        self.seconds[stage] += seconds
        self.longest[stage] = max(self.longest[stage], seconds)
        done, total = self.done.total(), self.total.total()
        left = f"about {timedelta(seconds=round(self.seconds_left()))} left"
        self.bars.update(self.rows[stage], advance=1, visible=self.done[stage] < self.total[stage])
        self.bars.update(self.overall, completed=done, total=total, left=left)
        elapsed = time.monotonic() - self.start
        if self.bars.disable and elapsed > self.next_line:
            self.say(f"{done:,} of {total:,} tasks done ({stage}), {left}")
            self.next_line = elapsed + min(2 * elapsed, LONGEST_SILENCE)

    def seconds_left(self) -> float:
        """For the tasks asked for so far; a stage that has not begun is taken to be like the others."""
        each = {  # without the longest, which has usually paid for imports or compilation
            stage: (self.seconds[stage] - self.longest[stage]) / (count - 1)
            if count > 1
            else self.seconds[stage]
            for stage, count in self.done.items()
        }
        usual = sum(each[stage] * count for stage, count in self.done.items()) / self.done.total()
        left = self.total - self.done
        return sum(count * each.get(stage, usual) for stage, count in left.items()) / self.workers
