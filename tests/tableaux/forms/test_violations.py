"""Violations, alignments, candidates and bounding, against plain enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import linprog

import bayesphon as bp
from bayesphon.tableaux.forms.bounds import COLLECTIVELY, UNBOUNDED, bounded_by
from tests.helpers import SMALL_CHART

SIGNS = {line[0]: line.split("\t")[1:] for line in SMALL_CHART[1:]}
CHART = bp.read_features(SMALL_CHART)


def pairs_of(symbols):
    return list(itertools.pairwise(symbols))


# Each takes a step's two segments and the padded input before and after it.
FAITHFULNESS = {
    "Max": lambda a, b, left, right: not b,
    "Dep[+syl]": lambda a, b, left, right: not a and b in "ia",
    "Max[-syl] / _ #": lambda a, b, left, right: not b and a in "pb" and right == "#",
    "Dep / # [-syl] _": lambda a, b, left, right: not a and left in ("#p", "#b"),
    "Ident(hi)": lambda a, b, left, right: bool(a and b) and SIGNS[a][1] != SIGNS[b][1],
    "Ident(voi)[-syl] / a _ [+syl]": lambda a, b, left, right: (
        bool(a and b) and a in "pb" and (a == "p") != (b == "p") and left[-1] == "a" and right[0] in "ia"
    ),
    "*Map(p, [+voi])": lambda a, b, left, right: a == "p" and b in ("b", "i", "a"),
    "Max[αhi] / [αhi] _ (tier=+syl)": lambda a, b, left, right: not b and a in "ia" and left.rstrip("pb")[-1] == a,
}
MARKEDNESS = {
    "*[-syl,+voi]#": lambda word: word.endswith("b"),
    "*p i": lambda word: word.count("pi"),
    "*#[+syl]": lambda word: word[:1] in ("i", "a"),
    "*[αvoi][-αvoi]": lambda word: sum((x == "p") != (y == "p") for x, y in pairs_of(word)),
    "*[αhi][-αhi] (tier=+syl)": lambda word: sum(x != y for x, y in pairs_of(s for s in word if s in "ia")),
}


def alignments(before, after):
    if not before and not after:
        yield ()
    for a, b in {(before[:1], after[:1]), (before[:1], ""), ("", after[:1])} - {("", "")}:
        for rest in alignments(before[len(a) :], after[len(b) :]):
            yield ((a, b), *rest)


def badness(alignment):
    differences = sum(x != y for a, b in alignment if a and b for x, y in zip(SIGNS[a], SIGNS[b], strict=True))
    return sum(a != b for a, b in alignment), differences


def marks(alignment, names):
    inputs = [a for a, _ in alignment]
    steps = [(a, b, "#" + "".join(inputs[:i]), "".join(inputs[i + 1 :]) + "#") for i, (a, b) in enumerate(alignment)]
    return tuple(sum(FAITHFULNESS[name](*step) for step in steps) for name in names)


@settings(max_examples=150)
@given(
    st.text("pbia", min_size=1, max_size=5), st.text("pbia", max_size=4), st.sets(st.sampled_from(list(FAITHFULNESS)))
)
def test_violations_are_a_naive_counters_or_else_the_alignment_is_asked_for(before, after, chosen):
    names = sorted(chosen)
    every = list(alignments(before, after))
    least = min(map(badness, every))
    best = {marks(one, names): one for one in sorted(every) if badness(one) == least}
    forms = pd.DataFrame({"input": before, "output": [after or "∅", before + "ppp"], "alignment": ""})
    forms.loc[1, "alignment"] = " ".join(before) + " ∅>p ∅>p ∅>p"
    forms.loc[1, "output"] = " ".join(before + "ppp")
    definitions = {name: name for name in (*names, *MARKEDNESS)}
    expected, alignment = best.popitem()
    if best:
        with pytest.raises(bp.InputError, match=r"row 2: the alignments .* are equally good"):
            bp.make_tableaux(forms, definitions, features=CHART)
        forms.loc[0, "alignment"] = " ".join(f"{a or '∅'}>{b or '∅'}" for a, b in alignment)
    found = bp.make_tableaux(forms, definitions, features=CHART).summary().iloc[0, 2:].tolist()
    assert found == [*expected, *(count(after) for count in MARKEDNESS.values())]


@given(st.text("pbia", min_size=1, max_size=5))
def test_each_change_is_optional_wherever_it_can_apply(form):
    changes = ["p > b / [+syl] _", "[-syl] > [-voi] / _ #", "∅ > i / # _", "a → ∅"]
    options = [{"", "i"}]
    for left, segment, right in zip("#" + form, form, form[1:] + "#", strict=False):
        applies = {"b": segment == "p" and left in "ia", "p": segment == "b" and right == "#", "": segment == "a"}
        options.append({segment, *(result for result, holds in applies.items() if holds)})
    outputs = bp.make_tableaux({"input": [form]}, {"*p": "*p"}, features=CHART, changes=changes).summary()["output"]
    assert outputs[0] == form
    assert sorted(outputs) == sorted({"".join(choice) or "∅" for choice in itertools.product(*options)})


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_a_candidate_is_bounded_if_no_weights_make_it_the_one_winner(seed):
    rng = np.random.default_rng(seed)
    violations = rng.multinomial(4, np.ones(4) / 4, rng.integers(2, 9))[:, : rng.integers(3, 5)]
    for own, by in zip(violations, bounded_by(violations), strict=True):
        gaps = (violations - own)[(violations != own).any(axis=1)]
        can_win = linprog(np.ones(len(own)), A_ub=-gaps, b_ub=-np.ones(len(gaps))).success
        assert (by == UNBOUNDED) == can_win
        assert (by == COLLECTIVELY) == (not can_win and not (gaps <= 0).all(axis=1).any())
        assert by < 0 or (violations[by] <= own).all()
