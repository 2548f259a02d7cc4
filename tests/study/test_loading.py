import json
import runpy
from pathlib import Path

import pytest

from riskpipe.notices import UserError
from riskpipe.study import load_study
from riskpipe.study.json_schema import SCHEMA_FILE, schema

START = "data: cohort.csv\noutcome: {column: cancer, event: yes}\n"
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "study.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_study(tmp_path / "study.yaml")

    return read


def test_values_are_read_as_typed(read):
    study = read(START + "fdr: 5e-2\nmissing_codes: [010, no, None, -9]\nexclude: 2020\ntrees: {tune: no}")
    assert (study.outcome.event, study.fdr, study.trees.tune) == ("yes", 0.05, False)
    assert (study.missing_codes, study.exclude) == (("010", "no", "None", "-9"), ("2020",))


def test_paths_are_relative_to_the_file_and_are_not_recorded(read, tmp_path):
    study = read(START + "validate_on: more\\b.csv")
    assert (study.data[0].file, study.output) == (tmp_path / "cohort.csv", tmp_path / "results")
    assert study.validate_on[0].file == tmp_path / "more" / "b.csv"
    assert tmp_path.name not in json.dumps(study.resolved())


def test_blank_keys_keep_their_defaults(read):
    assert read(START + "exclude:\nlasso:\n  resamples:\nvariables:\n  age:\n") == read(
        START + "variables: {age: {}}"
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "---\n" + text.replace(": ", ":\N{NO-BREAK SPACE}"),
        lambda text: text.replace("Âge", "“Âge”"),
        lambda text: text.replace("\n  ", "\n\t"),
    ],
)
def test_a_study_saved_another_way_reads_the_same(read, save):
    text = START + "variables:\n  age: {label: Âge}\n"
    assert read(save(text)) == read(text)


def test_json_is_read_too(read):
    settings = {
        "data": "cohort.csv",
        "outcome": {"column": "cancer", "event": 1},
        "title": "é 😀",
        "id": None,
    }
    assert read(json.dumps(settings, indent="\t")).title == "é 😀"


def test_declarations_can_be_shared(read):
    study = read(START + "variables:\n  a: &survey {missing_codes: [9]}\n  b: {<<: *survey, label: B}")
    assert (study.declared("b").missing_codes, study.declared("b").label) == (("9",), "B")


def test_the_first_of_several_shared_declarations_wins(read):
    shared = "variables:\n  a: &a {unit: kg, label: A}\n  b: &b {unit: lb, missing_codes: [9]}\n"
    declared = read(START + shared + "  c: {label: C, <<: [*a, *b]}").declared("c")
    assert (declared.unit, declared.missing_codes, declared.label) == ("kg", ("9",), "C")


@pytest.mark.parametrize("tab", ['"\t"', "'\t'", '"\\t"'])
def test_a_tab_in_quotes_stays_a_tab(read, tab):
    data = f"data:\n\tfile:\tann's.txt\t# Bob's too\n\tdelimiter:\t{tab}\t# a\t'tab'\n"
    (source,) = read(data + "outcome: {column: y, event: 1}").data
    assert (source.file.name, source.delimiter) == ("ann's.txt", "tab")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("adjust: [age]", "line 3: `adjust` is not a setting. Did you mean `adjust_for`?"),
        ("lasso:\n  resample: 5", "line 4: `lasso.resample` is not a setting. Did you mean `resamples`?"),
        (
            "variables:\n  age:\n    lable: A",
            "line 5: `variables.age.lable` is not a setting. Did you mean `label`?",
        ),
        ("rules:\n- {column: a, above: 1}\n- {column: a, abov: 1}", "line 5: `rules.abov` is not a setting"),
        ("seed: 1\nseed: 2", "line 4: `seed` is also on line 3"),
        ("fdr: 0,05", "line 3: `fdr` should be a number, with a point"),
        ("profile: publish", "line 3: `profile` should be 'default' or 'published', not `publish`"),
        ("variables: {a: {bins: [30, 25]}}", "cut points must rise"),
        ("variables: {a: {range: [1]}}", "`variables.a.range` should have"),
        ("variables: {a: {type: nominal, per: 10}}", "need `type: numeric`"),
        ("exclude: [a, b\nseed: 1", "begins on line 3"),
        ("exclude: [*_after]", "in 'quotes'"),
        ('validate_on: "C:\\data\\x.csv"', "Write a path with /"),
        ("validate_on: {package: no_such_package, file: a.csv}", "no_such_package is not installed"),
        ("title: !!python/object/apply:print [1]", "`title` should be a single value"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, lines, message):
    with pytest.raises(UserError) as caught:
        read(START + lines)
    assert message in str(caught.value)


def test_all_mistakes_come_at_once_in_the_order_of_their_lines(read):
    with pytest.raises(UserError) as caught:
        read(START + "sed: 1\nfdr: 2\nfdr: 3\n")
    assert [problem[:18] for problem in caught.value.problems] == [f"study.yaml, line {n}" for n in (3, 4, 5)]


ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# filler\n" * 1_200_000, "limit of 10 MB"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested more than 20"),
        (ALIASES, "aliases are expanded"),
        ("a: &a [*a]", "aliases are expanded"),
    ],
    ids=["size", "nesting", "aliases", "cycle"],
)
def test_limits(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_the_generated_reference_is_current():
    reference = runpy.run_path(DOCS / "reference.py")
    mend = "run: python docs/reference.py"
    assert (DOCS / SCHEMA_FILE).read_text(encoding="utf-8") == schema(), mend
    assert (DOCS / reference["PAGE_FILE"]).read_text(encoding="utf-8") == reference["page"](), mend
