import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bayesphon as bp
from bayesphon import limits
from bayesphon.files import escape, read_grid, to_csv, unescape

ROWS = [
    ["Input", "Output", "Frequency", "*Coda", "Dep-[ə]"],
    ["nan", "tʰé", "1.5", "1", ""],
    ["", "NA", "2", "", "0.25"],
    ['"pata', '"pa.ta', "3", "0", "1"],
    ["", "-ta", "0", "2", "0"],
]


def joined(mark, rows=ROWS, end="\n"):
    return "".join(mark.join(row) + end for row in rows)


def quoted(rows):
    return [['"' + cell.replace('"', '""') + '"' for cell in row] for row in rows]


VARIANTS = {
    "tabs": joined("\t").encode(),
    "commas": joined(",").encode(),
    "bom and crlf": joined(",", end="\r\n").encode("utf-8-sig"),
    "bare cr": joined("\t", end="\r").encode(),
    "excel unicode text": joined("\t", end="\r\n").encode("utf-16"),
    "decimal commas": joined(";").replace("1.5", "1,5").replace("0.25", "0,25").encode(),
    "sep hint": ("sep=;\n" + joined(";")).encode(),
    "title and blank rows": ("My study, 2026\n\n" + joined(",", end="\n,,,,\n")).encode(),
    "trailing tabs": joined("\t", end="\t\t\n").encode(),
    "ragged": joined(",").replace(",\n", "\n").encode(),
    "padded": joined(" \t ").encode(),
    "upper case": joined(",").replace("Input,Output,Frequency", "INPUT,OUTPUT,FREQUENCY").encode(),
    "decomposed": unicodedata.normalize("NFD", joined(",")).encode(),
    "write.csv": joined(",", quoted([[str(i or ""), *row] for i, row in enumerate(ROWS)])).encode(),
    "write.table": joined("\t", quoted([ROWS[0]] + [[str(i), *row] for i, row in enumerate(ROWS[1:], 1)])).encode(),
    "otsoft": joined("\t", [["", "", "", *ROWS[0][3:]], ["", "", "", "C", "D"], *ROWS[1:]]).encode(),
    "a column of notes": joined(",").replace("[ə]\n", "[ə],Notes\n").replace("0.25\n", "0.25,ask again\n").encode(),
    "escaped": joined(",").replace("-ta", "'-ta").encode(),
}


def check(tableaux):
    assert tableaux.constraints == ("*Coda", "Dep-[ə]")
    assert tableaux.rows["input"].tolist() == ["nan", "nan", '"pata', '"pata']
    assert tableaux.rows["output"].tolist() == ["tʰé", "NA", '"pa.ta', "-ta"]
    assert tableaux.frequency.tolist() == [1.5, 2, 3, 0]
    assert tableaux.violations.tolist() == [[1, 0], [0, 0.25], [0, 1], [2, 0]]


@pytest.mark.parametrize("name", VARIANTS)
def test_every_way_of_saving_gives_the_same_tableaux(name, tmp_path):
    (tmp_path / "t.txt").write_bytes(VARIANTS[name])
    check(bp.read_tableaux(tmp_path / "t.txt"))


def test_workbooks_and_frames(tmp_path):
    table = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"Frequency": float})
    table.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    check(bp.read_tableaux(tmp_path / "t.xlsx"))
    check(bp.read_tableaux(table))


def test_windows_code_page(tmp_path):
    (tmp_path / "t.csv").write_bytes("input,output,frequency,C\nSzólingy,ézsú,1,1\n,ökö,1,0\n".encode("cp1252"))
    assert bp.read_tableaux(tmp_path / "t.csv").rows["output"].tolist() == ["ézsú", "ökö"]


@pytest.mark.parametrize(
    ("lines", "value"),
    [
        (["a,b", 'x,"1,200"'], 1200),
        (["a;b", "x;1,200"], 1.2),
        (["a\tb", "x\t1,200", "y\t0,5"], 1.2),
        (["a\tb", "x\t1,200", "y\t0.5"], 1200),
        (["a\tb", "x\t−2"], -2),
        (["a\tb", "x\t25%"], 0.25),
    ],
)
def test_numbers_follow_the_files_own_convention(lines, value):
    assert read_grid(lines).table(["b"], {"b": []}).number("b")[0] == value


@pytest.mark.parametrize("lines", [["a\tb", "x\t1,200"], ["a;b", "x;1.200"], ["a\tb", "x\t1.200"]])
def test_a_number_that_could_be_thousands_is_refused(lines):
    with pytest.raises(bp.InputError, match=r"line 2, column 2.*decimal or thousands"):
        read_grid(lines).table(["b"], {"b": []}).number("b", counts=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("t.csv", b"", "empty"), ("t.csv", bytes(range(256)), "not text"), ("t.xlsx", b"PK?", "not a readable workbook")],
)
def test_unreadable_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(bp.InputError, match=message):
        read_grid(tmp_path / name)


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(bp.InputError, match="no such file"):
        read_grid(tmp_path / "none.csv")
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(bp.InputError, match="past the limit"):
        read_grid(tmp_path / "big.csv")
    with pytest.raises(bp.InputError, match="cells is past the limit"):
        read_grid(["," * 10_000 + "a"] + ["b,c"] * 10_000)


@given(st.text("'=+-@a\",", min_size=1, max_size=5))
def test_labels_stay_text_and_come_back(label):
    assert unescape(escape(label)) == label
    table = pd.read_csv(io.StringIO(to_csv(pd.DataFrame({label: [label], "n": [-1.0]}))))
    assert table.columns[0][0] not in "=+-@"
    assert table.iloc[0, 0][0] not in "=+-@"
    assert np.isclose(table["n"][0], -1)


def test_the_na_of_rs_integers_is_a_blank():
    marks = np.array([1, -(2**31)], np.int32)
    table = pd.DataFrame({"input": "x", "output": ["a", "b"], "frequency": [3, 1], "*A": marks})
    assert bp.read_tableaux(table).violations.tolist() == [[1], [0]]
