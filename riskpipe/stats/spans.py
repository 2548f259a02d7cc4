"""Sums between people and the runs of times at which they are at risk.

Adding people as they enter and subtracting them as they leave loses every digit once hazards differ
widely, as they do under separation. Here nothing is subtracted. Each run is cut where it crosses the
roundest binary boundary, into the tail of one block and the head of the next (a disjoint sparse table).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riskpipe.stats.compiled import kernel


@dataclass(frozen=True)
class Spans:
    cells: np.ndarray  # people × 2, in a table of levels × times; -1 is a spare cell, for no piece
    levels: int
    times: int

    @classmethod
    def of(cls, first: np.ndarray, stop: np.ndarray, times: int) -> Self:
        last = stop - 1
        level = np.where(last > first, np.frexp(first ^ last)[1] - 1, 0).astype(np.int64)
        tail = np.where(last >= first, level * times + first, -1)
        head = np.where(last > first, level * times + last, -1)
        return cls(np.c_[tail, head], int(level.max(initial=0)) + 1, times)

    def by_time(self, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """From people × columns, the weighted sum over those present at each time."""
        return _by_time(self.cells, self.levels, self.times, np.ascontiguousarray(values), weight)

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """From times × columns, the sum over each person's run."""
        return _by_person(self.cells, _pieces(self.levels, self.times, np.ascontiguousarray(values)))

    def along(self, values: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The product of `by_person` with each person's `own` row."""
        return _along(self.cells, _pieces(self.levels, self.times, np.ascontiguousarray(values)), own)


@kernel
def _accumulate(table: np.ndarray, levels: int, times: int, rising: int) -> None:
    """Running sums within blocks of 2^level times: forwards where a block's parity is `rising`, else back."""
    for level in range(1, levels):
        for start in range(0, times, 1 << level):
            low, high = level * times + start, level * times + min(start + (1 << level), times) - 1
            step = 1 if (start >> level) & 1 == rising else -1
            row = low if step == 1 else high
            for _ in range(high - low):
                into, before = table[row + step], table[row]
                for column in range(len(into)):
                    into[column] += before[column]
                row += step


@kernel
def _by_time(
    cells: np.ndarray, levels: int, times: int, values: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    table = np.zeros((levels * times + 1, values.shape[1]))
    for person in range(len(cells)):
        tail, head, own = cells[person, 0], cells[person, 1], weight[person]
        for column in range(values.shape[1]):
            value = own * values[person, column]
            table[tail, column] += value
            table[head, column] += value
    _accumulate(table, levels, times, 0)
    total = np.zeros((times, values.shape[1]))
    for level in range(levels):
        for time in range(times):
            for column in range(values.shape[1]):
                total[time, column] += table[level * times + time, column]
    return total


@kernel
def _pieces(levels: int, times: int, values: np.ndarray) -> np.ndarray:
    """The sum over each cell's piece of a run."""
    table = np.zeros((levels * times + 1, values.shape[1]))
    for level in range(levels):
        for time in range(times):
            for column in range(values.shape[1]):
                table[level * times + time, column] = values[time, column]
    _accumulate(table, levels, times, 1)
    return table


@kernel
def _by_person(cells: np.ndarray, table: np.ndarray) -> np.ndarray:
    total = np.empty((len(cells), table.shape[1]))
    for person in range(len(cells)):
        tail, head = cells[person, 0], cells[person, 1]
        for column in range(table.shape[1]):
            total[person, column] = table[tail, column] + table[head, column]
    return total


@kernel
def _along(cells: np.ndarray, table: np.ndarray, own: np.ndarray) -> np.ndarray:
    total = np.empty(len(cells))
    for person in range(len(cells)):
        tail, head, product = cells[person, 0], cells[person, 1], 0.0
        for column in range(table.shape[1]):
            product += (table[tail, column] + table[head, column]) * own[person, column]
        total[person] = product
    return total
