"""Any small table or study gives a result or a `UserError`, and nothing else."""

import contextlib
import csv
import io
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from inspection import QUICK

import riskpipe
from riskpipe.commands.checking import check
from riskpipe.data.draft import init
from riskpipe.notices import UserError
from riskpipe.study import Study, load_study
from riskpipe.study.declarations import Declaration

EFFORT = int(os.environ.get("RISKPIPE_TEST_EFFORT", "1"))
NAMES = ("a", "b", "c", "y")
CELLS = (
    *(
        "",
        " ",
        "NA",
        "?",
        ".",
        "-",
        "None",
        "null",
        "inf",
        "nan",
        "yes",
        "No",
        "no",
        "x",
        "X",
        "é",
        "=1+1",
        'a"b',
        "a\nb",
    ),
    *(
        "0",
        "1",
        "2",
        "3",
        "-0",
        "1.0",
        "01",
        "007",
        "-9",
        "99",
        "0.5",
        "1,5",
        "1.234",
        "1,234",
        "1e-300",
        "1e29",
        "1e400",
    ),
    *("<0.5", "5%", "(2)", "2020-01-31", "2020-13-45", "٣", "1_0", "+", "Total"),
)
cell = st.sampled_from(CELLS)
name = st.sampled_from(NAMES)
number = st.sampled_from([-1, 0, 0.5, 1, 2, 50])


def seeded(examples):
    return settings(
        max_examples=examples * EFFORT,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def tables(draw, cells=cell):
    people = draw(st.sampled_from([40, 12, 25, 3]))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    columns = {"y": np.resize(["0", "0", "1"], people).astype(object)}
    for column in NAMES[:-1]:
        kinds = {
            "measured": rng.lognormal(0, 1, people).round(2),
            "coded": rng.integers(0, 3, people),
            "rare": (np.arange(people) == 0) * 1,
            "drawn": rng.choice(draw(st.lists(cells, min_size=1, max_size=4)), people),
        }
        columns[column] = kinds[draw(st.sampled_from(list(kinds)))].astype(str).astype(object)
    for column, value, count in draw(
        st.lists(st.tuples(name, cells, st.sampled_from([1, 2, people - 2])), max_size=2)
    ):
        columns[column][rng.choice(people, count, replace=False)] = value
    return pd.DataFrame(columns)


def some_of(most, **options):
    pairs = st.one_of([st.tuples(st.just(key), value) for key, value in options.items()])
    return st.lists(pairs, max_size=most).map(dict)


few_cells = st.lists(cell, min_size=1, max_size=3)
bound = cell | st.fixed_dictionaries({"column": name})
condition = st.builds(
    lambda column, tests: {"column": column} | tests,
    name,
    some_of(2, one_of=few_cells, none_of=few_cells, at_least=bound, below=bound, missing=st.booleans()).map(
        lambda tests: tests or {"missing": False}
    ),
)
requirements = st.lists(st.builds(dict.__or__, condition, some_of(1, when=condition)), max_size=2)
declarations = some_of(
    2,
    type=st.sampled_from(["binary", "ordinal", "nominal", "numeric"]),
    form=st.sampled_from(["line", "groups"]),
    levels=few_cells,
    reference=cell,
    missing_codes=few_cells,
    real_values=few_cells,
    recode=st.dictionaries(cell, cell, max_size=2),
    value_labels=st.dictionaries(cell, cell, max_size=2),
    range=st.tuples(number, number).map(sorted),
    bins=st.lists(number, min_size=1, max_size=3, unique=True).map(sorted),
    per=st.sampled_from([10, "sd"]),
    log=st.booleans(),
    known_before_outcome=st.booleans(),
)
studies = some_of(
    3,
    outcome=st.fixed_dictionaries({"column": name, "type": st.just("continuous")}),
    id=name,
    exclude=name | st.just("*"),
    adjust_for=name,
    exposures=name,
    subgroups=name,
    missing_codes=few_cells,
    variables=st.dictionaries(name, declarations, max_size=3),
    rules=requirements,
    eligibility=requirements,
    validate_on=st.just("t.csv"),
    profile=st.just("published"),
    missing=st.sampled_from([{"drop_above": 0.2}, {"method": "mice", "imputations": 2}]),
    evaluation=st.just({"folds": 2}),
)


@contextlib.contextmanager
def study_file(table, study):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(UserError):
        Path(folder, "t.csv").write_bytes(
            table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        )
        if isinstance(study, dict):
            study = json.dumps({"data": "t.csv", "outcome": {"column": "y", "event": 1}} | QUICK | study)
        Path(folder, "s.yaml").write_bytes(study.encode())
        yield Path(folder, "s.yaml")


@seeded(150)
@given(tables(), studies)
def test_any_table_and_declarations_can_be_checked(table, study):
    with study_file(table, study) as path:
        assert "ready to run" in check(path)


@seeded(40)
@given(tables(st.sampled_from(["", "0", "1", "2", "0.5", "1e-300", "1e29"])), studies)
def test_whatever_passes_the_check_runs(table, study):
    with study_file(table, study) as path:
        factors = riskpipe.run(path, workers=1, report=False)["factors"]
        assert factors.q_value.dropna().between(0, 1).all()


@seeded(60)
@given(tables(cell | st.text(max_size=3)), st.lists(st.text(min_size=1, max_size=4), min_size=3, max_size=3))
def test_a_draft_is_always_a_valid_study(table, names):
    with study_file(table.set_axis(["y", *names], axis=1), {}) as path:
        init(path.with_name("t.csv"), "y", output=path.with_name("draft.yaml"))
        try:
            load_study(path.with_name("draft.yaml"))
        except UserError as error:
            raise AssertionError(error) from None


@seeded(150)
@given(
    tables(),
    st.sampled_from(",;\t"),
    st.lists(st.tuples(st.integers(0, 400), st.sampled_from(b'",;\n\r\t \0\xff\xe9y'))),
)
def test_a_damaged_file_can_be_checked(table, delimiter, edits):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([table.columns, *table.values])
    content = bytearray(text.getvalue().encode())
    for position, byte in edits[:4]:
        content.insert(position, byte)
    with study_file(bytes(content), {}) as path:
        assert "ready to run" in check(path)


KEYS = st.sampled_from(
    [*Study.model_fields, *Declaration.model_fields, "column", "file", "package", "frame", "a"]
)
junk = st.recursive(
    st.none() | st.booleans() | number | cell | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
TOKENS = st.sampled_from(
    [*"[]{}:,-?&*!|>'\"%#\n\t \\a1", ": ", "\n  ", "data", "<<", "---", "&x ", "*x", "\\U", "\\ud800"]
)


@seeded(200)
@given(st.dictionaries(KEYS, junk, max_size=2) | st.lists(TOKENS, max_size=12).map("".join))
def test_any_study_file_can_be_checked(study):
    with study_file(b"y,a\n" + b"0,1\n1,2\n0,2\n1,1\n" * 5, study) as path:
        assert "ready to run" in check(path)
