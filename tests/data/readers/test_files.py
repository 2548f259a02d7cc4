import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from inspection import SHARED, gaps, needs_shared, tally, values, variable

from riskpipe.data import read_table, table
from riskpipe.data.cleaning.cleaner import Cleaner
from riskpipe.data.log import Log
from riskpipe.notices import UserError
from riskpipe.study.declarations import Declaration
from riskpipe.study.source import Source


@pytest.fixture
def frame(frame):
    frame["income"] = 1000 + 137 * frame.age
    frame.loc[[2, 7], "bmi"] = np.nan
    return frame.assign(région=np.resize(["Genève", "Zürich", "Bern, city"], 120))


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator=options.pop("end", "\n"), **options)


def grouped(frame, mark):
    return frame.assign(income=[f"{value:,}".replace(",", mark) for value in frame.income])


SAVED = {
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "thousands commas": lambda f: text(grouped(f, ",")),
    "thousands points": lambda f: text(grouped(f, "."), sep=";", decimal=","),
    "thousands points and tabs": lambda f: text(grouped(f, "."), sep="\t", decimal=","),
    "thousands spaces": lambda f: text(grouped(f, "\N{NARROW NO-BREAK SPACE}")),
    "all quoted": lambda f: text(f, quoting=1),
    "BOM": lambda f: text(f).encode("utf-8-sig"),
    "UTF-16": lambda f: text(f, sep="\t", end="\r\n").encode("utf-16"),
    "Windows-1252": lambda f: text(f).encode("cp1252"),
    "decomposed accents": lambda f: text(f).replace("é", "e\u0301").replace("ü", "u\u0308"),
    "CRLF": lambda f: text(f, end="\r\n"),
    "CR": lambda f: text(f, end="\r"),
    "empty rows": lambda f: text(f, end="\n\n") + ",,,,,,,,\n  \n,,\n",
    "trailing separators": lambda f: text(f).replace("\n", ",,\n"),
    "trailing separators below the header": lambda f: text(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "trailing separator in the header": lambda f: text(f).replace("\n", ",\n", 1),
    "title": lambda f: "Cohort of 2020, final\n\n" + text(f),
    "padded title": lambda f: "Cohort,,,,,,,,\nSaved:,Monday,,,,,,,\n" + text(f),
    "title over semicolons": lambda f: "Cohort, 2020, final\n" + text(f, sep=";", decimal=","),
    "separator line": lambda f: "sep=;\n" + text(f, sep=";"),
    "spaces": lambda f: text(f, sep=";").replace(";", " ; "),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_saved_another_way_reads_the_same(frame, prepare, way):
    cohort, clean = prepare(SAVED[way](frame)), prepare(frame)
    assert (cohort.dataset.digest(), cohort.flow, cohort.dropped) == (clean.dataset.digest(), clean.flow, {})


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("cohort.csv", text(frame))


WRITERS = {
    "c.csv.gz": lambda f, path: path.write_bytes(gzip.compress(text(f).encode())),
    "c.csv.bz2": lambda f, path: path.write_bytes(bz2.compress(text(f).encode())),
    "c.csv.xz": lambda f, path: path.write_bytes(lzma.compress(text(f).encode())),
    "c.zip": write_zip,
    "c.xlsx": lambda f, path: f.to_excel(path, index=False, startrow=2, startcol=1),
    "c.parquet": lambda f, path: f.astype({"bmi": "float32", "sex": "category"}).to_parquet(path),
    "c.SAV": pyreadstat.write_sav,
    "c.dta": lambda f, path: f.astype({"bmi": "float32"}).to_stata(path, write_index=False, version=118),
    "c.xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_reads_the_same(frame, prepare, tmp_path, name):
    frame = frame.drop(columns="région") if name == "c.xpt" else frame
    WRITERS[name](frame, tmp_path / name)
    assert prepare(tmp_path / name).dataset.digest() == prepare(frame).dataset.digest()


@pytest.mark.parametrize("name", [*WRITERS, "c.sas7bdat", "c.csv", "c.rds"])
@pytest.mark.parametrize("content", [b"", b"\x00\x01PK\x03\x04\xff" * 40])
def test_a_damaged_file_is_refused_by_name(refusal, name, content):
    assert name in refusal(content, name)


@pytest.mark.parametrize("line", [2, 50, 121])
@pytest.mark.parametrize("change", [lambda row: row + ",7", lambda row: row.partition(",")[2]])
def test_a_ragged_row_stops_with_its_line(frame, refusal, line, change):
    rows = text(frame).splitlines()
    rows[line - 1] = change(rows[line - 1])
    assert refusal("\n".join(rows)).startswith(f"cohort.csv, line {line}: ")


def test_lines_are_counted_past_titles_blanks_and_line_breaks_in_cells(frame, refusal):
    frame = frame.astype({"bmi": object})
    frame.loc[0, "région"], frame.loc[5, "bmi"] = "two\nlines", "<3"
    rows = text(frame).splitlines()
    assert "line 11: `<3`" in refusal("\n".join(["Title", *rows[:4], "", "," * 8, *rows[4:]]))


def test_an_open_quote_does_not_swallow_rows(frame, refusal):
    rows = text(frame.assign(région="x")).splitlines()
    rows[100] = rows[100][:-1] + '"x'
    assert 'line 101: a " is not closed' in refusal("\n".join(rows))


def test_a_row_of_totals_is_no_person(frame, refusal):
    assert "line 122 is a row of totals" in refusal(text(frame) + "Total,,,,,,,,\n")


@pytest.mark.parametrize("mark", ".,")
def test_numbers_that_read_both_ways_stop_until_declared(frame, prepare, refusal, mark):
    content = text(grouped(frame.drop(columns="bmi"), mark), sep=";")
    assert "Give the decimal mark" in refusal(content)
    assert values(prepare(content, source={"decimal": mark}), "income").max() == frame.income.max() / 1000
    other = ".,".replace(mark, "")
    assert values(prepare(content, source={"decimal": other}), "income").max() == frame.income.max()


def test_a_workbook_may_mix_numbers_with_text_that_has_decimal_commas(frame, prepare, tmp_path):
    frame["income"] = (frame.income | 1) / 1000
    typed = [str(value).replace(".", ",") if row % 2 else value for row, value in enumerate(frame.bmi)]
    frame.assign(bmi=typed).to_excel(tmp_path / "c.xlsx", index=False)
    assert prepare(tmp_path / "c.xlsx").dataset.digest() == prepare(frame).dataset.digest()


def test_a_file_without_a_header_takes_names(frame, prepare):
    source, digest = {"names": list(frame.columns)}, prepare(frame).dataset.digest()
    assert prepare(text(frame, header=False), source=source).dataset.digest() == digest
    assert prepare(text(frame), source=source).dataset.digest() == digest


def test_another_code_page_can_be_named(frame, prepare):
    content = text(frame.drop(columns="région").rename(columns={"age": "גיל"})).encode("cp1255")
    assert any("encoding" in notice.reason for notice in prepare(content).notices)
    assert variable(prepare(content, source={"encoding": "windows-1255"}), "גיל").kind == "numeric"


def test_a_sheet_must_be_chosen_among_several(frame, prepare, refusal, tmp_path):
    path = tmp_path / "c.xlsx"
    with pd.ExcelWriter(path) as book:
        frame.to_excel(book, sheet_name="all", index=False)
        frame[:60].to_excel(book, sheet_name="2021", index=False)
    assert "all, 2021" in refusal(path)
    assert [len(prepare(path, source={"sheet": sheet}).dataset) for sheet in ("all", 2021, 2)] == [
        120,
        60,
        60,
    ]


def test_spss_labels_and_missing_codes(frame, prepare, tmp_path):
    frame.loc[:2, "age"] = [-9, 997, 999]
    pyreadstat.write_sav(
        frame,
        tmp_path / "c.sav",
        column_labels={"age": "Age at entry"},
        variable_value_labels={
            "grade": {1: "low", 2: "mid", 3: "mid", 4: "high"},
            "cancer": {0: "well", 1: "ill"},
        },
        missing_ranges={"age": [{"lo": 990, "hi": 999}, -9]},
    )
    outcome = {"column": "cancer", "event": "ill"}
    cohort = prepare(tmp_path / "c.sav", outcome=outcome, variables={"grade": {"reference": "high"}})
    assert (variable(cohort, "age").label, gaps(cohort, "age"), cohort.dataset.events) == (
        "Age at entry",
        3,
        30,
    )
    grade = variable(cohort, "grade")
    assert (grade.level_labels, grade.reference) == (("low", "mid (2)", "mid (3)", "high"), 3)


def test_a_factor_saved_by_r_is_not_turned_round(frame, prepare, tmp_path):
    labels = {"cancer": {1: "0", 2: "1"}}
    pyreadstat.write_dta(
        frame.assign(cancer=frame.cancer + 1), tmp_path / "c.dta", variable_value_labels=labels
    )
    assert prepare(tmp_path / "c.dta").dataset.events == 30


def test_an_ordered_categorical_keeps_its_order(frame, prepare, tmp_path):
    order = ("never", "former", "current")
    frame.assign(smoking=pd.Categorical(frame.smoking, order, ordered=True)).to_parquet(
        tmp_path / "c.parquet"
    )
    cohort = prepare(tmp_path / "c.parquet")
    assert (variable(cohort, "smoking").kind, variable(cohort, "smoking").levels) == ("ordinal", order)
    assert tally(cohort, "smoking")["current"] == 25


def test_only_some_columns_can_be_read(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c\n007,x,1\n08,y,2\n")
    read = read_table(tmp_path / "t.csv", ["a", "absent"])
    assert (read.header, {n: c.to_pylist() for n, c in read.cells.items()}) == (
        ("a", "b", "c"),
        {"a": ["007", "08"]},
    )


def test_limits(frame, refusal, tmp_path):
    names = ",".join(f"x{j}" for j in range(table.MAX_COLUMNS + 1))
    assert "limit of 50,000 columns" in refusal(f"{names}\n{names}\n")
    frame.to_csv(tmp_path / "t.csv")
    with pytest.raises(UserError, match="limit of 100 rows"):
        read_table(tmp_path / "t.csv", max_rows=100)
    many = pd.concat([frame] * 10).assign(code=[f"c{i}" for i in range(1200)])
    assert "limit of 1,000 levels" in refusal(many, variables={"code": {"type": "nominal"}})


def sample(name, column, **source):
    read = read_table(Source(file=SHARED / "formats" / name, **source))
    return Cleaner(read, Log()).clean(column, Declaration())


@needs_shared
@pytest.mark.parametrize(
    ("name", "column", "labels", "missing"),
    [
        ("pyreadstat/sample.dta", "myord", ("low", "medium", "high"), 0),
        ("pyreadstat/sample.zsav", "mylabl", ("Male", "Female"), 0),
        ("pyreadstat/sample_missing.sav", "myord", ("low", "medium", "high"), 2),
        ("pyreadstat/sample_missing.sav", "mynum", (), 2),
        ("pyreadstat/missing_char.sav", "mychar", ("labeled",), 1),
        ("pyreadstat/missing_test.sas7bdat", "var1", (), 1),
        ("pyreadstat/hebrews.sav", "ותק_ב", (), 0),
        ("haven/hadley.sas7bdat", "workshop", ("R", "SAS"), 0),
        ("haven/labelled-num-na.sav", "VAR00002", ("This is one",), 1),
        ("haven/tagged-na-int.dta", "x", (), 3),
        ("haven/tagged-na.sas7bdat", "x", (), 3),
    ],
)
def test_files_from_the_statistical_packages_themselves(name, column, labels, missing):
    found = sample(name, column)
    assert (found.level_labels, (found.codes < 0).sum()) == (labels, missing)


@needs_shared
def test_sas_zero_stays_zero_and_a_catalog_can_be_named():
    days = sample("nhanes_xpt/ALQ_C.XPT", "ALQ120Q")
    assert (days.distinct[0], days.counts[0]) == (0, 980)
    catalog = SHARED / "formats/pyreadstat/test_formats_linux.sas7bcat"
    assert sample("pyreadstat/test_data_linux.sas7bdat", "SEXA", catalog=catalog).level_labels == (
        "Male",
        "Female",
    )


@pytest.mark.parametrize(
    "above", ["Saved:,Monday,\n", "Cohort\nSaved:,Monday\n\n", "Risk,,Result\n", "# by a, b, c\n"]
)
def test_notes_above_a_narrow_table_are_not_its_header(frame, prepare, above):
    frame = frame[["age", "sex", "cancer"]]
    assert prepare(above + text(frame)).dataset.digest() == prepare(frame).dataset.digest()


def test_a_long_file_reads_as_its_dataframe_does(prepare):
    rng = np.random.default_rng(6)
    frame = pd.DataFrame({"x": rng.normal(size=60_000), "z": rng.normal(size=60_000)})
    frame = frame.assign(cancer=rng.binomial(1, 0.1, 60_000), z=frame.z.mask(frame.x > 1))
    frame.loc[50_000:, "x"] = frame.x[:10_000].to_numpy()
    cohort = prepare(text(frame, na_rep="NA"))
    loaded = pd.DataFrame(
        {"x": values(cohort, "x"), "z": values(cohort, "z"), "cancer": cohort.dataset.response.y}
    )
    np.testing.assert_array_equal(loaded.sort_values(list(loaded)), frame.sort_values(list(loaded)))
