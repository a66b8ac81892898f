import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesphon as bp
from bayesphon.examples import write_example
from experiments.wilson2006 import analysis, report
from models import wilson2006 as wilson
from tests.helpers import EXAMPLES

TRAINING, RESPONSES = (
    made.tableaux.select(wilson.WILSONS_CONSTRAINTS) for made in (wilson.training(), wilson.responses())
)
PRIORS = {"biased": wilson.biased(wilson.table3()), "unbiased": wilson.unbiased()}


def test_the_rule_gives_table_4():
    inverse = [1 / PRIORS["biased"][name].sigma for name in wilson.MARKEDNESS]
    np.testing.assert_allclose(
        inverse, [9.23, 12.68, 88.72, 12.68, 88.72, 88.72, 21.13, 40.6, 126.93, 40.6, 126.93, 126.93]
    )


def test_the_model_and_the_example_give_the_tableaux_that_were_counted_without_definitions(tmp_path):
    write_example("wilson2006", tmp_path)
    for name, tableaux in (("training", TRAINING), ("responses", RESPONSES)):
        expected = bp.read_tableaux(Path(__file__).parent / f"wilson2006/{name}.csv").to_frame()
        pd.testing.assert_frame_equal(bp.read_tableaux(tmp_path / f"{name}.csv").to_frame(), expected)
        by_candidate = [frame.set_index(["condition", "input", "output"]) for frame in (tableaux.to_frame(), expected)]
        pd.testing.assert_frame_equal(*by_candidate, check_like=True)
    for name, prior in PRIORS.items():
        pd.testing.assert_frame_equal(
            bp.read_priors(EXAMPLES / f"wilson2006/{name}.csv").to_frame(), bp.Priors(prior).to_frame()
        )


def test_the_replication_matches_the_reference(shared):
    expected = json.loads((shared / "wilson/expected.json").read_text())
    comparison = bp.compare(
        TRAINING,
        PRIORS,
        responses=RESPONSES,
        exposure=analysis.EXPOSURE,
        apart="condition",
        sensitivity=False,
        draws=500,
    )
    results = analysis.results(comparison)
    assert len(results) == 8
    for row in results.itertuples():
        reference = expected[row.condition][row.hypothesis]
        assert [row.r_all, row.r_critical] == pytest.approx([reference["r_all"], reference["r_critical"]], abs=0.02)
        assert row.log_evidence == pytest.approx(reference["log_evidence"], abs=0.15)
        curve = bp.learning_curve(TRAINING, PRIORS[row.hypothesis], RESPONSES.subset(condition=row.condition), [100])
        ours = curve.dropna(subset="observed").set_index("input")["predicted"].to_dict()
        assert ours == pytest.approx(reference["p_palatalize_at_D100"], abs=1e-3)
    sharing = analysis.sharing(comparison, seed=0)
    assert sharing["log_bayes_factor"].tolist() == pytest.approx([10.13, 8.03, 3.50], abs=0.1)  # by quadrature
    assert "Figure 3" in report.page(comparison, {"results": results, "sharing": sharing, **comparison.tables}).html()


@pytest.mark.parametrize(("kappa", "true"), [(0.0, "unbiased"), (1.0, "biased")])
def test_a_simulated_strength_is_recovered(kappa, true):
    test = RESPONSES.subset(condition="Mid")
    p = bp.learning_curve(TRAINING, wilson.biased(wilson.table3(), kappa), test, [150])["predicted"].to_numpy()
    counts = np.random.default_rng(0).multinomial(400, 0.95 * p.reshape(-1, 2) + 0.025)
    responses, priors = test.with_frequency(counts.ravel()), PRIORS | {"free": wilson.free_strength}
    result = bp.compare(TRAINING, priors, responses=responses, pooled=True, sensitivity=False, draws=300)
    found = result.tables["parameters"].query("parameter == 'kappa'").iloc[0]
    assert kappa - 0.5 < found["low"] < kappa < found["high"] < kappa + 0.5
    assert result.summary()["hypothesis"][0] == true
