"""A simulated cohort whose true risk factors are known."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from riskpipe.notices import UserError
from riskpipe.stats.firth import corrected_intercept

STUDY = """\
# A simulated cohort. truth.csv lists the predictors that really change the risk.
title: Demonstration on a simulated cohort
data: cohort.csv
outcome: {column: cancer, event: "yes"}
id: person
adjust_for: [age, sex]
variables:
  age: {label: Age, unit: years, per: 10}
  sex: {label: Sex}
  smoking: {label: Smoking, type: nominal, reference: never}
  bmi: {label: Body mass index, unit: kg/m², per: 5}
  waist: {label: Waist, unit: cm}
  reflux: {label: Reflux symptoms}
  sleep: {label: Sleep, unit: hours}
  vegetables: {label: Vegetables, unit: portions a day}
"""
TRUTH = pd.DataFrame(
    [
        ("age", "per 10 years", 1.5),
        ("smoking", "current against never", 5.0),
        ("smoking", "former against never", 2.0),
        ("bmi", "per 5 kg/m²", 2.0),
        ("reflux", "yes against no", 4.0),
        ("vegetables", "per portion a day", 0.6),
    ],
    columns=["variable", "contrast", "odds_ratio"],
)


def simulated_cohort(
    rng: np.random.Generator, people: int = 1265, predictors: int = 138, events: int = 50
) -> pd.DataFrame:
    def related(to: np.ndarray, r: float) -> np.ndarray:
        return r * to + np.sqrt(1 - r**2) * rng.standard_normal(people)

    habits, build = rng.standard_normal((2, people))
    smoking = np.digitize(related(habits, 0.5), [0, 0.8])
    named = {
        "age": rng.normal(60, 9, people).round(),
        "sex": rng.choice(["female", "male"], people),
        "smoking": np.array(["never", "former", "current"])[smoking],
        "bmi": (27 + 4.5 * build).round(1),
        "waist": (94 + 12 * related(build, 0.85)).round(),
        "reflux": np.where(related(build, 0.25) > 0.8, "yes", "no"),
        "sleep": rng.normal(7, 1, people).round(1),
        "vegetables": np.digitize(related(habits, -0.3), [-1.2, -0.4, 0.4, 1.2]),
    }
    exposures = [
        named["age"] / 10,
        smoking == 2,
        smoking == 1,
        named["bmi"] / 5,
        named["reflux"] == "yes",
        named["vegetables"],
    ]
    eta = np.log(TRUTH.odds_ratio.to_numpy()) @ np.array(exposures)
    risk = special.expit(eta + corrected_intercept(eta, np.arange(people) < events))

    columns: dict[str, pd.Series] = {name: pd.Series(values) for name, values in named.items()}
    for number in range(predictors - len(named)):
        if number % 4 == 0:  # a new theme, which the next predictors share to different degrees
            theme = related(habits, rng.uniform(-0.4, 0.4))
        latent = related(theme, rng.choice([0.2, 0.7, 0.9]))
        kind, values = [
            ("history", (latent > rng.uniform(0, 1.7)).astype(int)),
            ("marker", np.exp(latent / 3).round(2)),
            ("symptom", (latent > rng.uniform(0, 1.2)).astype(int)),
            ("diet", np.digitize(latent, [-0.7, 0.2, 1])),
            ("setting", np.array(["rural", "town", "city"])[np.digitize(latent, [-0.8, 0.1])]),
        ][number % 5]
        gaps = rng.random(people) < rng.choice([0, 0, 0.03, 0.15])
        columns[f"{kind}_{number // 5 + 1:02d}"] = pd.Series(values).convert_dtypes().mask(gaps)
    outcome = np.where(rng.random(people) < risk, "yes", "no")
    return pd.DataFrame({"person": np.arange(people) + 1, "cancer": outcome} | columns)


def write_demo(folder: Path, say: Callable[[str], None]) -> Path:
    cohort = simulated_cohort(np.random.default_rng(3))
    tables = {"cohort.csv": cohort, "truth.csv": TRUTH}
    files = {name: table.to_csv(index=False, lineterminator="\n").encode() for name, table in tables.items()}
    files["study.yaml"] = STUDY.encode()
    if changed := [
        name for name in files if (folder / name).exists() and (folder / name).read_bytes() != files[name]
    ]:
        raise UserError(
            f"{folder} already holds {', '.join(changed)}, which the demo would replace. "
            "Name another folder, or use `riskpipe run` on a study file that you have edited."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    say(f"Wrote a simulated cohort to {folder}. Its true risk factors: {', '.join(TRUTH.variable.unique())}.")
    return folder / "study.yaml"
