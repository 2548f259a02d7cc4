"""How the dates of a table are to be read."""

from typing import Literal

from pydantic import field_validator

from riskpipe.study.base import Settings

DATE_STYLES = ("auto", "day-first", "month-first", "days", "sdtm-days")


class DateRules(Settings):
    dates: str = "auto"
    """auto, day-first, month-first, days, sdtm-days (no day 0), or a format such as %d/%m/%y."""
    partial_dates: Literal["stop", "first", "middle", "last", "skip"] = "stop"
    """For a date such as 2003 or 2003-05: which day of that period to take, or to skip the row."""
    missing_dates: Literal["stop", "skip"] = "stop"
    """For a row without a date."""

    @field_validator("dates")
    @classmethod
    def _known_style(cls, style: str) -> str:
        if style not in DATE_STYLES and "%d" not in style:
            raise ValueError(f"use one of {', '.join(DATE_STYLES)}, or a format such as '%d/%m/%y'")
        return style
