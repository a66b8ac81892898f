"""Each tutorial's shell and Python blocks run as written, in an empty folder."""

import re
import shlex

import pytest

from bayesphon.cli import application
from tests.helpers import ROOT

# What each tutorial's prose says about its results.
CLAIMS = {
    "wug-test": lambda v: set(v["result"].summary()["verdict"]) == {"unclear"},
    "learning-experiment": lambda v: abs(v["result"].summary()["log_bayes_factor"][1] + 10) < 0.5,
    "phonotactics-and-ratings": lambda v: (
        "Vowel" in set(v["learned"].summary()["tier"]) and v["ratings"].summary().eval("low < 0.3 < high")[0]
    ),
    "your-own-prior": lambda v: abs(v["posterior"].draws("rate").mean() - 15 / 22) < 0.01,
}


@pytest.mark.optimised
@pytest.mark.parametrize("path", sorted((ROOT / "docs/tutorials").glob("*.md")), ids=lambda path: path.stem)
def test_tutorial(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", path.read_text(encoding="utf-8"), re.S):
        if language == "python":
            exec(code, variables)
        else:
            for line in code.splitlines():
                assert not application()(shlex.split(line)[1:], standalone_mode=False)
    assert CLAIMS[path.stem](variables)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
