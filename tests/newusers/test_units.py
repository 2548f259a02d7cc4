"""Results in several units stop the build until they are converted, and others do not."""

import re

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

import riskpipe
from riskpipe import UserError

N = 200
RNG = np.random.default_rng(0)
PERCENT = np.r_[RNG.normal(8.4, 1, N), RNG.normal(7.4, 1, N)].round(1)  # baselines, then follow-ups
MMOL = (PERCENT - 2.152) / 0.09148
SOME = np.arange(2 * N) % 5 == 0
CONVERT = {"convert": {"unit": {"%": 1, "mmol/mol": {"times": 0.09148, "plus": 2.152}}}}


@pytest.fixture
def build(tmp_path):
    def build(values, columns, table="measures", keys=(), **settings):
        ids = np.arange(N)
        labs = pd.DataFrame({"id": np.tile(ids, 2), "date": np.repeat([-5, 100], N), "value": values})
        drugs = pd.DataFrame({"id": ids, "drug": "a", "start": 0})
        results = {"id": "id", "date": "date", "value": "value"}
        usual = {
            "people": {"frame": pd.DataFrame({"id": ids}), "id": "id"},
            "drugs": {"frame": drugs, "id": "id", "drug": "drug", "start": "start"},
            "index_drugs": ["a"],
            "measures": results | {"frame": labs.assign(value=PERCENT)},
            table: results | {"frame": labs.assign(**columns)} | dict(keys),
        }
        return riskpipe.cohort(usual | settings, tmp_path).cohort

    return build


def mixed(rows, column="unit", units=("%", "mmol/mol")):
    return np.where(rows, MMOL, PERCENT), {column: np.where(rows, units[1], units[0])}


@pytest.mark.parametrize("rows", [SOME, np.arange(2 * N) >= N, np.arange(2 * N) == 7])
def test_mixed_units_stop_and_convert(build, rows):
    with pytest.raises(UserError, match=r"row \d+: `value` seems to be in several units.*by `unit`"):
        build(*mixed(rows))
    cohort = build(*mixed(rows), variables={"value": CONVERT | {"range": [2, 20]}})
    assert cohort.change.to_numpy() == pytest.approx(PERCENT[N:] - PERCENT[:N])


@pytest.mark.parametrize(
    ("column", "units"), [("einheit", ("%", "mmol/mol")), ("c7", (8554, 9579)), ("note", ("", "IFCC"))]
)
@pytest.mark.parametrize("summary", ["last", "mean"])
def test_a_covariates_units_are_found_under_any_name(build, column, units, summary):
    with pytest.raises(UserError, match=f"by `{column}`"):
        build(*mixed(SOME, column, units), "covariates", {"summary": summary})


def test_units_whose_results_overlap_stop(build):
    kilograms = np.random.default_rng(1).lognormal(4.4, 0.3, 2 * N)
    with pytest.raises(UserError, match="by `u`"):
        build(np.where(SOME, kilograms * 2.2, kilograms), {"u": np.where(SOME, "lb", "kg")})


def test_the_offered_lines_work(build):
    with pytest.raises(UserError) as stop:
        build(*mixed(SOME))
    convert, alike, where = (
        YAML(typ="safe").load(line.replace("FACTOR, plus: 0", "0.09148, plus: 2.152"))
        for line in re.findall(r"`([^`]*)`$", str(stop.value), re.MULTILINE)
    )
    assert build(*mixed(SOME), variables=convert).baseline.to_numpy() == pytest.approx(PERCENT[:N])
    cohort = build(*mixed(SOME), "covariates", {"prefix": "x_"}, variables={"x_value": convert["value"]})
    assert cohort.x_value.to_numpy() == pytest.approx(PERCENT[:N])
    assert build(*mixed(SOME), variables=alike).baseline[0] == pytest.approx(MMOL[0])
    assert build(*mixed(SOME), keys=where).baseline.tolist() == PERCENT[:N][~SOME[:N]].tolist()


def test_conversion_hides_no_unlisted_unit_and_no_missing_code(build):
    with pytest.raises(UserError, match="`unit` is IFCC"):
        build(*mixed(SOME, units=("%", "IFCC")), variables={"value": CONVERT})
    values, columns = mixed(SOME)
    values[0] = 999
    with pytest.raises(UserError, match="has 999"):
        build(values, columns, variables={"value": CONVERT})


@pytest.mark.parametrize("seed", range(5))
def test_flags_wards_and_synonyms_are_not_units(build, seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(3, 0.1 + seed / 10, 2 * N).round(2)
    columns = {
        "flag": np.array(["L", "N", "H"])[np.digitize(values, np.quantile(values, [0.03, 0.9]))],
        "quartile": pd.qcut(values, 4, labels=False),
        "unit": np.where(values * rng.lognormal(0, 0.3, 2 * N) > 25, "ICU", "ward"),
        "uom": rng.choice(["U/L", "IU/L", "u/l"], 2 * N),
    }
    assert build(values, columns).baseline.tolist() == values[:N].tolist()
