"""Every public name is documented, says what it returns, and has an example that runs if it is a main one."""

import ast
import doctest
import inspect
import re
import textwrap

import pytest

import bayesphon as bp
from bayesphon import english, report
from bayesphon.examples import COMMANDS, write_example
from tests.helpers import ROOT

PUBLIC = {name: getattr(bp, name) for name in bp.__all__}
PUBLIC |= {f"plot.{name}": getattr(bp.plot, name) for name in bp.plot.__all__}
PUBLIC |= {f"report.{name}": getattr(report, name) for name in report.__all__}
PUBLIC |= {f"english.{name}": getattr(english, name) for name in ("chart", "lexicon", "transcribe")}
FUNCTIONS = {name: one for name, one in PUBLIC.items() if inspect.isfunction(inspect.unwrap(one))}
MAIN = (
    "read_tableaux read_trials read_priors normal make_tableaux fit predict simulate compare compare_constraints "
    "cross_validate fit_gcm make_chart weigh learn score make_stimuli find_mode sample save load export"
)
EXAMPLES = sorted({*MAIN.split(), *(name for name, one in FUNCTIONS.items() if ">>>" in (one.__doc__ or ""))})


def written_docstring(thing):
    """From the source, since a dataclass or a NamedTuple without a docstring is given one."""
    source = textwrap.dedent(inspect.getsource(thing))
    definition = ast.parse(source)
    return ast.get_docstring(definition if inspect.ismodule(thing) else definition.body[0]) or ""


def test_every_public_name_has_a_docstring_of_its_own():
    assert [name for name, one in PUBLIC.items() if not written_docstring(one)] == []


def test_every_public_function_says_what_it_returns():
    heading = re.compile(r"^(Returns|Yields):\n +\S", re.M)
    assert [name for name, one in FUNCTIONS.items() if not heading.search(written_docstring(one))] == []


def test_the_reference_has_every_public_name_whole():
    named = {
        page: set(re.findall(r"`(\w+)[`(]", (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")))
        for page in ("api", "paper")
    }
    pages = {name: "paper" if name.startswith("plot.") else "api" for name in PUBLIC}
    assert [name for name, page in pages.items() if name.rpartition(".")[2] not in named[page]] == []


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name in COMMANDS.keys() - {"english"}:
        write_example(name, folder / name)
    return folder


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, examples, monkeypatch):
    monkeypatch.chdir(examples)
    example = doctest.DocTestParser().get_doctest(FUNCTIONS[name].__doc__, {"bp": bp}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    outcome = runner.run(example)
    assert any(step.want for step in example.examples), "no example shows a result"
    assert not outcome.failed
