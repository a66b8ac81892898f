"""The shell and Python blocks of each tutorial and of the README run as written, in an empty folder."""

import re
import shlex
from pathlib import Path

import docx
import numpy as np
import pytest

from bayesphon.cli import application
from tests.helpers import ROOT


def trials_to_table(variables):
    result = variables["result"]
    verdicts = dict(result.summary()[["constraint", "verdict"]].to_numpy())
    assert verdicts["*VTV"] == verdicts["*ɡ"] == "needed" != verdicts["*b"]
    assert any(sentence.startswith("The model fits") for sentence in result.findings())
    tableaux = docx.Document("study/paper/tables.docx").tables[-1]
    return len(tableaux.rows) == 2 + 48


def words_to_stimuli(variables):
    penalties = variables["scores"].pivot(index="pair", columns="role", values="penalty")
    weight = variables["grammar"].summary().set_index("constraint")["weight"]["*[+nasal][-voice]"]
    return len(penalties) == 8 and np.allclose(penalties["violator"] - penalties["control"], weight, atol=1e-4)


# What each page's prose says about its results.
CLAIMS = {
    "README": lambda v: Path("weights.pdf").exists() and Path("study/paper/methods.md").exists(),
    "trials-to-table": trials_to_table,
    "words-to-stimuli": words_to_stimuli,
    "wug-test": lambda v: set(v["result"].summary()["verdict"]) == {"unclear"},
    "learning-experiment": lambda v: abs(v["result"].summary()["log_bayes_factor"][1] + 8.03) < 0.3,
    "phonotactics-and-ratings": lambda v: v["ratings"].summary().eval("low < 0.3 < high")[0],
    "your-own-prior": lambda v: v["result"].tables["parameters"]["parameter"].tolist() == ["markedness"],
    "your-own-model": lambda v: abs(v["result"].summary()["log_bayes_factor"][1] + 1.6) < 0.1,
}


@pytest.mark.optimised
@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md"))], ids=lambda path: path.stem
)
def test_tutorial(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", path.read_text(encoding="utf-8"), re.S):
        if language == "python":
            exec(code, variables)
            continue
        for line in code.replace("\\\n", "").splitlines():
            if line.startswith("bayesphon "):
                assert not application()(shlex.split(line)[1:], standalone_mode=False)
    assert CLAIMS[path.stem](variables)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {file}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
