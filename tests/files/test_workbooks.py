import re
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest
import xlwt

import bayesphon as bp

ROWS = [["input", "output", "frequency", "A", "B"], ["x", "a", 3, 1, 0], ["x", "b", 3, 0, 1], ["x", "c", 1, 0, 2]]


@pytest.fixture
def book(tmp_path):
    def write(change, rows=ROWS, xml=lambda text: text):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        change(workbook.active)
        workbook.save(tmp_path / "draft.xlsx")
        with zipfile.ZipFile(tmp_path / "draft.xlsx") as draft, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as final:
            for name in draft.namelist():
                final.writestr(name, xml(draft.read(name).decode()))
        return tmp_path / "t.xlsx"

    return write


def check(path):
    read = bp.read_tableaux(path)
    assert read.to_frame().to_numpy().tolist() == ROWS[1:]
    return read


@pytest.mark.parametrize("address", ["XFD1048576", "A1048576", "XFD2"])
def test_a_far_stray_cell_costs_nothing_and_is_named(book, address):
    path = book(lambda sheet: sheet.__setitem__(address, "x"))
    check(path)  # so that the libraries are loaded
    tracemalloc.start()
    assert address in repr(check(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6


def test_hidden_and_empty_sheets_are_passed_over(book):
    def change(sheet):
        hidden = sheet.parent.create_sheet("old", 0)
        hidden.append(["input", "output", "frequency", "C"])
        hidden.sheet_state = "hidden"
        sheet.parent.create_sheet("blank", 0)

    assert "the first visible sheet, 'Sheet'" in repr(check(book(change)))


def test_merged_labels_are_repeated_and_merged_numbers_refused(book):
    check(book(lambda sheet: sheet.merge_cells("A2:A4")))
    for cells, place in (("C2:C3", "row 3, column 3"), ("D2:E2", "row 2, column 5")):
        with pytest.raises(bp.InputError, match=f"{place}.*merged"):
            bp.read_tableaux(book(lambda sheet, cells=cells: sheet.merge_cells(cells)))
    trials = book(
        lambda sheet: sheet.merge_cells("A2:A3"), [["subj", "input", "response"], [7, "x", "a"], [7, "x", "b"]]
    )
    assert set(bp.read_trials(trials, ROWS).rows["participant"]) == {"7"}


def test_a_header_of_two_merged_rows(book):
    def change(sheet):
        for cells in ("A1:A2", "B1:B2", "C1:C2", "D1:E1"):
            sheet.merge_cells(cells)

    check(book(change, [[*ROWS[0][:3], "Constraints"], [None, None, None, "A", "B"], *ROWS[1:]]))


def test_formulas_count_only_once_calculated(book):
    def formula(address, stored, kind="n"):
        cell = f'<c r="{address}" t="{kind}"><f>1</f><v>{stored}</v></c>'
        return book(lambda _: None, xml=lambda text: re.sub(f'<c r="{address}".*?</c>', cell, text))

    check(formula("C2", 3))
    check(formula("E2", "", "str"))
    for stored in ("", 0):
        with pytest.raises(bp.InputError, match=r"row 2, column 3.*never been calculated"):
            bp.read_tableaux(formula("C2", stored))
    with pytest.raises(bp.InputError, match=r"row 2, column 3.*Excel error"):
        bp.read_tableaux(formula("C2", "#REF!", "e"))


def test_the_old_xls_format(tmp_path):
    workbook = xlwt.Workbook()
    hidden = workbook.add_sheet("old")
    hidden.write(0, 0, "draft")
    hidden.visibility = 1
    sheet = workbook.add_sheet("new", cell_overwrite_ok=True)
    for (row, column), value in np.ndenumerate(np.array(ROWS, object)):
        sheet.write(row, column, value)
    sheet.write_merge(1, 3, 0, 0, "x")
    sheet.write(65535, 255, "stray")
    workbook.save(tmp_path / "t.xls")
    assert "IV65536" in repr(check(tmp_path / "t.xls"))

    sheet.row(1).set_cell_error(2, "#REF!")
    workbook.save(tmp_path / "t.xls")
    with pytest.raises(bp.InputError, match=r"row 2, column 3.*Excel error"):
        bp.read_tableaux(tmp_path / "t.xls")
