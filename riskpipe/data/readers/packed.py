"""Compressed files, unpacked only up to the limit."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from riskpipe.data.table import check_bytes, check_size
from riskpipe.notices import UserError

CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
SUFFIXES = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".xz": "xz", ".zip": "zip"}
UNMEASURED_BYTES = 1 << 27  # more than this is measured before it is kept


def codec_of(path: Path) -> str | None:
    """By the file's first bytes, for a format whose suffix does not say."""
    with path.open("rb") as file:
        start = file.read(8)
    return next((codec for magic, codec in CODECS.items() if start.startswith(magic)), None)


def unpack(path: Path, codec: str | None, max_lines: int | None = None) -> bytes:
    if codec is None:
        return path.read_bytes()
    try:
        if (content := _measure(path, codec, max_lines)) is None:
            content = io.BytesIO()
            content.writelines(_chunks(path, codec))
        return content.getvalue()
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"{path.name} cannot be unpacked: {error}. Copy or save it again.") from None


def _measure(path: Path, codec: str, max_lines: int | None) -> io.BytesIO | None:
    """Stop at a limit. Returns the content if there is little of it."""
    content, size, lines = io.BytesIO(), 0, 0
    for chunk in _chunks(path, codec):
        size += len(chunk)
        check_bytes(path.name, size)
        if size <= UNMEASURED_BYTES:
            content.write(chunk)
        if max_lines:
            lines += chunk.count(b"\n")
            check_size(path.name, lines // 10, 1, max_lines)  # cells may hold line breaks
    return content if size <= UNMEASURED_BYTES else None


def _chunks(path: Path, codec: str) -> Iterator[bytes]:
    with _open(path, codec) as stream:
        while chunk := stream.read(1 << 22):
            yield chunk


def _open(path: Path, codec: str) -> pa.NativeFile:
    if codec != "zip":
        return lzma.open(path) if codec == "xz" else pa.input_stream(str(path), codec)
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not re.search(r"^__MACOSX|/$|(^|/)\.", m.filename)]
        if len(members) != 1:
            raise UserError(f"{path.name} holds {len(members)} files. Unpack the one with the data.")
        check_bytes(path.name, members[0].file_size)
        return archive.open(members[0])
