"""Imports run one way, and the replications use only the public API."""

import ast

from tests.helpers import ROOT

LAYERS = [
    "errors progress inputs interrupts model compiling",
    "limits distributions threads",
    "files inference effects carrying responses",
    "priors results integration",
    "tableaux phonotactics perception",
    "behavior induction english forms nonce",
    "learning",
    "analyses",
    "plot examples",
    "report",
    "saving",
    "paper",
    "cli",
    "__main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "bayesphon":
            yield from [node.module] if "." in node.module else (f"bayesphon.{name.name}" for name in node.names)


def test_each_layer_imports_only_from_those_below():
    for path in (ROOT / "bayesphon").rglob("*.py"):
        home = path.relative_to(ROOT / "bayesphon").parts[0].removesuffix(".py")
        for target in {module.split(".")[1] for module in imports(path)} - {home}:
            assert LEVEL[target] < LEVEL[home], f"{path.name} imports {target}"


def test_models_and_experiments_use_public_names():
    used = {
        module
        for folder in ("models", "experiments")
        for path in (ROOT / folder).rglob("*.py")
        for module in imports(path)
    }
    assert used <= {"bayesphon.report", "bayesphon.english", "bayesphon.cli"}
