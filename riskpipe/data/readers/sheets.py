"""What calamine leaves to its caller: stray cells in Excel's sheets, and merged cells in OpenDocument's."""

import io
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

from riskpipe.data.table import check_bytes
from riskpipe.notices import UserError

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each as row and column

SMALL_AREA = 1_000_000
LARGEST_EMPTY_AREA = 50_000_000
MARGIN = 100  # rows or columns around the table, within which no cell is stray
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_CELL = re.compile(
    rb'<((?:\w+:)?c) [^>]*?\br="(?P<column>[A-Z]+)(?P<row>\d+)"[^>]*(?<!/)>.*?</\1>', flags=re.DOTALL
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def without_stray_cells(path: Path) -> BinaryIO:
    """calamine fills the whole rectangle up to a sheet's last cell, so one far cell can take gigabytes."""
    if not zipfile.is_zipfile(path):
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        check_bytes(path.name, sum(member.file_size for member in archive.infolist()))
        sparse = {
            name for name in archive.namelist() if _SHEET.fullmatch(name) and _may_be_sparse(archive, name)
        }
        if not sparse:
            return path.open("rb")
        with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
            for name in archive.namelist():
                copy.writestr(
                    name, _trimmed(path, archive.read(name)) if name in sparse else archive.read(name)
                )
    content.seek(0)
    return content


def _may_be_sparse(archive: zipfile.ZipFile, name: str) -> bool:
    with archive.open(name) as sheet:
        extent = _EXTENT.search(sheet.read(4096))
    most = max(SMALL_AREA, archive.getinfo(name).file_size / 10)
    return not extent or _column_number(extent[1]) * int(extent[2]) > most


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _trimmed(path: Path, sheet: bytes) -> bytes:
    """A row with one cell is no person, and a column with two is no variable."""
    rows = Counter(int(cell["row"]) for cell in _CELL.finditer(sheet))
    last_row = max((row for row, count in rows.items() if count > 1), default=max(rows, default=0)) + MARGIN
    columns = Counter(cell["column"] for cell in _CELL.finditer(sheet) if int(cell["row"]) <= last_row)
    counts = {_column_number(letters): count for letters, count in columns.items()}
    last_column = max((column for column, count in counts.items() if count > 2), default=0) + MARGIN
    while last_column in counts:  # names over empty columns
        last_column += 1
    if last_row * last_column > max(LARGEST_EMPTY_AREA + MARGIN * last_row, 100 * rows.total()):
        raise UserError(
            f"{path.name} has cells far from the others, as far as row {last_row - MARGIN:,} and column "
            f"{last_column - MARGIN:,}. Delete them, or copy the table to a new workbook."
        )
    near = {letters for letters in columns if _column_number(letters) <= last_column}
    return _CELL.sub(
        lambda cell: cell[0] if cell["column"] in near and int(cell["row"]) <= last_row else b"", sheet
    )


def opendocument_merges(path: Path, title: str) -> list[Merge]:
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned" not in content:
        return []
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == title)
    merges, top = [], 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                merges.append(((top, left), (top + height - 1, left + width - 1)))
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")
    return merges


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
