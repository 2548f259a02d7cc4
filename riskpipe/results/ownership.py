"""Whose results a folder holds, so that a second study never replaces the first one's unasked."""

import itertools
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from riskpipe.notices import UserError
from riskpipe.results.provenance import digest

Record = dict[str, str | None]
Summary = dict[str, Any]


@dataclass(frozen=True)
class Owner:
    """The settings that a command was given, and the folder that it is to write."""

    file: Path | None  # None for a mapping
    folder: Path

    @cached_property
    def record(self) -> Record:
        """A file is known by the way to it from the folder, which stays when a project is moved or copied.

        The way is hashed: from a folder outside the project it would spell out the user's home.
        """
        if self.file is None:
            return {"file": None, "place": None}
        # Links are not followed, as results/ may be one that moves with the project.
        file, folder = (Path(os.path.normpath(path.absolute())).parts for path in (self.file, self.folder))
        shared = sum(itertools.takewhile(bool, map(str.__eq__, file, folder)))
        return {"file": self.file.name, "place": digest(len(folder) - shared, file[shared:])}

    def wrote(self, record: Record | None, earlier: Summary, now: Summary) -> bool:
        """Whether the `earlier` results are this study's, before any edits."""
        same_settings = _agree(earlier["settings"] | {"output": None}, now["settings"] | {"output": None})
        if record is None:  # version 0.1 recorded the settings alone
            return same_settings
        if record == self.record:
            return self.file is not None or _agree(_subject(earlier), _subject(now))
        is_unchanged = same_settings and earlier["analysis"] == now["analysis"]
        return is_unchanged and not self._lies_beside(record["file"])  # renamed, or moved without its results

    def _lies_beside(self, name: str | None) -> bool:
        if self.file is None or name is None or name == self.file.name:
            return False
        other = self.file.parent / name
        return other.exists() and not other.samefile(self.file)

    def refusal(self, record: Record | None) -> UserError:
        if record is None:
            whose = "other settings, saved by version 0.1, which did not record the study file"
        elif record["file"] is None:
            whose = "another study, which was given as a Python mapping"
        elif record["file"] == self.record["file"]:
            whose = f"a {record['file']} in another folder"
        else:
            whose = record["file"]
        name = self.file.stem if self.file else "second"
        return UserError(
            f"{self.folder} holds the results of {whose}. To keep both, name another folder with --output, "
            f"or add a line such as `output: results-{name}`. To replace them, add --replace "
            "(in Python, replace=True)."
        )


def _subject(summary: Summary) -> dict[str, Any]:
    """What tells one mapping from another, as they have no file."""
    settings = summary["settings"]
    outcome = summary.get("outcome", {}).get("name")
    return {"title": summary["title"], "data": settings.get("data"), "outcome": outcome}


def _agree(earlier: Any, now: Any) -> bool:
    """Equal, but for settings that only one of two versions of riskpipe has."""
    if isinstance(earlier, list) and isinstance(now, list):
        return len(earlier) == len(now) and all(map(_agree, earlier, now))
    if not (isinstance(earlier, dict) and isinstance(now, dict)):
        return bool(earlier == now)
    named_by_user = ("variables", "recode", "merge", "value_labels")
    return all(
        _agree(earlier[key], now[key]) and (key not in named_by_user or set(earlier[key]) == set(now[key]))
        for key in earlier.keys() & now.keys()
    )
