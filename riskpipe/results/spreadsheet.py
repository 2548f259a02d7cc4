"""Keeps users' text from running as a formula when a spreadsheet opens a CSV file."""

import re

# Text that a spreadsheet would run, after any apostrophes. A number such as -1 is safe.
FORMULA = re.compile(r"(?='*\s*[=+@\t\r-])(?!'*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)")


def inert(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def as_written(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
