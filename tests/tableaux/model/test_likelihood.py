import jax
import numpy as np
import pandas as pd
from hypothesis import given, settings, strategies as st

import bayesphon as bp
from bayesphon.tableaux.model.design import Design, Parameters
from bayesphon.tableaux.model.layout import Layout
from tests.helpers import frame


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_hidden_structure_in_shuffled_rows_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    rows = [
        (f"i{i}", f"o{j}", f"h{h}", *rng.integers(0, 2, 2))
        for i in range(5)
        for j in range(rng.integers(2, 4))
        for h in range(rng.integers(1, 3))
    ]
    table = pd.DataFrame(rows, columns=["input", "output", "hidden", "A", "B"]).sample(frac=1, random_state=seed)
    weights = rng.normal(size=2)
    mass = np.exp(-table[["A", "B"]] @ weights)
    share = mass.groupby([table["input"], table["output"]], sort=False).sum()
    expected = np.log(share / share.groupby(level=0).transform("sum"))

    layout = Layout(bp.read_tableaux(table))
    with jax.enable_x64(True):
        compiled = jax.jit(Design.log_probabilities)(layout.design, Parameters(weights))
        np.testing.assert_allclose(compiled[layout.position], expected, atol=1e-12)
    np.testing.assert_allclose(layout.log_probabilities(Parameters(weights[:, None]))[:, 0], expected, atol=1e-12)


def test_large_harmonies():
    table = bp.predict({"C0": 1.0}, frame([[[800], [801]]], [[0, 0]])).summary()
    np.testing.assert_allclose(table["predicted"], [0.731, 0.269], atol=1e-3)


def test_one_large_tableau_pads_no_other_and_twins_are_merged():
    small = frame(np.tile([[[0], [1]]], (50, 1, 1)), np.ones((50, 2)))
    large = frame(np.arange(1000).reshape(1, 1000, 1), np.ones((1, 1000))).assign(input="large")
    assert len(Layout(bp.read_tableaux(pd.concat([small, large]))).counts) == 1002
