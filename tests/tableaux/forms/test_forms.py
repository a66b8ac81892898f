"""Forms, definitions and changes as people write them, and what follows from them."""

import numpy as np
import pandas as pd
import pytest

import bayesphon as bp
from tests.helpers import EXAMPLES, SMALL_CHART

FORMS = ["input,output", "pab,pab", "pab,pap"]
MAX = {"Max": "Max"}


def outputs(inputs, *changes, **options):
    result = bp.make_tableaux({"input": inputs}, {"Onset": "*#[]"}, changes=changes, **options)
    return result.summary().groupby("input", sort=False)["output"].agg(" ".join).tolist(), " ".join(result.findings())


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("*[+voi", r"has no partner.* as in \[\+nasal"),
        ("*[+vio]", r"'vio' is not a feature.*'voi'.* as in \[\+syl\]"),
        ("*q i", r"'q' is not a segment.* as in \[\+syl\]"),
        ("*[+hi,-syl]", "the class is empty"),
        ("Max[+hi,-syl]", "the class is empty"),
        ("*[αhi]", r"nothing to agree with.*\*\[αback\]\[-αback\]"),
        ("NoCoda", r"is not a definition.*\*k i"),
        ("*p / _ i", "with no / context"),
        ("Ident(+voi)", r"no sign.*Ident\(voice\)"),
        ("Ident(vio)", "'vio' is not a feature"),
        ("*Map(p)", r"two segments.*\*Map\(k, tʃ\)"),
        ("*Map(p, q)", "'q' is not a segment"),
        ("Dep / #", "needs one _"),
        ("*p (tier=X)", "the tier 'X' is not defined"),
    ],
)
def test_a_bad_definition_gets_its_line_and_cause(definition, message):
    with pytest.raises(bp.InputError, match=rf"line 3 \('Bad'\): .*{message}"):
        bp.make_tableaux(FORMS, ["constraint\tdefinition", "Max\tMax", f"Bad\t{definition}"], features=SMALL_CHART)


@pytest.mark.parametrize(
    ("forms", "changes", "message"),
    [
        (["input", "pa"], None, "no column 'output'"),
        (["input,output", "pa,pa", "pa,pA"], None, r"line 3: .*'A'"),
        (["input,frequency", "pa,3"], ["p > b"], "3 is given for no output"),
        (["input,output,alignment", "pa,pa,", "pa,a,p a"], None, r"line 3, .*has the output 'p a'"),
        (FORMS, ["p > b", "p b"], "line 2: 'p b' is not a change"),
        (FORMS, ["p a > b"], "'p a' is not one segment"),
        (["input", "pa" * 20], ["p > b"], "line 2: 1,048,576 ways to change the input is past the limit"),
    ],
)
def test_bad_forms_and_changes_are_refused(forms, changes, message):
    with pytest.raises(bp.InputError, match=message):
        bp.make_tableaux(forms, MAX, changes=changes)


def test_spellings_of_forms_and_definitions_agree():
    plain = bp.make_tableaux(
        ["input,output", "k i t,tʃ i t", "k i t,k i", "k i t,k i d"],
        {"A": "*Map(k, tʃ) / _ i", "B": "Max[-sonorant]", "C": "Ident(voice)", "D": "*k i"},
    )
    typed = bp.make_tableaux(
        ["UR;Candidate", "/kit/;[ʧit]", ";[ki]", ";[ki.d]"],
        {"A": "*MAP(k,t͡ʃ)/__i", "B": "Max-IO([−sonorant])", "C": "IDENT[Voice]", "D": "*ki"},
    )
    expected = [[1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1]]
    assert plain.tableaux.violations.tolist() == typed.tableaux.violations.tolist() == expected


def test_commas_in_brackets_need_no_quotation_marks():
    lines = [
        "constraint,definition,tier",
        "*Map(b, p),*Map(b, p),",
        "Coda,*[-sonorant,+voice]#",
        'V,"*[+low,+back]",vowel',
    ]
    assert bp.make_tableaux(FORMS, lines).tableaux.violations.tolist() == [[0, 1, 1], [1, 0, 1]]


def test_changes_of_features_lead_to_segments_that_no_form_has():
    assert outputs(["bad", "aʒ", "an"], "[-sonorant] > [-voice] / _ #")[0] == ["bad bat", "aʒ aʃ", "an"]
    assert outputs(["azta", "asda"], "[-sonorant] > [αvoice] / _ [αvoice,-sonorant]")[0] == ["azta asta", "asda azda"]
    assert outputs(["pa"], "[+back] > [+long]")[0] == ["pa paː"]
    found, said = outputs(["aba", "ada"], "[-sonorant] > [+continuant]")
    assert found == ["aba aβa", "ada"]
    assert "leaves 'd' alone" in said


def test_a_change_of_features_brings_what_it_entails_but_never_guesses():
    chart = ["\thi\tlo\tback", "i\t+\t-\t-", "u\t+\t-\t+", "a\t-\t+\t+"]
    assert outputs(["a"], "a > [+hi]", features=chart)[0] == ["a u"]
    with pytest.raises(bp.InputError, match="'a' could become any of 'i', 'u'"):
        outputs(["a"], "a > [+hi]", features=[*chart[:3], "a\t-\t+\t0"])


def test_the_changes_settle_a_tie_and_a_shorter_alignment_is_pointed_out():
    result = bp.make_tableaux({"input": ["att"]}, {"Final": "Max / _ #"}, changes=["t > ∅ / _ #"])
    assert result.tables["candidates"]["alignment"].tolist() == ["a t t", "a t t>∅"]
    result = bp.make_tableaux({"input": ["ad"]}, MAX, changes=["d > ∅", "∅ > ə / _ #"])
    assert "other violations: 'a d>ə'" in " ".join(result.findings())


def test_labels_frequencies_covariates_and_parses_reach_the_tableaux():
    forms = [
        "speaker,age,input,output,count,alignment",
        *("A,30,atta,ata,3,a t>∅ t a", "A,30,atta,ata,3,a t t>∅ a", "B,40,atta,atta,2,", "B,40,atta,ata,5,a t>∅ t a"),
    ]
    made = bp.make_tableaux(forms, {"Early": "Max / a _", "*tt": "*t t"}, changes=["t > ∅ / a _"])
    tableaux = bp.read_tableaux(made.summary(), covariates=["age"])
    assert tableaux.frequency.tolist() == [3, 0, 2, 5]
    assert tableaux.violations.tolist() == [[1, 0], [0, 0], [0, 1], [0, 1], [1, 0]]
    assert tableaux.rows["age"].tolist() == [30, 30, 30, 40, 40]
    assert tableaux.rows["participant"].tolist() == list("AAABB")


def test_a_constraint_may_be_a_function():
    last_voiced = {"Max": "Max", "Own": lambda before, after: 0.5 * (before[-1] == after[-1] == "b")}
    assert bp.make_tableaux(FORMS, last_voiced).summary()["Own"].tolist() == [0.5, 0]
    with pytest.raises(bp.InputError, match="'Own' gave None for p a b → p a b"):
        bp.make_tableaux(FORMS, {"Own": lambda before, after: None})


def test_the_built_chart_can_be_passed_back(tmp_path):
    files = [EXAMPLES / "forms" / name for name in ("forms.csv", "definitions.csv", "changes.txt")]
    first = bp.make_tableaux(*files[:2], changes=files[2])
    bp.save(first, tmp_path / "made", report=False)
    again = bp.make_tableaux(*files[:2], changes=files[2], features=tmp_path / "made/features.txt")
    pd.testing.assert_frame_equal(again.summary(), first.summary())
    np.testing.assert_array_equal(bp.load(tmp_path / "made").tableaux.violations, first.tableaux.violations)


def test_the_changes_that_constraints_force_and_forbid_follow_from_the_tableaux():
    definitions = {"*s": "*s", "*Ant": "*[+strident,+anterior]", "*ʃ": "*ʃ", "Id": "Ident(anterior)", "Dep": "Dep"}
    result = bp.make_tableaux(["input,output", "saz,saz", "saz,ʃaʒ"], definitions)
    both = [("s", "ʃ"), ("z", "ʒ")]
    assert result.changes("sʃzʒ") == {"*s": both[:1], "*Ant": both}
    assert result.changes("sʃzʒ", "forbids") == {"Id": both}
    assert result.changes([*"sʃzʒ", "s a", "s", "ʃa"])["*s"] == [("s a", "ʃa")]
    with pytest.raises(bp.InputError, match="No two stimuli stand for 's a z>ʒ'"):
        result.changes("sʃ")
