import os
from pathlib import Path

import jax
import pytest
from hypothesis import HealthCheck, settings

import bayesphon as bp
from tests.helpers import EXAMPLES

os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def quick_compilation(request):
    """Small models spend their time compiling. Optimising pays on real data, and in tests marked `optimised`."""
    runs_long = "shared" in request.fixturenames or request.node.get_closest_marker("optimised")
    jax.config.update("jax_disable_most_optimizations", not runs_long)


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which may not be copied into the project. CI must have them."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the reference data are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def wug_fit():
    return bp.fit(EXAMPLES / "wug/lexicon.csv", bp.read_priors(EXAMPLES / "wug/priors.csv"))


@pytest.fixture(scope="session")
def toy_grammar():
    folder = EXAMPLES / "phonotactics"
    return bp.read_grammar(folder / "grammar.txt", bp.read_features(folder / "features.txt", folder / "tiers.txt"))


@pytest.fixture(scope="session")
def toy_fit(toy_grammar):
    return bp.weigh(toy_grammar, EXAMPLES / "phonotactics/lexicon.txt", test=toy_grammar.names[:2])
