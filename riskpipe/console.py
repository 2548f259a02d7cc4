"""Text on its way to a terminal, where a control character in a name could rewrite the screen."""

import re
import sys
from typing import Any, TextIO

# Every control but tab and newline, the marks that reorder text, and the other line breaks.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With each control character spelled as it would be in a study file's double quotes."""
    return CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class GuardedStream:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        self.stream.write(printable(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def guard_streams() -> None:
    """Covers all that this process prints from now on, with libraries' warnings and tracebacks."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.stdout, sys.stderr = GuardedStream(sys.stdout), GuardedStream(sys.stderr)
