"""Numbers and names as a reader sees them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from riskpipe.report.blocks import Number
from riskpipe.results import Results

NONE = "–"
HIDDEN = "hidden"
LONGEST_IN_PROSE = 60  # characters
SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _shown(value: float, text: str) -> Number:
    shown = Number(text.replace("-", "−"))
    shown.value = float(value)
    return shown


def fixed(value: Any, decimals: int = 2) -> str:
    return NONE if pd.isna(value) else _shown(value, f"{value:z,.{decimals}f}")


def count(value: Any) -> str:
    """A count of people. One that is absent was hidden by disclosure control."""
    return HIDDEN if pd.isna(value) else fixed(value, 0)


def number(value: Any, digits: int = 3) -> str:
    """To so many significant digits, keeping a whole number's."""
    if pd.isna(value):
        return NONE
    if math.isinf(value):
        return _shown(value, "∞" if value > 0 else "-∞")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -5 <= int(exponent) < 7:
        return fixed(value, max(digits - 1 - int(exponent), 0) if value else 0)
    return _shown(value, f"{mantissa} × 10{str(int(exponent)).translate(SUPERSCRIPT)}")


def short(value: float) -> str:
    """A step or a setting, without trailing zeros."""
    text = number(value, 4)
    return text.rstrip("0").rstrip(".") if "." in text and "×" not in text else text


def ratio(value: Any) -> str:
    """An odds ratio. One that would round to 1 keeps the digits that tell which side it is on."""
    if pd.isna(value) or not 0.095 <= value < 9.995:
        return number(value, 2 if pd.notna(value) and value < 1 else 3)
    return fixed(value, next((d for d in (2, 3, 4) if round(value, d) != 1), 2))


def p_value(value: Any) -> str:
    if pd.isna(value):
        return NONE
    if value < 0.001:
        return _shown(value, "<0.001")
    return fixed(value, 3 if value < 0.2 else 2)


def percent(share: Any, decimals: int = 0) -> str:
    """Never 0% or 100% by rounding."""
    if pd.isna(share):
        return NONE
    step = 10.0**-decimals
    if 0 < share * 100 < step / 2 + 1e-12:
        return _shown(share, f"<{step:g}%")
    if 100 - step / 2 <= share * 100 < 100:
        return _shown(share, f">{100 - step:g}%")
    return _shown(share, f"{share * 100:z.{decimals}f}%")


def plural(n: int, noun: str, nouns: str = "") -> str:
    return f"{n:,} {noun if n == 1 else nouns or noun + 's'}"


def listing(items: Iterable[str], most: int = 12) -> str:
    names = list(items)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    comma = "; " if any("," in name for name in names) else ", "
    last = "; and " if comma == "; " and len(names) > 2 else " and "
    return last.join(filter(None, [comma.join(names[:-1]), *names[-1:]]))


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


@dataclass(frozen=True)
class Words:
    """How one study's variables and estimates are spelled."""

    labels: dict[str, str]
    units: dict[str, str]
    types: dict[str, str]
    level_labels: dict[tuple[str, str], str]
    uneven: set[str]  # whose levels are numbers that do not rise in ones
    standardised: set[str]  # whose slope is per standard deviation
    outcome: str
    binary: bool
    case_control: bool
    published: bool
    min_count: int

    @classmethod
    def of(cls, results: Results) -> Self:
        factors, outcome = results.tables.get("factors", pd.DataFrame()), results.summary.get("outcome") or {}
        labels, units, types = (
            factors.reindex(columns=["variable", column]).set_index("variable")[column].dropna().to_dict()
            for column in ("label", "unit", "type")
        )
        shared = pd.Series(labels, dtype=object).duplicated(keep=False)
        labels |= {name: f"{labels[name]} [{name}]" for name in shared.index[shared]}
        levels = results.tables.get("characteristics", pd.DataFrame(columns=["variable", "level", "label"]))
        level_labels = levels.set_index(["variable", "level"]).label.dropna().to_dict()
        steps = pd.to_numeric(levels.level, errors="coerce").groupby(levels.variable).diff()
        settings = results.summary.get("settings", {})
        name = outcome.get("label") or outcome.get("name", "the outcome")
        return cls(
            labels,
            units,
            types,
            level_labels,
            set(levels.variable[steps.notna() & (steps != 1)]),
            {key for key, each in settings.get("variables", {}).items() if each.get("per") == "sd"},
            name,
            binary=outcome.get("kind") != "continuous",
            case_control=results.summary.get("design") == "case-control",
            published=results.summary.get("profile") == "published",
            min_count=settings.get("disclosure", {}).get("min_count", 0),
        )

    @property
    def effect(self) -> str:
        """The estimates' column."""
        return "odds_ratio" if self.binary else "difference"

    @property
    def effect_name(self) -> str:
        return self.effect.replace("_", " ")

    @property
    def axis(self) -> str:
        return "Odds ratio (log scale)" if self.binary else "Difference in the mean outcome"

    @property
    def non_cases(self) -> str:
        return "controls" if self.case_control else "non-cases"

    def verdict(self, verdict: str) -> str:
        """The published profile controls no error rate, so it does not borrow the default's words."""
        published = {"supported": "Wald p < 0.05", "suggestive": "in the model"}
        return published.get(verdict, verdict) if self.published else verdict

    def name(self, variable: str) -> str:
        return self.labels.get(variable, variable)

    def names(self, variables: Iterable[str], most: int = 12) -> str:
        """For a sentence, where a label as long as a survey question gives way to the column's name."""
        labels = {variable: self.name(variable) for variable in variables}
        return listing(
            (
                min(v, label, key=len) if len(label) > LONGEST_IN_PROSE else label
                for v, label in labels.items()
            ),
            most,
        )

    def with_unit(self, variable: str) -> str:
        unit = self.units.get(variable)
        return f"{self.name(variable)} ({unit})" if unit else self.name(variable)

    def level(self, variable: str, level: str) -> str:
        return self.level_labels.get((variable, level), level)

    def contrast(self, row: Any) -> str:
        """What a row with `variable`, `level`, `reference`, `per` and perhaps `scale` compares."""
        unit = self.units.get(row.variable, "")
        if pd.notna(row.level):
            unit = unit if self.types.get(row.variable) == "numeric" else ""
            sides = (self.level(row.variable, side) for side in (row.level, row.reference))
            return f"{' vs '.join(sides)} {unit}".strip()
        if text(getattr(row, "scale", None)) == "log":
            return "per doubling" if row.per == 2 else f"per {short(row.per)}-fold rise"
        if row.variable in self.standardised:
            return f"per SD ({f'{number(row.per)} {unit}'.strip()})"
        if unit and row.per == 1:
            return f"per unit ({unit})"
        by_level = self.types.get(row.variable) == "ordinal" and row.variable not in self.uneven
        step = "level" if by_level else "unit"
        return f"per {step}" if row.per == 1 else f"per {short(row.per)} {unit or 'units'}"

    def estimate(self, value: Any, width: float = math.nan) -> str:
        """A difference keeps the decimals that the width of its interval warrants."""
        if self.binary:
            return ratio(value)
        return (
            fixed(value, max(1 - math.floor(math.log10(width / 2)), 0))
            if 1e-6 < width < 1e9
            else number(value)
        )

    def span(self, low: Any, high: Any) -> str:
        if pd.isna(low) or pd.isna(high):
            return NONE
        if self.binary and low < 0.001 <= high:
            return f"<0.001–{ratio(high)}"
        return ("–" if self.binary else " to ").join(self.estimate(end, high - low) for end in (low, high))

    def with_interval(self, value: Any, low: Any, high: Any) -> str:
        if pd.isna([value, low, high]).any():
            return "not shown" if self.min_count > 1 else "not estimable"
        return f"{self.estimate(value, high - low)} ({self.span(low, high)})"
