"""Numbers and names as a reader sees them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from riskpipe.designs.response import Effect, Wording
from riskpipe.report.blocks import Number
from riskpipe.report.profiles import Profile
from riskpipe.results.saved import Results

if TYPE_CHECKING:
    from riskpipe.report.design_words import Design

Numbers = tuple[float, float, float]  # an estimate and its limits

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
    """One that would round to 1 keeps the digits that tell which side it is on."""
    if pd.isna(value) or not 0.095 <= value < 9.995:
        return number(value, 2 if pd.notna(value) and value < 1 else 3)
    return fixed(value, next((d for d in (2, 3, 4) if round(value, d) != 1), 2))


def _difference(value: float, width: float) -> str:
    """With the decimals that the width of its interval warrants."""
    if 1e-6 < width < 1e9:
        return fixed(value, max(1 - math.floor(math.log10(width / 2)), 0))
    return number(value)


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


def count_and_share(n: Any, total: Any) -> str:
    return count(n) if pd.isna(n) or pd.isna(total) or not total else f"{count(n)} ({percent(n / total, 1)})"


def sentences(*parts: str) -> str:
    """Leaves out the empty ones."""
    return " ".join(filter(None, parts))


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


def _by_variable(table: pd.DataFrame | None, column: str) -> pd.Series:
    return pd.Series() if table is None else table.set_index("variable")[column].dropna()


@dataclass(frozen=True, kw_only=True)
class TableOne:
    """What the outcome adds to the table of characteristics."""

    first_rows: tuple[str, ...] = ()
    caption: str = ""
    columns: tuple[str, ...] = ()
    note: str = ""


class Words:
    """How one study's variables and estimates are spelled. `EventWords` adds what is said of cases."""

    counted = "people"
    references: ClassVar[dict[str, str]] = {}  # that it spells in its own way
    strata = ""  # what folds and resamples keep in proportion
    description_method = ""  # a sentence on Table 1
    weighting_method = ""  # a sentence on how the error budget was shared

    def __init__(self, results: Results, profile: Profile, design: "Design") -> None:
        summary, tables = results.summary, results.tables
        settings, outcome = summary.get("settings", {}), summary.get("outcome") or {}
        self._summary, self.profile, self.design = summary, profile, design
        # Only a ranking makes a predictor suggestive.
        self.tallied = {v: n for v, n in profile.tallied.items() if v != "suggestive" or "rankings" in tables}
        self.outcome: str = outcome.get("label") or outcome.get("name", "the outcome")
        self.case_control = summary.get("design") == "case-control"
        self.withholds_risks = self.case_control or design.stratified
        self.non_cases = "controls" if self.case_control else "non-cases"
        self.hides_counts = settings.get("disclosure", {}).get("min_count", 0) > 1

        labels, units, types = (_by_variable(tables.get("factors"), c) for c in ("label", "unit", "type"))
        self.units, self.types = units.to_dict(), types.to_dict()
        compared = _by_variable(tables.get("compared_variables"), "label").drop_duplicates(keep=False)
        shared = {name: f"{label} [{name}]" for name, label in labels[labels.duplicated(keep=False)].items()}
        self.labels = compared.to_dict() | labels.to_dict() | shared
        self.per_sd = {key for key, each in settings.get("variables", {}).items() if each.get("per") == "sd"}
        levels = tables.get("characteristics", pd.DataFrame(columns=["variable", "level", "label"]))
        self.level_labels = levels.set_index(["variable", "level"]).label.dropna().to_dict()
        steps = pd.to_numeric(levels.level, errors="coerce").groupby(levels.variable).diff()
        self.unevenly_spaced = set(levels.variable[steps.notna() & (steps != 1)])

    # Read on demand, since a simulation has no outcome of its own.
    @cached_property
    def effect(self) -> Effect:
        return Effect(**self._summary["effect"])

    @cached_property
    def wording(self) -> Wording:
        return self.design.wording(Wording(**self._summary["wording"]))

    @property
    def size(self) -> str:
        return f"{self._summary['people']} {self.design.rows}"

    @property
    def studied(self) -> str:
        return f"{count(self._summary['people'])} {self.design.rows}"

    @property
    def classes(self) -> dict[str, int]:
        """The people by their outcome, as `Response.classes` divides them."""
        return {"people": self._summary["people"]}

    @property
    def limiting(self) -> dict[str, int]:
        """The classes that limit a model's size when they are small."""
        return self.classes

    @property
    def those_counted(self) -> str:
        return " or ".join(self.limiting)

    @property
    def basis(self) -> str:
        """Such as "50 cases"."""
        return f"{count(self.classes[self.counted])} {self.counted}"

    def ranking_sample(self) -> str:
        return "a random sample"

    def groups(self, counts: Any) -> dict[str, Any]:
        """The groups that a table has columns for beside everyone, with their counts in a table or a row."""
        return {}

    @property
    def counts_heading(self) -> str:
        return "People"

    def counts(self, people: Any, events: Any) -> str:
        """A cell under `counts_heading`."""
        return count(people)

    def table_one(self) -> TableOne:
        """An outcome that cannot divide the columns is the first row."""
        return TableOne(first_rows=(self._summary["outcome"]["name"],))

    def flow_lines(self) -> list[str]:
        return []

    def facts(self) -> list[tuple[str, str]]:
        return [(count(self._summary["people"]), self.design.rows)]

    def cautions(self, coefficients: int) -> list[str]:
        return []

    @property
    def design_method(self) -> str:
        """Sentences on the time scale."""
        return ""

    @property
    def prediction_note(self) -> str:
        return ""

    @property
    def lag(self) -> str:
        """The first part of follow-up, which a sensitivity analysis leaves out."""
        return ""

    def limitations(self) -> list[str]:
        return []

    def prediction(self, value: float) -> str:
        return number(value)

    def prediction_axis(self, lowest: float) -> tuple[str, float, float]:
        """Its label, what it multiplies predictions by, and where it starts."""
        return self.wording.predicted, 1, lowest

    def verdict(self, verdict: str) -> str:
        return self.profile.verdict_names.get(verdict, verdict)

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
        if pd.isna(row.per):  # hidden by disclosure control
            return "per SD"
        if text(getattr(row, "scale", None)) == "log":
            return "per doubling" if row.per == 2 else f"per {short(row.per)}-fold rise"
        if row.variable in self.per_sd:
            return f"per SD ({f'{number(row.per)} {unit}'.strip()})"
        if unit and row.per == 1:
            return f"per unit ({unit})"
        by_level = self.types.get(row.variable) == "ordinal" and row.variable not in self.unevenly_spaced
        step = "level" if by_level else "unit"
        return f"per {step}" if row.per == 1 else f"per {short(row.per)} {unit or 'units'}"

    def comparison(self, row: Any) -> str:
        return f"{self.name(row.variable)}, {self.contrast(row)}"

    def numbers(self, row: Any, estimate: str = "", limits: str | None = None) -> Numbers:
        """A row's effect. The arguments are prefixes of its columns, such as `crude_`."""
        limits = estimate if limits is None else limits
        columns = (estimate + self.effect.column, f"{limits}ci_low", f"{limits}ci_high")
        return attrgetter(*columns)(row)

    def with_interval(self, value: Any, low: Any, high: Any) -> str:
        if pd.isna([value, low, high]).any():
            return "not shown" if self.hides_counts else "not estimable"
        if self.effect.is_ratio:
            return f"{ratio(value)} ({'<0.001' if low < 0.001 <= high else ratio(low)}–{ratio(high)})"
        value, low, high = (_difference(each, high - low) for each in (value, low, high))
        return f"{value} ({low} to {high})"

    def estimate(self, row: Any, estimate: str = "", limits: str | None = None) -> str:
        return self.with_interval(*self.numbers(row, estimate, limits))
