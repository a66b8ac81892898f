import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import bayesphon as bp
from tests.helpers import EXAMPLES, FORMAT_1, FORMAT_2, RELEASED, released_name

AWKWARD = ["=1+1", "$x^$", "<script>alert(1)</script>", "Dep-[ə]/S_T"]


@pytest.fixture(scope="module")
def awkward_fit():
    table = bp.read_tableaux(EXAMPLES / "wug/lexicon.csv").to_frame()
    table.columns = [*table.columns[:3], *AWKWARD]
    return bp.fit(table.replace({"output": {"pa": "NA", "ta": "-ta", "pi": "007"}}), draws=300)


def assert_same(loaded, original):
    assert type(loaded) is type(original)
    assert (loaded.settings, loaded.facts, loaded.texts) == (original.settings, original.facts, original.texts)
    assert list(loaded.tables) == list(original.tables)
    for name, table in original.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_exact=True, check_dtype=False)
    assert loaded.posterior.equals(original.posterior)


def test_results_come_back_whole(awkward_fit, toy_fit, tmp_path):
    for number, result in enumerate((awkward_fit, toy_fit)):
        assert_same(bp.load(bp.save(result, tmp_path / str(number), report=False)), result)


def test_labels_stay_text_in_tables_pages_and_plots(awkward_fit, tmp_path):
    folder = bp.save(awkward_fit, tmp_path / "out")
    assert pd.read_csv(folder / "weights.csv")["constraint"][0] == "'=1+1"
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    forest = ElementTree.fromstring(base64.b64decode(re.search(r"base64,([^\"]+)", page)[1]))
    assert set(AWKWARD) <= set(forest.itertext())


def test_overwriting_replaces_our_files_and_only_ours(wug_fit, tmp_path):
    folder = bp.save(wug_fit, tmp_path / "out", report=False)
    (folder / "notes.txt").write_text("mine")
    mode = bp.fit(EXAMPLES / "wug/lexicon.csv", method="map")
    with pytest.raises(bp.InputError, match="--overwrite"):
        bp.save(mode, folder)
    bp.save(mode, folder, report=False, overwrite=True)
    assert {path.name for path in folder.iterdir()} == {
        "notes.txt",
        "summary.json",
        *(f"{name}.csv" for name in mode.tables),
    }


def test_a_users_file_with_one_of_our_names_is_kept(wug_fit, tmp_path):
    (tmp_path / "weights.csv").write_text("mine")
    with pytest.raises(bp.InputError, match="did not write it"):
        bp.save(wug_fit, tmp_path, report=False, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("method", "error"), [("write_bytes", KeyboardInterrupt), ("rename", PermissionError)])
@pytest.mark.parametrize("existing", [False, True])
def test_a_failed_save_leaves_things_as_they_were(wug_fit, tmp_path, monkeypatch, method, error, existing):
    if existing:
        bp.save(wug_fit, tmp_path / "out", report=False)
    before, original, failures = (
        {p: p.is_file() and p.read_bytes() for p in tmp_path.rglob("*")},
        getattr(Path, method),
        [error],
    )

    def failing(path, *args, **options):
        if (path.name == "predictions.csv" or path.is_dir()) and failures:
            raise failures.pop()
        return original(path, *args, **options)

    monkeypatch.setattr(Path, method, failing)
    with pytest.raises((KeyboardInterrupt, bp.InputError)):
        bp.save(wug_fit, tmp_path / "out", report=False, overwrite=True)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_folders_that_cannot_be_opened(wug_fit, tmp_path):
    with pytest.raises(bp.InputError, match="not a result folder"):
        bp.load(tmp_path)
    folder = bp.save(wug_fit, tmp_path / "out", report=False)
    (folder / "posterior.nc").write_text("damaged")
    with pytest.raises(bp.InputError, match=r"posterior\.nc: is missing or damaged"):
        bp.load(folder)
    (folder / "summary.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(bp.InputError, match="newer bayesphon"):
        bp.load(folder)


@pytest.mark.parametrize("folder", RELEASED, ids=released_name)
def test_every_kind_of_released_result_opens_whole(folder, tmp_path):
    result = bp.load(folder)
    assert result.findings() or result.kind == "result"
    again = bp.save(result, tmp_path / "again", report=folder.name in ("comparison", "selection", "prediction"))
    assert list(result.tables) == list(json.loads((folder / "summary.json").read_bytes())["tables"])
    for table in folder.glob("*.csv"):
        old, new = (pd.read_csv(one / table.name, dtype=str, keep_default_na=False) for one in (folder, again))
        pd.testing.assert_frame_equal(new.iloc[:, : old.shape[1]], old)  # a lifted table may gain a column
    reopened = bp.load(again)
    assert (type(reopened), repr(reopened), bp.methods(reopened)) == (type(result), repr(result), bp.methods(result))
    assert (again / "posterior.nc").exists() == (folder / "posterior.nc").exists()


def test_a_fit_by_participant_of_format_1_still_predicts():
    fit = bp.load(FORMAT_1 / "fit_by")
    rows = ["participant,input,output,A", "q,x,a,0", "q,x,b,1", "new,x,a,0", "new,x,b,1"]
    known, _, new, _ = fit.predict(rows).itertuples()
    assert known.predicted == pytest.approx(fit.tables["predictions"]["predicted"][2], abs=0.002)
    assert 0.5 <= new.low < known.predicted < new.high  # that release cut each person's weights off at 0


def test_grammars_of_format_1_still_predict_and_score():
    fit, grammar = (bp.load(FORMAT_1 / name) for name in ("fit", "phonotactics"))
    assert fit.draws("weight").mean(axis=0) == pytest.approx(fit.summary()["weight"].to_numpy())
    assert fit.predict(EXAMPLES / "wug/wugs.csv")["predicted"][0] == pytest.approx(0.63, abs=0.01)
    assert bp.score(grammar, ["t i l u"]).summary()["violations"][0] == "*[-back][+back,-low] (tier=Vowel)"


def test_format_2_has_a_fixture_of_every_kind_that_it_knew():
    kinds = {json.loads((folder / "summary.json").read_bytes())["kind"] for folder in FORMAT_2.iterdir()}
    assert len(kinds) == 16


def test_a_learning_experiment_of_format_2_is_described_as_it_was_run():
    text = bp.methods(FORMAT_2 / "comparison_trials")
    assert "log-uniform on 1 to 10,000 in each condition" in text
    assert "a Beta(1, 9) rate of guessing for each condition" in text
    assert "participants had a normal deviation on every weight" in text
    assert "HalfNormal(0.1) noise for each condition" in bp.methods(FORMAT_2 / "comparison_rates")


def test_methods_state_the_constants_of_the_day_that_a_result_was_made(wug_fit, tmp_path, monkeypatch):
    folders = [bp.save(wug_fit, tmp_path / "out", report=False), FORMAT_2 / "fit", FORMAT_1 / "fit"]
    before = list(map(bp.methods, folders))
    monkeypatch.setattr("bayesphon.results.computation.MIN_ESS", 999)
    monkeypatch.setattr("bayesphon.tableaux.summary.sentences.SPREAD_PRIOR", "a new prior")
    monkeypatch.setattr("bayesphon.tableaux.model.family.MaxEnt.description", "a new grammar")
    assert list(map(bp.methods, folders)) == before
    today = bp.methods(bp.Fit(wug_fit.settings, wug_fit.facts, wug_fit.tables, wug_fit.posterior))
    assert all(text in today for text in ("at least 999", "a new prior", "a new grammar"))
