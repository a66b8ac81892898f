"""Imports run one way, and the replications use only the public API."""

import ast
import importlib.util

import pytest

import bayesphon as bp
from tests.helpers import ROOT

# A module belongs to the longest name here that it starts with. It may import from earlier lines.
LAYERS = """
errors
limits runtime
files
kit
inference
inference.mode
inference.evidence
inference.mcmc
inference.posterior
results
tableaux.indexing
tableaux.slips phonotactics.chart
tableaux phonotactics.ipa
tableaux.read phonotactics.patterns
tableaux.model phonotactics.grammar
phonotactics.read
phonotactics.words phonotactics.automaton.machines
phonotactics.automaton
phonotactics perception
phonotactics.induction phonotactics.nonce english tableaux.forms tableaux.summary
tableaux.analyses phonotactics.analyses
ratings perception.gcm
learning
learning.analyses
framework migration
plot examples
report
saving
paper
cli
__main__
"""
LEVEL = {name: level for level, line in enumerate(LAYERS.split("\n")) for name in line.split()}
PACKAGE = ROOT / "bayesphon"
SUBMODULES = ("report", "english", "cli", "plot")  # that docs/api.md lists


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def imported(source, name):
    """The dotted names that a module reaches by any form of import, or as attributes of one."""
    tree = ast.parse(source)
    package = name.rpartition(".")[0]
    aliases = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            aliases |= {
                one.asname or "bayesphon": one.name if one.asname else "bayesphon"
                for one in node.names
                if one.name.startswith("bayesphon")
            }
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            named = node.args[0]
            yield (
                importlib.util.resolve_name(named.value, package)
                if isinstance(named, ast.Constant)
                else "bayesphon.cli"
            )
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition("(")[0].partition(".")
            if first in aliases and rest:
                yield f"{aliases[first]}.{rest}"


def ours(source, name):
    return {one.removeprefix("bayesphon.") for one in imported(source, name) if one.startswith("bayesphon.")}


def home(dotted):
    """The module that defines it, through any package that only passes it on."""
    parts = dotted.split(".")
    depth = 0
    while depth < len(parts) and (
        PACKAGE.joinpath(*parts[: depth + 1]).is_dir()
        or PACKAGE.joinpath(*parts[: depth + 1]).with_suffix(".py").is_file()
    ):
        depth += 1
    module = importlib.import_module(".".join(["bayesphon", *parts[:depth]]))
    if depth < len(parts) and hasattr(module, "__path__"):
        defined = getattr(getattr(module, parts[depth]), "__module__", "")
        if defined.startswith("bayesphon."):
            return defined.removeprefix("bayesphon.")
    return ".".join(parts[:depth])


def layer(module):
    return max((name for name in LEVEL if f"{module}.".startswith(f"{name}.")), key=len)


def upward(source, name):
    own = layer(name.removeprefix("bayesphon."))
    targets = {layer(home(one)) for one in ours(source, name)} - {own}
    return {target for target in targets if LEVEL[target] >= LEVEL[own]}


def test_each_layer_imports_only_from_those_below():
    paths = set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py", PACKAGE / "inference/__init__.py"}
    found = {module_name(path): upward(path.read_text(encoding="utf-8"), module_name(path)) for path in paths}
    assert {name: targets for name, targets in found.items() if targets} == {}


@pytest.mark.parametrize(
    "line",
    [
        "import bayesphon.saving",
        "import bayesphon.saving as keep",
        "from bayesphon import saving",
        "from bayesphon import load",
        "from ..saving import load",
        "from .. import saving",
        "import bayesphon as bp\nbp.load",
        "import bayesphon\nbayesphon.saving.load",
        "def late():\n    from bayesphon.saving import load",
        "importlib.import_module('bayesphon.saving')",
        "__import__('bayesphon.saving')",
    ],
)
def test_every_form_of_import_is_seen(line):
    assert upward(line, "bayesphon.kit.model") == {"saving"}


def test_models_and_experiments_use_public_names():
    for path in [*(ROOT / "models").rglob("*.py"), *(ROOT / "experiments").rglob("*.py")]:
        for dotted in ours(path.read_text(encoding="utf-8"), module_name(path)):
            first, *rest = dotted.split(".")
            assert first in (*bp.__all__, *SUBMODULES), f"{path.name} uses {dotted}"
            if first in SUBMODULES and rest:
                assert rest[0] in importlib.import_module(f"bayesphon.{first}").__all__, f"{path.name} uses {dotted}"
