"""Tables that already have types: DataFrames and Parquet."""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from riskpipe.data.table import Metadata, Table, check_size, column_names
from riskpipe.notices import UserError
from riskpipe.study.source import Source

SAS_ZERO = 16.0**-65  # what pandas makes of a zero in an XPT file, and then saves
_BYTES_IN_PRINT = r"""^(b'.*'|b".*"|)$"""


def spell(value: object) -> str:
    """A value as a text file would hold it."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value + 0).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value < timedelta() else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, bytes):
        return _decoded(value)
    return "" if value is None else str(value)


def _decoded(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", "backslashreplace")


def without_byte_marks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Python saves bytes as the text b'yes', and an empty cell as b''."""
    if not pa.types.is_string(cells.type):
        return cells
    first = next(filter(None, (cell.as_py() for cell in cells[:1000])), "")
    if (
        not first.startswith(("b'", 'b"'))
        or not pc.all(pc.match_substring_regex(cells, _BYTES_IN_PRINT)).as_py()
    ):
        return cells
    printed = pc.unique(cells)
    texts = [_decoded(_unescaped((text or "")[2:-1])) for text in printed.to_pylist()]
    return pc.take(pa.array(texts), pc.index_in(cells, printed))


def _unescaped(printed: str) -> bytes:
    return printed.encode().decode("unicode_escape", "replace").encode("latin-1", "replace")


def read_frame(frame: Any, source: Source, wanted: Collection[str] | None, max_rows: int | None) -> Table:
    name = "The DataFrame"
    check_size(name, len(frame), len(frame.columns), max_rows)
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)
    names = column_names(name, frame.columns)
    arrays = {
        column: to_arrow(values)
        for column, (_, values) in zip(names, frame.items(), strict=True)
        if wanted is None or column in wanted
    }
    return _typed_table(name, arrays, names, source)


def read_parquet(path: Path, source: Source, wanted: Collection[str] | None, max_rows: int | None) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            check_size(path.name, file.metadata.num_rows, len(file.schema_arrow), max_rows)
            stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            names = column_names(path.name, stored)
            kept = {
                new: old for new, old in zip(names, stored, strict=True) if wanted is None or new in wanted
            }
            table = file.read(list(kept.values()))
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path.name} cannot be read as Parquet: {error}") from None
    periods = {
        column["field_name"]: column["numpy_type"]
        for column in (table.schema.pandas_metadata or {}).get("columns", ())
        if str(column["numpy_type"]).startswith("period[")
    }
    arrays = {
        new: _period_starts(table[old], periods[old]) if old in periods else table[old]
        for new, old in kept.items()
    }
    return _typed_table(path.name, arrays, names, source)


def _period_starts(counts: pa.ChunkedArray, dtype: str) -> pa.ChunkedArray:
    import pandas as pd

    ordinals = counts.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    return to_arrow(pd.Series(pd.PeriodIndex.from_ordinals(ordinals, freq=dtype[len("period[") : -1])))


def to_arrow(values: Any) -> pa.ChunkedArray:
    if str(getattr(values, "dtype", "")).startswith("period["):
        values = values.dt.start_time
    if hasattr(values, "cat") and values.cat.categories.dtype.kind == "O":  # such as pandas.cut's intervals
        with suppress(ValueError):
            values = values.cat.rename_categories(spell)
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # a mixture of numbers and text
        array = None
    if array is None or isinstance(array.type, pa.BaseExtensionType):
        gaps = values.isna() if hasattr(values, "isna") else [False] * len(values)
        array = pa.array(["" if gap else spell(value) for value, gap in zip(values, gaps, strict=True)])
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def plain(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values as text, doubles, integers or dates."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return plain(pa.chunked_array([chunk.dictionary_decode() for chunk in array.chunks], kind.value_type))
    if pa.types.is_decimal(kind) and not kind.scale:  # long IDs keep every digit
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.int64())
    if pa.types.is_float32(kind) or pa.types.is_decimal(kind):  # a direct cast turns 1.2 into 1.2000000000002
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(kind):
        array = array.cast(pa.float64())
        return pc.if_else(pc.equal(array, SAS_ZERO), 0.0, array)
    if pa.types.is_large_string(kind) or pa.types.is_null(kind):
        return array.cast(pa.string())
    if (
        pa.types.is_integer(kind)
        or pa.types.is_string(kind)
        or pa.types.is_date(kind)
        or pa.types.is_timestamp(kind)
    ):
        return array
    if pa.types.is_duration(kind):
        return pa.chunked_array([array.to_numpy() / np.timedelta64(1, "D")])
    return pa.chunked_array([list(map(spell, array.to_pylist()))], pa.string())


def _typed_table(name: str, arrays: dict[str, pa.ChunkedArray], names: list[str], source: Source) -> Table:
    metadata = {
        column: Metadata(levels=tuple(map(spell, array.combine_chunks().dictionary.to_pylist())))
        for column, array in arrays.items()
        if pa.types.is_dictionary(array.type) and array.type.ordered
    }
    cells = {column: plain(array) for column, array in arrays.items()}
    return Table(name, cells, tuple(names), metadata, source.decimal)
