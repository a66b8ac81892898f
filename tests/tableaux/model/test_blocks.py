import jax
import numpy as np
import pytest

import bayesphon as bp
from bayesphon.inference.probe import lay_out
from bayesphon.inference.space import energy_and_gradient
from bayesphon.tableaux.model import blocks
from bayesphon.tableaux.variation import Variation
from tests.helpers import frame


@pytest.mark.parametrize(("ragged", "dirichlet"), [(False, True), (True, True), (True, False)])
def test_blocks_give_the_density_and_gradient_of_the_whole(monkeypatch, ragged, dirichlet):
    rng = np.random.default_rng(0)
    table = frame(rng.integers(0, 4, (31, 5, 3)), rng.poisson(1.5, (31, 5)))
    if ragged:
        table = table[(rng.uniform(size=len(table)) < 0.6) | (table["output"] < "out2")]
    model = bp.GrammarModel(table, variation=Variation(items="input", dirichlet=True) if dirichlet else Variation())
    whole = model.to_numpyro()
    monkeypatch.setattr(blocks, "_MANY_ROWS", 20)
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 23)
    blocked = model.to_numpyro()
    assert isinstance(blocked.fn.args[-1], blocks.Blocks)
    x = rng.uniform(0.2, 1, 3 + dirichlet)
    with jax.enable_x64(True):
        one, other = (np.append(*energy_and_gradient(lay_out(m, for_sampling=True), x)) for m in (whole, blocked))
    np.testing.assert_allclose(one, other, rtol=1e-10)
