import pytest

import bayesphon as bp

HEADER = "input,output,frequency,A,B"


def test_rows_of_a_repeated_input_need_not_be_adjacent():
    assert bp.read_tableaux([HEADER, "x,a,1,1", "y,a,1,1", "x,b,1", "y,b,1"]).tableau.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("outputs", "tableaux"), [("abab", [0, 0, 1, 1]), ("abba", [0, 0, 1, 1]), ("aabb", [0, 1, 0, 1])]
)
def test_a_recurring_candidate_begins_another_trial(outputs, tableaux):
    assert bp.read_tableaux([HEADER, *(f"x,{output},1,1" for output in outputs)]).tableau.tolist() == tableaux


def test_homophonous_inputs_head_their_own_tableaux():
    rows = [HEADER, "x,a,1,1", ",b,1", "filler,f,1", "x,c,1,1", ",d,1"]
    assert bp.read_tableaux(rows).tableau.tolist() == [0, 0, 1, 2, 2]


def test_abbreviations_name_constraints_too():
    tableaux = bp.read_tableaux(["\t\t\tLong A\tLong B", "\t\t\ta\tb", "x\ty\t1\t1", " \tz\t1\t\t1"])
    assert tableaux.select(["b", "Long A"]).violations.tolist() == [[0, 1], [1, 0]]


def test_the_hungarian_trials_stay_apart(shared):
    tableaux = bp.read_tableaux(shared / "tableaux/sample_hu_wug.txt")
    assert tableaux.tableau.max() + 1 == 1703
    assert set(tableaux.totals) == {1}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER, "x,a,1,x", ",b,1"], r"line 2, column 4 \('A'\): 'x' is not a number"),
        ([HEADER, "x,a,1,1", ",b,-1"], "line 3, column 3.*negative"),
        ([HEADER, "x,a,1,inf", ",b,1"], "not a number"),
        ([HEADER + ",A", "x,a,1,1", ",b,1"], "two columns are named 'A'"),
        ([HEADER, "x,a,1,1", "y,b,1"], "only one candidate"),
        ([HEADER, ",a,1,1", "y,b,1"], "no row above"),
        ([HEADER, "x,a,1,1,0,7", ",b,1"], "column that has no name"),
        ([HEADER, "x,a,1,1", "x,b,1", "x,b,1"], "line 4.*recurs"),
        (["condition," + HEADER, "Mid,x,a,1,1", "mid,x,b,1"], "line 3.*'mid' is nearly 'Mid'"),
        ([HEADER], "no rows under the header"),
        (["word,form,n,A", "x,a,1,1"], "found no header"),
        (["input,output,rate,A", "x,a,0.5,1", ",b"], "both 'rate' and 'se'"),
        (["input,output,rate,se,A", "x,a,44,10,1", ",b"], "not a proportion"),
        (["input,output,hidden,frequency,A", "x,a,p,1,1", "x,a,q,2", "x,b,r,1"], "differs from another parse"),
    ],
)
def test_bad_tableaux(lines, message):
    with pytest.raises(bp.InputError, match=message):
        bp.read_tableaux(lines)
