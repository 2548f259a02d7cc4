import numpy as np
import pandas as pd
import pyreadstat
import pytest
from reports import prose
from studies import noise, study, with_outcome

import riskpipe
from riskpipe.data.cleaning.cleaner import Cleaner
from riskpipe.data.log import Log
from riskpipe.data.readers.joining import read_joined
from riskpipe.dataset import FlowStep
from riskpipe.notices import UserError
from riskpipe.study.declarations import Declaration
from riskpipe.study.source import Source

PEOPLE = "id,age\n1,50\n2,60\n3,70\n"


@pytest.fixture
def join(tmp_path):
    """Texts are saved as a.csv, b.csv and so on."""

    def join(*files, id_column="id"):
        paths = [
            tmp_path / f"{n}.csv" if isinstance(f, str) else f for n, f in zip("abc", files, strict=False)
        ]
        for path, content in zip(paths, files, strict=True):
            if isinstance(content, str):
                path.write_text(content)
        return read_joined([Source.model_validate(path) for path in paths], id_column)

    return join


def numbers(table, name):
    column = Cleaner(table.of(name), Log()).clean(name, Declaration(type="numeric"))
    return [None if code < 0 else column.distinct[code] for code in column.codes]


def test_one_file_is_itself(join):
    joined = join(PEOPLE, id_column=None)
    assert (joined.flow, joined.notices, joined.table.at(1, "age")) == (
        (FlowStep("In the file", 0, 3),),
        (),
        "a.csv, line 3",
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_join_is_the_left_join_of_pandas(join, tmp_path, seed):
    rng = np.random.default_rng(seed)
    first, second, third = (
        pd.DataFrame({"id": rng.permutation(60)[:40], name: rng.normal(size=40).round(2)}) for name in "xyz"
    )
    pyreadstat.write_xport(second, tmp_path / "b.xpt")
    joined = join(
        first.to_csv(index=False), tmp_path / "b.xpt", third.astype(float).to_csv(sep=";", decimal=",")
    )
    expected = first.merge(second, how="left").merge(third, how="left")
    for name in "xyz":
        np.testing.assert_array_equal(np.array(numbers(joined.table, name), float), expected[name])
    everyone = len({*first.id, *second.id, *third.id})
    assert joined.flow[:2] == (
        FlowStep("In the files", 0, everyone),
        FlowStep("Not in a.csv", everyone - 40, 40),
    )
    assert joined.flow[2].unmatched == expected.y.isna().sum()
    kept = [notice.people for notice in joined.notices if notice.action == "people kept"]
    assert kept == [expected.y.isna().sum(), expected.z.isna().sum()]


def test_ids_match_however_a_program_spells_them_and_gaps_match_nothing(join):
    joined = join("id,a\n100000,1\n2,1\n,1\n2,2\n", "id,b\n 2.0 ,5\n1e+05,6\n,7\n2,5\n")
    assert numbers(joined.table, "b") == [6, 5, None, 5]
    assert joined.flow[1].excluded == 1


def test_a_cell_is_found_in_its_own_file(join):
    table = join(PEOPLE, "Labs\n\nid,k,na\n3,4,140\n1,5,135\n").table
    assert [table.at(0, "k"), table.at(2, "k"), table.at(1, "k"), table.at(2, "age"), table.at(2)] == [
        "b.csv, line 5",
        "b.csv, line 4",
        "a.csv, line 3",
        "a.csv, line 4",
        "a.csv, line 4",
    ]


def test_each_file_keeps_its_decimal_mark_and_labels(join, tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"id": [2], "k": [4]}), tmp_path / "c.sav", column_labels={"k": "K+"})
    table = join(
        "id,a,x\n1,1.250,0.5\n2,2.500,1\n", "id;b;y\n1;1.250;0,5\n2;2.500;1\n", tmp_path / "c.sav"
    ).table
    assert (numbers(table, "a"), numbers(table, "b")) == ([1.25, 2.5], [1250, 2500])
    assert table.metadata["k"].label == "K+"


def test_a_column_in_several_files_is_kept_once_with_everyone(join):
    table = join(PEOPLE, "id;age;k\n1;50,0;4,5\n2;60;1,125\n", "id,k\n3,3.25\n1,4.50\n").table
    assert (table.header, numbers(table, "k")) == (("id", "age", "k"), [4.5, 1.125, 3.25])
    assert [table.at(row, "k") for row in range(3)] == ["b.csv, line 2", "b.csv, line 3", "c.csv, line 2"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            (PEOPLE, "id,k\n1,4\n002,5\n"),
            "b.csv, line 3: `id` differs from that in a.csv, line 3 only in case",
        ),
        (("id,a\np1,1\np2,1\n", "id,k\nP2,4\n"), "only in case or leading zeros"),
        ((PEOPLE, "id,k\n1,4\n2,4\n1,5\n"), "b.csv, line 4 has the same `id` as line 2 but another `k`"),
        ((PEOPLE, "id,age\n3,70\n1,51\n"), "b.csv, line 3: `age` differs from that in a.csv, line 2"),
        ((PEOPLE, "id,age\n3,\n1,50\n"), "b.csv, line 2: `age` differs"),
        ((PEOPLE, "ID,k\n1,4\n"), "b.csv has no column `id` to join on. Did you mean `ID`?"),
        ((PEOPLE, "id,k\n7,4\n"), "No `id` in b.csv is that of anyone in a.csv"),
    ],
)
def test_a_doubtful_join_stops(join, files, message):
    with pytest.raises(UserError) as caught:
        join(*files)
    assert message in str(caught.value)


def test_several_files_need_an_id(join):
    with pytest.raises(UserError, match="`id: NAME`"):
        join(PEOPLE, PEOPLE, id_column=None)


def test_a_study_of_two_files_equals_that_of_their_join(tmp_path):
    frame = with_outcome(noise(0, 300, 4), -1.5).assign(person=range(1000, 1300))
    frame[["person", "y", "x01", "x02"]][:290].to_csv(tmp_path / "people.csv", index=False)
    frame[["person", "x00", "x03"]][20:].to_csv(tmp_path / "labs.csv", index=False, sep=";", decimal=",")
    frame.loc[:19, ["x00", "x03"]] = None
    files, settings = [tmp_path / "people.csv", tmp_path / "labs.csv"], {"id": "person", "exposures": ["x00"]}
    joined = riskpipe.run(study(files, **settings), 1, True, tmp_path / "joined")
    whole = riskpipe.run(study(frame[:290], **settings), 1, False, tmp_path / "whole")
    assert joined["odds_ratios"].equals(whole["odds_ratios"])
    assert joined["flow"][["excluded", "remaining", "unmatched"]].to_numpy().tolist() == [
        [0, 300, 0],
        [10, 290, 0],
        [0, 290, 20],
    ]
    assert "people.csv, labs.csv" in prose(tmp_path / "joined", "provenance")
