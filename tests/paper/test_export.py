import re
import shutil
import subprocess
from dataclasses import replace

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt

import bayesphon as bp
from bayesphon.paper import layout
from bayesphon.report import Picture
from bayesphon.results.display import formatted
from bayesphon.results.prose import label
from tests.helpers import FORMAT_1, RELEASED, released_name

CONSTRAINTS = ["*V_V&x", "=Max%", "[ʃ]--$x^$", "no_{a}\\b~#'"]
CANDIDATES = ["tʃʰɑ̃ŋ", "*ɡəʔ", "[pa]", "#N/A", "-1", "<b>"]


@pytest.fixture(scope="module")
def awkward():
    violations = np.vstack([np.eye(4), [[2, 0, 0, 1], [0, 1, 1, 0]]])
    table = pd.DataFrame({"input": ["=ʒa"] * 4 + ["(θɪ)"] * 2, "output": CANDIDATES, "frequency": [9, 5, 4, 2, 1, 3]})
    table[CONSTRAINTS] = violations
    prior = {"=Max%": bp.normal(1, 2)}
    return bp.fit(table, prior, method="map")


@pytest.fixture(scope="module")
def exported(awkward, tmp_path_factory):
    return bp.export(awkward, tmp_path_factory.mktemp("export"))


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are drawn, but not turned into files, which takes a second each."""
    monkeypatch.setattr(Picture, "content", lambda picture, format: format.encode())


def text_of(pdf):
    return subprocess.run(["pdftotext", "-raw", pdf, "-"], capture_output=True, check=True).stdout.decode()


def needs(program):
    return pytest.mark.skipif(not (shutil.which(program) and shutil.which("pdftotext")), reason=f"needs {program}")


def test_a_tableau_has_weights_above_and_figures_that_follow_from_them(exported):
    rows = list(openpyxl.load_workbook(exported / "tables.xlsx")["tableaux"].values)
    assert rows[1] == ("input", "candidate", *CONSTRAINTS, "harmony", "frequency", "observed", "predicted")
    weights = np.array(rows[0][2:6])
    body = pd.DataFrame(rows[2:6], columns=rows[1])
    harmony = -body[CONSTRAINTS].astype(float).fillna(0).to_numpy() @ weights
    assert body["harmony"].tolist() == pytest.approx(harmony)
    assert body["predicted"].tolist() == pytest.approx(np.exp(harmony) / np.exp(harmony).sum())
    assert body["observed"].tolist() == [0.45, 0.25, 0.2, 0.1]


def test_labels_stay_text_in_excel_word_and_markdown(exported):
    book = openpyxl.load_workbook(exported / "tables.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {*CONSTRAINTS, *CANDIDATES} <= {cell.value for cell in cells if cell.data_type == "s"}
    assert {cell.data_type for cell in cells} == {"s", "n"}
    tables = docx.Document(exported / "tables.docx").tables
    assert {*CONSTRAINTS, *CANDIDATES} <= {cell.text for table in tables for row in table.rows for cell in row.cells}
    methods = MarkdownIt().render((exported / "methods.md").read_text(encoding="utf-8"))
    assert "<code>=Max%</code> had a normal prior with mean 1 and standard deviation 2" in methods


@needs("xelatex")
def test_the_latex_compiles_and_prints_every_label(exported, tmp_path):
    command = ["xelatex", "-halt-on-error", "-interaction=nonstopmode", exported / "tables.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.decode()
    assert "Missing character" not in log
    assert "Overfull" not in log
    text = text_of(tmp_path / "tables.pdf")
    assert [one for one in [*CONSTRAINTS, *CANDIDATES[1:], "tʃʰɑ"] if one not in text] == []
    assert "*ɡəʔ" in text_of(exported / "figures/observed-predicted.pdf")


@needs("soffice")
def test_libreoffice_opens_the_word_file(exported, tmp_path):
    profile = f"-env:UserInstallation={tmp_path.as_uri()}/profile"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", exported / "tables.docx"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    text = text_of(tmp_path / "tables.pdf").replace("\n", "")
    assert [one for one in [*CONSTRAINTS, "*ɡəʔ"] if one not in text] == []


@given(st.text(st.sampled_from("`*_<>&\\[]()a$#|ʃ"), min_size=1))
def test_markdown_reads_nothing_in_a_label(text):
    (span,) = MarkdownIt().parseInline(label(text))[0].children
    assert (span.type, span.content) == ("code_inline", text)


@given(st.integers(1, 60), st.integers(1, 50))
def test_a_wide_tableau_is_cut_into_parts_that_fit_and_lose_nothing(count, letters):
    names = [f"{place}".rjust(letters, "c") for place in range(count)]
    values = pd.DataFrame([["in", "out", *np.ones(count)]], columns=["input", "candidate", *names])
    places = range(2, 2 + count)
    parts = layout.blocks(layout.PaperTable("t", "", values, places, dict.fromkeys(places, 1.0), {0}, keys=2))
    assert [column.heading for part in parts for column in part.columns[2:]] == names
    assert all(sum(column.width + layout.PADDING for column in part.columns) <= layout.LINE for part in parts)


def test_figures_are_rounded_without_misleading():
    slopes = pd.DataFrame({"slope": [0.00042, 2.0], "low": [0.00011, -0.001], "high": [0.00078, 3.5]})
    (block,) = layout.blocks(layout.PaperTable("slopes", "", slopes))
    assert [column.cells for column in block.columns] == [["0.0004", "2.00"], ["[0.0001, 0.0008]", "[0.00, 3.50]"]]
    table = pd.DataFrame({"parameter": ["tau[a_b]", "item_sd"], "p": [1e-9, 1.0], "probability": [1.0, 0.0]})
    assert formatted(table)["p"].tolist() == ["0.000", "1.000"]  # it may be a user's constraint
    ours = table.assign(statistic=0.0, log_evidence=0.0)
    assert formatted(ours)[table.columns].to_numpy().tolist() == [
        ["tau (a_b)", "< 0.001", "> 0.999"],
        ["item sd", "1.000", "< 0.001"],
    ]


def test_tempered_and_hidden_tableaux():
    rows = ["input,output,hidden,frequency,A,B", "x,a,a1,3,1,0", "x,a,a2,3,0,2", "x,b,b1,1,0,1"]
    tableau = bp.predict({"A": 2, "B": 4}, rows, temperature=2).paper_tables()[-1]
    assert list(tableau.weights.values()) == [1, 2]
    assert tableau.values["harmony"].tolist() == [-1, -4, -2]
    shares = np.exp([-1, -4, -2]) / np.exp([-1, -4, -2]).sum()
    assert tableau.values["predicted"].tolist() == pytest.approx([shares[:2].sum(), np.nan, shares[2]], nan_ok=True)


def test_the_methods_are_the_results_own(wug_fit, tmp_path):
    text = bp.methods(wug_fit)
    checks = wug_fit.facts["diagnostics"]
    for part in ("mean 3 and standard deviation 3", "5 inputs", f"4 chains of {checks['draws']:,}", "Tierney, L."):
        assert part in text
    assert f"effective sample size {int(checks['min_ess']):,}" in text
    assert "No-U-Turn" not in text
    older = replace(wug_fit, versions=bp.load(FORMAT_1 / "fit").versions | {"jax": "0.0.7"})
    assert "JAX 0.0.7" in bp.methods(bp.save(older, tmp_path, report=False))


@pytest.mark.parametrize("folder", RELEASED, ids=released_name)
def test_every_kind_of_released_result_exports(folder, tmp_path, unrendered):
    bp.export(folder, tmp_path)
    assert docx.Document(tmp_path / "tables.docx").tables
    paragraph, references = (tmp_path / "methods.md").read_text(encoding="utf-8").split("## References")
    assert f"bayesphon 0.{folder.parent.name[-1]}.0" in paragraph
    assert sorted(set(re.findall(r" (\d{4})\)", paragraph))) == sorted(set(re.findall(r"\((\d{4})\)", references)))
    assert list(tmp_path.glob("figures/*.pdf")) or folder.name in (
        "result",
        "chart",
        "syllables",
        "tableaux",
        "stimuli",
    )


def test_exporting_again_replaces_our_files_and_only_ours(awkward, wug_fit, tmp_path, unrendered):
    bp.export(wug_fit, tmp_path)
    (tmp_path / "figures/mine.pdf").write_text("mine")
    with pytest.raises(bp.InputError, match="--overwrite"):
        bp.export(awkward, tmp_path)
    bp.export(awkward, tmp_path, overwrite=True)
    assert {path.stem for path in tmp_path.glob("figures/*.pdf")} == {"mine", "weights", "observed-predicted"}
    (tmp_path / "figures/traces.png").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(bp.InputError, match=r"traces\.png: is in the way"):
        bp.export(wug_fit, tmp_path, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_result_is_a_table_in_a_notebook(awkward):
    html = bp.predict(awkward, ["input,output," + ",".join(CONSTRAINTS), "x,<b>,1,0,0,0", "x,y,0,1,0,0"])._repr_html_()
    assert "<td>&lt;b&gt;</td>" in html
    assert "<b>" not in html


def test_a_grammar_with_no_constraints_exports(tmp_path):
    bp.export(bp.learn(["pa", "ta", "pi"]), tmp_path)
    assert "of 0 constraints from 3 words" in (tmp_path / "methods.md").read_text(encoding="utf-8")


def test_letters_that_no_font_has_are_reported(tmp_path):
    fit = bp.fit(["input,output,frequency,𓀀", "x,a,3,0", "x,b,1,1"], method="map")
    with pytest.warns(UserWarning, match="no installed font"):
        bp.export(fit, tmp_path)


def test_a_programs_own_result_exports_its_tables_as_they_are(tmp_path):
    tables = bp.load(FORMAT_1 / "comparison").tables
    bp.export(bp.Result({}, {}, tables), tmp_path)
    assert openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames == list(tables)
