"""Pooled cells against plain counting, and the predictive check on true and false models."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from scipy.special import expit

import bayesphon as bp
from bayesphon.tableaux.model.layout import Layout
from bayesphon.tableaux.summary.agreement import cells_of
from bayesphon.tableaux.summary.check import checked_tables
from tests.helpers import frame


def yes_no(marks, yes, answers=1):
    """Tableaux in which `yes` has [input, constraint] marks, and `no` violates only Parse."""
    violations = np.zeros((len(marks), 2, marks.shape[1] + 1))
    violations[:, 0, 1:] = marks
    violations[:, 1, 0] = 1
    return frame(violations, np.column_stack([yes, answers - yes]))


@given(st.integers(0, 10**6))
def test_cells_add_up_tableaux_with_the_same_violations_in_any_order(seed):
    rng = np.random.default_rng(seed)
    kinds = np.array([rng.permutation(9)[:3] for _ in range(3)])  # three candidates, as codes of two violations
    codes = np.array([rng.permutation(kinds[kind]) for kind in rng.integers(3, size=12)])
    counts = rng.integers(1, 5, codes.shape)
    table = frame(np.stack(np.divmod(codes, 3), axis=-1), counts).rename(columns={"C0": "*A", "C1": "*B"})
    cells = bp.predict({"*A": 1.0, "*B": 0.3}, table).tables["cells"]

    seen = Counter()
    for own, frequencies in zip(codes, counts, strict=True):
        seen.update({(frozenset(own), code): count for code, count in zip(own, frequencies, strict=True)})
    expected = []
    for (rivals, code), count in seen.items():
        score = {one: np.exp(-(one // 3) - 0.3 * (one % 3)) for one in rivals}
        answers = sum(seen[rivals, one] for one in rivals)
        expected.append((answers, count / answers, score[code] / sum(score.values())))
    assert cells[["answers", "observed", "predicted"]].to_numpy() == pytest.approx(np.array(expected))


TABLEAUX = [
    "input,output,*Coda,Max",
    "pak,pak,1,0",
    "pak,pa,0,1",
    "tik,tik,1,0",
    "tik,ti,0,1",
    "mun,mun,1,0",
    "mun,mu,0,1",
]
TRIALS = ["input,response,coda", "pak,pa,stop", "pak,pa,stop", "tik,tik,stop", "tik,ti,stop", "mun,mun,nasal"]


def test_cells_by_a_column_match_candidates_by_their_violations():
    result = bp.predict({"*Coda": 1, "Max": 1}, TABLEAUX, responses=TRIALS, cells="coda")
    cells = result.tables["cells"]
    assert cells["label"].tolist() == ["stop", "stop", "nasal", "nasal"]
    assert cells["observed"].tolist() == [0.25, 0.75, 1, 0]
    assert "pooled by 'coda', predictions miss the observed shares by 0.375" in result.findings()[0]
    assert cells_of(result, by="input")["observed"].tolist() == [0, 1, 0.5, 0.5, 1, 0]
    with pytest.raises(bp.InputError, match="Did you mean 'coda'"):
        bp.fit(TABLEAUX, responses=TRIALS, cells="codas")


def test_single_trials_with_rare_profiles_are_pooled_by_probability():
    rng = np.random.default_rng(0)
    marks = rng.uniform(0, 4, (3000, 1))
    table = yes_no(marks, rng.binomial(1, expit(2 - marks[:, 0]))).rename(columns={"C1": "*A (constraint)"})
    cells = bp.predict({"C0": 2, "*A": 1}, table).tables["cells"]
    assert set(cells["pooled_by"]) == {"predicted probability"}
    p = expit(np.outer(2 - marks, [1, -1])).ravel()
    bands = table.assign(p=p).groupby(np.floor(10 * p))[["frequency", "p"]].mean()
    assert cells[["observed", "predicted"]].to_numpy() == pytest.approx(bands.to_numpy())


def test_with_known_weights_the_check_is_the_chi_squared_test():
    rng = np.random.default_rng(1)
    marks = np.arange(1, 13)[:, None] / 6
    p = expit(1 - marks[:, 0])
    yes = rng.binomial(400, p)
    layout = Layout(bp.read_tableaux(yes_no(marks, yes, 400).rename(columns={"C1": "*A (constraint)"})))
    predictions = pd.DataFrame({"predicted": np.column_stack([p, 1 - p]).ravel()})
    tables = checked_tables(layout, {"weight": np.ones((1000, 2))}, predictions)
    statistic = np.sum((yes - 400 * p) ** 2 / (400 * p * (1 - p)))
    assert tables["check"]["p"][0] == pytest.approx(stats.chi2(12).sf(statistic), abs=0.06)
    assert tables["cells"]["predictive_low"][::2].to_numpy() == pytest.approx(
        stats.binom(400, p).ppf(0.025) / 400, abs=0.01
    )


def test_many_cells_and_few_replications_do_not_reject_a_true_model():
    rng = np.random.default_rng(0)
    marks = rng.uniform(0, 2, (10_000, 1))
    p = expit(1 - marks[:, 0])
    layout = Layout(bp.read_tableaux(yes_no(marks, rng.binomial(12, p), 12).rename(columns={"C1": "*A (constraint)"})))
    predictions = pd.DataFrame({"predicted": np.column_stack([p, 1 - p]).ravel()})
    check = checked_tables(layout, {"weight": np.ones((20, 2))}, predictions)["check"].iloc[0]
    assert (check["cells"], check["replications"]) == (20_000, 20)
    assert check["p"] > 0


def test_the_check_finds_a_missing_constraint_although_items_vary():
    rng = np.random.default_rng(0)
    marks = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    noise = rng.normal(0, 0.4, len(marks))
    verdicts = []
    for gang in (0, 2.5):
        yes = rng.binomial(30, expit(2 - marks.sum(axis=1) - gang * marks.prod(axis=1) + noise))
        fit = bp.fit(yes_no(marks, yes, 30))
        assert fit.variation.has_item_effects
        verdicts.append(fit.findings()[-1].partition(":")[0])
    assert verdicts == ["The model fits these cells", "The model does not fit"]


def test_a_check_that_could_not_fail_says_so(wug_fit):
    assert "could hardly fail" in wug_fit.findings()[-1]
    assert "little power" in bp.methods(wug_fit)
