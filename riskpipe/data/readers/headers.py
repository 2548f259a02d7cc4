"""Where the header lies among a table's first rows, and what its rows say: names, labels and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import median

import numpy as np

from riskpipe.data.numbers import GAPS, GAPS_AMONG_NUMBERS, number
from riskpipe.data.table import Metadata, filled
from riskpipe.notices import Notice, UserError
from riskpipe.study.source import Source
from riskpipe.study.values import tidy

Row = list[str]

HEAD_ROWS = 100  # searched for the header
MOST_HEADER_ROWS = 5
LONGEST_UNIT = 15
_FIGURES = re.compile(r"[<>≤≥~$€£]?=? ?[-+−]?[.,]?\d[\d\s.,:/'’T+Z%-]*")  # a number, a date or a time


@dataclass(frozen=True)
class Header:
    names: Row
    end: int  # the index of the row after it
    about: dict[int, Metadata] = field(default_factory=dict)  # by the column's position
    rows: int = 1

    def metadata(self, names: Sequence[str]) -> dict[str, Metadata]:
        return {name: self.about[index] for index, name in enumerate(names) if index in self.about}

    def notices(self, name: str) -> tuple[Notice, ...]:
        reason = f"{name} has a header of {self.rows} rows; if not, give `header_rows` under `data`"
        return (Notice("", "header rows read", reason),) if self.rows > 1 else ()


def find_header(name: str, head: list[Row], source: Source, merged: Sequence[range] = ()) -> Header:
    """`merged` has the rows of each merged cell."""
    start = _first_row(name, head, source)
    if source.names and not source.header_row and tuple(filter(None, map(tidy, head[start]))) != source.names:
        return Header(list(source.names), start)
    spans = [rows for rows in merged if start in rows and len(rows) <= MOST_HEADER_ROWS]
    if not source.header_row:
        start = min([start, *(rows.start for rows in spans)])
    if source.header_rows:
        end = min(start + source.header_rows, len(head))
    else:
        end = _end(name, head, max([start + 1, *(rows.stop for rows in spans)]))
    width = len(head[start]) if end == start + 1 else max(map(len, head[start:end]))
    above, first, *lower = (
        [tidy(cell) for cell in (row + [""] * width)[:width]]
        for row in (head[start - 1] if start else [], *head[start:end])
    )
    names, descriptions = _names(above, first, lower)
    about = _metadata(names, descriptions, head[end:])
    return Header(list(source.names) or names, end, about, 1 + sum(map(any, lower)))


def _first_row(name: str, head: list[Row], source: Source) -> int:
    counts = [filled(row) for row in head]
    if not any(counts):
        raise UserError(f"{name} is empty.")
    if source.header_row:
        if source.header_row > len(head) or not counts[source.header_row - 1]:
            raise UserError(f"{name} has nothing in row {source.header_row}. Correct `header_row`.")
        return source.header_row - 1
    typical = np.percentile([count for count in counts if count], 75, method="higher")
    start, *later = (index for index, count in enumerate(counts) if count > typical / 2)
    for index in later:  # a line such as "Saved:,Monday" above a narrow table, or headings over the header
        is_comment = head[start][0].startswith("# ")
        is_whole = counts[start] + (not head[start][0].strip()) >= typical  # row names have no heading
        if (is_whole and not is_comment) or any(number(cell) is not None for cell in head[index]):
            break
        start = index if is_comment or counts[index] > counts[start] else start
    return start


def _end(name: str, head: list[Row], end: int) -> int:
    """Pass the rows that describe the columns."""
    below = [index for index in range(end, len(head)) if filled(head[index])]
    for place, index in enumerate(below[: MOST_HEADER_ROWS - 1]):
        if not _describes(name, index, head[index], [head[other] for other in below[place + 1 :]]):
            break
        end = index + 1
    return end


def _describes(name: str, index: int, row: Row, body: list[Row]) -> bool:
    """Whether the row has words over numbers, or questions over answers, and nothing that a person has."""
    if any(number(cell) is not None for cell in row):
        return False
    if not "".join(row).strip("-–—= "):  # a rule under the names, or dashes for no unit
        return True
    over_figures, questions, is_familiar = set(), 0, False
    for cell, *column in zip_longest(map(str.strip, row), *body, fillvalue=""):
        values = [value for value in map(str.strip, column) if not _is_gap(value)]
        if _is_gap(cell) or not values:
            continue
        if _shape(cell) in set(map(_shape, values)):
            is_familiar = True
        elif sum(map(_is_figures, values)) > 0.7 * len(values):
            is_familiar |= _is_figures(cell) and cell[0] in "<>≤≥~"
            over_figures.add(cell)
        else:
            has_few_answers = len(set(values)) < len(values) / 3
            questions += has_few_answers and " " in cell and len(cell) > median(map(len, values))
    if is_familiar and len({cell for cell in over_figures if not re.search(r"\d", cell)}) > 2:
        raise UserError(
            f"{name}, row {index + 1} has words where the rows below have numbers. If it is part of the "
            "header, remove it or count the header's rows: `data: {file: ..., header_rows: 2}`. If it is a "
            "person, give `header_rows: 1`."
        )
    return not is_familiar and (bool(over_figures) or questions > 2)


def _is_gap(cell: str) -> bool:
    return cell in GAPS or bool(GAPS_AMONG_NUMBERS.fullmatch(cell))


def _is_figures(cell: str) -> bool:
    return bool(_FIGURES.fullmatch(cell)) or number(cell) is not None


def _shape(cell: str) -> str:
    """P017 and P2 have one shape."""
    return re.sub(r"\d+", "0", cell.casefold())


def _names(above: Row, first: Row, lower: list[Row]) -> tuple[Row, list[Row]]:
    """Each column's name, and what is left of the lower rows. A heading over several columns names none."""
    names, headings, descriptions = list(first), [""] * len(first), []
    if filled(above) > 1:
        headings = _carried(above)
        names = [name or heading for name, heading in zip(names, above, strict=True)]
    for row in lower:
        carried = _carried(names)
        sizes = Counter((headings[index], carried[index]) for index, cell in enumerate(row) if cell)
        has_groups = max(sizes.values(), default=0) > 1
        left = list(row)
        for index, cell in enumerate(row):
            is_grouped = sizes[headings[index], carried[index]] > 1 or (has_groups and all(row))
            if cell and (is_grouped or not names[index]):
                headings[index] = f"{headings[index]} {carried[index]}".strip()
                names[index], left[index] = cell, ""
        descriptions.append(left)
    uses = Counter(names)
    return [
        f"{heading} {name}".strip() if name and (uses[name] > 1 or (lower and name.isdecimal())) else name
        for heading, name in zip(headings, names, strict=True)
    ], descriptions


def _carried(row: Row) -> Row:
    """A heading also stands over the empty cells to its right."""
    heading = ""
    return [heading := cell or heading for cell in row]


def _metadata(names: Row, descriptions: list[Row], body: list[Row]) -> dict[int, Metadata]:
    labels: dict[int, str] = {}
    units: dict[int, str] = {}
    for row in reversed(descriptions):
        cells = {index: cell for index, cell in enumerate(row) if not _is_gap(cell) and cell != names[index]}
        if cells and _are_units(list(cells.values()), len(row)):
            for index, cell in cells.items():
                is_measured = len({other[index] for other in body if index < len(other)} - GAPS) > 2
                if is_measured and len(cell) <= LONGEST_UNIT and "=" not in cell:
                    units[index] = re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell)
        else:  # a label stands in for the name, so it must tell its column from the others
            uses = Counter(cells.values())
            labels |= {
                i: cell for i, cell in cells.items() if uses[cell] == 1 and not re.search("^{|=", cell)
            }
    return {
        index: Metadata(label=labels.get(index, ""), unit=units.get(index, "")) for index in labels | units
    }


def _are_units(cells: list[str], width: int) -> bool:
    """Units are single words, and either hold signs or leave out the columns that have none."""
    words = sum(" " not in cell and len(cell) <= LONGEST_UNIT for cell in cells)
    has_signs = any(re.search(r"[/%°^]|^[(\[]", cell) for cell in cells if " " not in cell)
    is_lower_case = sum(cell[0].islower() for cell in cells) >= len(cells) / 2
    return words >= len(cells) / 2 and (has_signs or (len(cells) < width and is_lower_case))
