"""Awkward but ordinary inputs, from the file to the results folder."""

import csv
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from inspection import QUICK, with_cells

import riskpipe


@pytest.fixture
def frame(frame):
    """Smoking is now a strong risk factor."""
    chance = frame.smoking.map({"never": 0.08, "former": 0.3, "current": 0.7})
    return frame.assign(cancer=(np.random.default_rng(3).random(120) < chance) * 1)


@pytest.fixture
def run(tmp_path):
    def run(frame, output="results", report=False, **settings):
        frame.to_csv(tmp_path / "cohort.csv", index=False)
        study = {"data": tmp_path / "cohort.csv", "outcome": {"column": "cancer", "event": 1}}
        riskpipe.run(study | QUICK | {"output": tmp_path / output} | settings, workers=1, report=report)
        return {path.stem: pd.read_csv(path) for path in (tmp_path / output).glob("tables/*.csv")}

    return run


def test_redundant_and_disjoint_columns_run(frame, run):
    half = np.arange(120) < 60
    frame = frame.join(pd.get_dummies(frame.grade, prefix="grade", dtype=int)).assign(
        twin=frame.diabetes,
        total=frame.age + frame.bmi,
        early=frame.bmi.where(half),
        late=frame.age.mask(half),
    )
    factors = run(frame, evaluation={"folds": 2})["factors"].set_index("variable")
    assert factors.block["twin"] == factors.block["diabetes"]
    assert factors.q_value.between(0, 1).all()


def test_dropped_columns_are_not_counted_and_their_values_appear_nowhere(frame, run, tmp_path):
    extra = frame.assign(same=1, nothing="", surname=[f"Quill{i}" for i in range(120)], seen="2031-07-19")
    factors = run(extra, report=True)["factors"].set_index("variable")
    assert set(factors.index[factors.verdict == "dropped"]) == {"same", "nothing", "surname", "seen"}
    clean = run(frame, "clean")["factors"].set_index("variable")
    pd.testing.assert_series_equal(factors.q_value.dropna(), clean.q_value)
    for path in filter(lambda path: path.is_file(), (tmp_path / "results").rglob("*")):
        assert not re.search(b"Quill|2031-07-19", path.read_bytes()), path.name


def test_no_exposed_case_gives_a_finite_estimate_flagged_as_sparse(frame, run):
    frame["rare"] = (frame.cancer == 0) & (np.arange(120) < 12)
    row = run(frame, exposures=["rare"])["odds_ratios"].set_index("variable").loc["rare"]
    assert 0 < row.ci_low < row.odds_ratio < row.ci_high < np.inf
    assert row["sparse"]


def test_few_events_and_a_level_that_folds_lack_run(frame, run):
    frame = with_cells(frame, "smoking", "pipe").assign(cancer=[1] * 5 + [0] * 115)
    assert run(frame, evaluation={"folds": 10})["performance"].auc.between(0, 1).all()


def test_a_sparse_wide_table_has_a_repeatable_exact_p_value(frame, run):
    frame["site"] = np.resize(list("abcdefghijkl"), 120)
    first, second = (
        run(frame, f"seed{seed}", seed=seed)["univariate"].set_index("variable") for seed in (1, 2)
    )
    assert "fisher" in first.test["site"].lower()
    assert first.p_value["site"] == second.p_value["site"]


def test_a_changed_reference_changes_label_and_estimate(frame, run):
    def ratios(reference):
        table = run(frame, exposures=["smoking"], variables={"smoking": {"reference": reference}})[
            "odds_ratios"
        ]
        return table[table.variable == "smoking"].set_index(["level", "reference"]).odds_ratio

    assert ratios("never")["current", "never"] == pytest.approx(1 / ratios("current")["never", "current"])


def test_another_order_of_rows_and_columns_gives_the_same_bytes(frame, run, tmp_path):
    names = run(frame, "a", evaluation={"folds": 2})
    run(frame.sample(frac=1, random_state=1).iloc[:, ::-1], "b", evaluation={"folds": 2})
    for name in names:
        assert len({(tmp_path / folder / f"tables/{name}.csv").read_bytes() for folder in "ab"}) == 1, name


def test_names_and_levels_stay_text(frame, run, tmp_path):
    levels = {"never": "=1+1", "former": "<script>x</script>", "current": "$x^$"}
    frame = frame.assign(smoking=frame.smoking.map(levels), grade=frame.grade - 2)
    frame = frame.rename(columns={"smoking": "@smoke <b>", "age": "גיל [y]"})
    ratios = run(frame, report=True, exposures=["grade"], variables={"grade": {"type": "nominal"}})[
        "odds_ratios"
    ]
    assert {"'@smoke <b>", "'=1+1", "-1"} <= {*ratios.variable, *ratios.reference, *ratios.level}
    for path in (tmp_path / "results").glob("tables/*.csv"):
        with path.open(encoding="utf-8-sig") as file:
            assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))], (
                path.name
            )
    for path in (tmp_path / "results/report.html", *(tmp_path / "results").glob("figures/*.svg")):
        assert b"<script>x" not in path.read_bytes(), path.name
    sheets = openpyxl.load_workbook(tmp_path / "results/tables.xlsx")
    assert not [cell for sheet in sheets for row in sheet.rows for cell in row if cell.data_type == "f"]


def test_results_beside_the_data_leave_the_users_files_alone(frame, run, tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/mine.csv").write_text("a\n1\n")
    for _ in range(2):
        assert {"mine", "factors"} <= set(run(frame, "."))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "cohort.csv"), frame)


def test_the_commands_draft_stop_with_status_2_and_write_nothing(frame, tmp_path):
    def command(*arguments):
        program = [sys.executable, "-c", "from riskpipe.commands.cli import main; main()", *arguments]
        return subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)

    frame.to_csv(tmp_path / "cohort.csv", index=False)
    assert command("init", "cohort.csv", "--outcome", "cancer").returncode == 0
    with_cells(with_cells(frame, "age", 999), "bmi", "<3").to_csv(tmp_path / "cohort.csv", index=False)
    stopped = command("run", "study.yaml")
    assert (stopped.returncode, len(stopped.stderr.splitlines())) == (2, 2)
    assert not (tmp_path / "results").exists()
