"""Finished tasks, in one append-only file that survives a kill at any byte."""

import struct
import zlib
from pathlib import Path

HEADER = struct.Struct("<IQI")  # lengths of the key and the result, and their checksum


class Checkpoint:
    """The first record is the fingerprint of the work. A file with another one is emptied."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        path.touch(mode=0o600)  # results of tasks include predictions for single people
        self.file = path.open("r+b")
        # In every checksum, so that no record is taken from other work that wrote to the same file.
        self.salt = zlib.crc32(fingerprint.encode())
        self.saved: dict[str, bytes] = {}
        size, whole = path.stat().st_size, 0
        while (record := self._read(size)) and (whole or record[0] == fingerprint):
            self.saved[record[0]] = record[1]
            whole = self.file.tell()
        self.file.seek(whole)
        self.file.truncate()
        if self.saved.pop(fingerprint, None) is None:
            self.add(fingerprint, b"")

    def _read(self, size: int) -> tuple[str, bytes] | None:
        header = self.file.read(HEADER.size)
        if len(header) < HEADER.size:
            return None
        key_length, result_length, checksum = HEADER.unpack(header)
        body = self.file.read(min(key_length + result_length, size))
        if not body or zlib.crc32(body, self.salt) != checksum:
            return None
        return body[:key_length].decode(), body[key_length:]

    def add(self, key: str, result: bytes) -> None:
        name = key.encode()
        checksum = zlib.crc32(name + result, self.salt)
        self.file.write(HEADER.pack(len(name), len(result), checksum) + name + result)
        self.file.flush()

    def close(self) -> None:
        self.file.close()
