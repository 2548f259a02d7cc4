"""What only a few people have could identify them, so it is never spelled out."""

import numpy as np

from riskpipe.data.cleaning.column import Column, truth
from riskpipe.data.numbers import FEW_VALUES, number
from riskpipe.dataset import FEW_PEOPLE
from riskpipe.study.declarations import Declaration


def neutral_name(place: int) -> str:
    return f"(rare {place})"


def is_impersonal(text: str) -> bool:
    """Yes, no, or a small whole number such as a grade."""
    value = number(text)
    return truth(text) is not None if value is None else value.is_integer() and abs(value) <= FEW_VALUES


def public_levels(column: Column, declared: Declaration) -> tuple[str, ...]:
    """Its levels, with a neutral name for each rare one that neither the study nor the file's labels list."""
    rare = np.flatnonzero(column.counts < FEW_PEOPLE).tolist()
    if not rare or column.ordered:
        return column.levels
    if (
        column.is_whole
        and 2 < len(column.distinct) <= FEW_VALUES + 1
        and not np.diff(column.distinct, 2).any()
    ):
        return column.levels  # grades in even steps, as on Karnofsky's scale
    listed = {column.find(value) for value in declared.mentioned}
    private = [
        index
        for index in rare
        if index not in listed
        and column.levels[index] not in column.value_labels
        and not is_impersonal(column.levels[index])
    ]
    names = {index: neutral_name(place) for place, index in enumerate(private, 1)}
    return tuple(names.get(index, level) for index, level in enumerate(column.levels))


def public_labels(column: Column, levels: tuple[str, ...]) -> tuple[str, ...]:
    """The labels that go with `public_levels`."""
    return tuple(
        label if level == spelled else level
        for label, level, spelled in zip(column.level_labels, levels, column.levels, strict=False)
    )
