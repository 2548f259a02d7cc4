"""Settings of the analysis. Every default lives here once."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from riskpipe.study.base import Settings
from riskpipe.study.compare_settings import Compare
from riskpipe.study.values import OrShort


class Lasso(Settings):
    resamples: int = Field(1000, ge=1, le=1_000_000)
    """Bootstrap resamples behind each selection frequency."""
    folds: int = Field(10, ge=2, le=100)
    """Folds of the cross-validation that chooses the penalty."""


class Trees(Settings):
    tune: bool = True
    """Choose among four settings of each model by cross-validation."""
    count: int = Field(100, ge=1, le=10_000)
    """Trees in each model."""
    folds: int = Field(5, ge=2, le=100)
    """Folds for tuning and for held-out importance."""
    permutations: int = Field(5, ge=1, le=1000)
    """Permutations of each variable on each held-out fold."""


class Redundancy(Settings):
    threshold: float = Field(0.4, ge=0.25, le=1)
    """Average Cramér's V from which predictors form a block."""


class Consensus(Settings):
    frequency: float = Field(0.6, ge=0, le=1)
    """Share of LASSO resamples that must select a variable for the shortlist."""
    size: int | None = Field(None, ge=1, le=1000)
    """Longest shortlist. Unset: what the events can carry, or 80 in the published profile."""
    voters: tuple[str, ...] = Field(("screen", "stability", "trees"), min_length=1)
    """Rankings in the Borda count: these three, or any method of `riskpipe compare`."""


class Ranking(Settings):
    enabled: bool = True
    """`false`, or simply `ranking: false`, gives verdicts and estimates with no screen, LASSO or trees."""
    max_people: int = Field(10_000, ge=100)
    """Beyond this many people, the LASSO, trees and blocks use all cases and a sample of the others."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"enabled": given} if isinstance(given, bool | str) else given


class Evaluation(Settings):
    folds: int = Field(5, ge=0, le=100)
    """Folds in which the whole procedure is repeated. 0 turns held-out performance off."""

    @field_validator("folds")
    @classmethod
    def _holds_someone_out(cls, folds: int) -> int:
        if folds == 1:
            raise ValueError("one fold leaves nobody to fit on; give 2 or more, or 0 for none")
        return folds


class Missing(Settings):
    method: Literal["regression", "mice"] = "regression"
    """Fill gaps by regression within each model, or impute by chained equations and pool."""
    drop_above: float | None = Field(None, gt=0, le=1)
    """Drop candidates that are missing in this share of people or more."""
    imputations: int = Field(10, ge=2, le=200)
    """Completed datasets, with `method: mice`."""
    sweeps: int = Field(5, ge=1, le=100)
    """Passes of the chained equations over the variables."""


class Sensitivity(Settings):
    imputations: int = Field(20, ge=0, le=200)
    """Completed datasets in the multiple-imputation check. Fewer than 2 leave it out."""
    lag: float | None = Field(None, ge=0)
    """The first part of follow-up that one check leaves out, in the unit of `time`. Unset: a round time."""


class Disclosure(Settings):
    min_count: int = Field(0, ge=0, le=1000)
    """Hide counts of people from 1 to one below this, and whatever would reveal them."""


class Audit(Settings):
    repeats: int = Field(200, ge=2, le=100_000)
    """Outcomes drawn for each odds ratio, and for no effect."""
    odds_ratios: tuple[Annotated[float, Field(ge=0.01, le=100)], ...] = Field((1.5, 2, 3, 5), max_length=20)
    """Planted effects: exposed against unexposed, or per standard deviation."""


class MethodSettings(Settings):
    profile: Literal["default", "published"] = "default"
    """`published` reproduces Dahia et al. 2025, whose last step does not control false findings."""
    design: Literal["cohort", "case-control"] = "cohort"
    """`case-control` withholds absolute risks and calibration."""
    fdr: float = Field(0.10, gt=0, le=0.5)
    """False discovery rate of the supported findings."""
    seed: int = Field(1, ge=0)
    """Fixes every random draw."""
    lasso: Lasso = Lasso()
    """The stability-selected LASSO."""
    trees: Trees = Trees()
    """Random forest, extra trees and XGBoost."""
    redundancy: Redundancy = Redundancy()
    """Blocks of predictors that carry the same information."""
    consensus: Consensus = Consensus()
    """The Borda count and its shortlist."""
    ranking: Annotated[Ranking, OrShort()] = Ranking()
    """Whether candidates are ranked, and on how many people."""
    evaluation: Evaluation = Evaluation()
    """Held-out performance."""
    missing: Missing = Missing()
    """Gaps in the predictors."""
    sensitivity: Sensitivity = Sensitivity()
    """Checks of each reported estimate."""
    disclosure: Disclosure = Disclosure()
    """Hiding of small counts."""
    compare: Compare = Compare()
    """`riskpipe compare`."""
    audit: Audit = Audit()
    """`riskpipe audit`."""

    @model_validator(mode="after")
    def _can_shortlist(self) -> Self:
        if self.profile == "published" and not self.ranking.enabled:
            raise ValueError(
                "the published profile models its ranking's shortlist, so it cannot go with `ranking: false`"
            )
        return self

    def changed(self, **settings: Any) -> Self:
        return self.model_copy(update=settings)
