"""Checks of the method names in settings."""

from collections.abc import Collection, Sequence

from riskpipe.study.loading import nearest


def misnamed(where: str, setting: str, names: Sequence[str], valid: Collection[str]) -> list[str]:
    """A problem for each name that is unknown or repeated."""
    problems = []
    for name in dict.fromkeys(names):
        if name not in valid:
            choices = f"{nearest(name, valid)} The choices are {', '.join(valid)}."
            problems.append(f"{where}: `{setting}` cannot be `{name}`.{choices}")
        elif names.count(name) > 1:
            problems.append(f"{where}: `{setting}` names `{name}` twice. Keep one.")
    return problems
