from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bayesphon as bp
from tests.helpers import experiment

TABLEAUX = ["input,output,A,B", "x,a,1,0", "x,b,0,1", "y,a,0,0", "y,NA,1,1"]
HEADER = "participant,input,response"


def chosen(tableaux):
    return tableaux.rows.query("frequency == 1")


@given(st.integers(0, 10**6))
def test_each_trial_becomes_a_tableau_that_its_response_wins(seed):
    tableaux, trials = experiment(seed, 3, 4)
    trials = trials.sample(frac=1, random_state=seed)
    read = bp.read_trials(trials, tableaux.sample(frac=1, random_state=seed))
    assert chosen(read)[["participant", "item", "input", "output"]].to_numpy().tolist() == (
        trials[["participant", "item", "input", "response"]].to_numpy().tolist()
    )
    expected = read.rows.merge(tableaux, how="left")[list(read.constraints)]
    assert read.violations.tolist() == expected.to_numpy().tolist()


def test_a_file_as_experiment_software_writes_it():
    lines = [
        "trial_type,userCode,stim,response,choice,rt,rt,,frequency",
        "instructions,u1,,space,,1,1,junk,",
        "test,u1,x,1,b,1,1,,7",
        "test,u1,y,2,,1,1,,8",
        "test,u2,x,1,NA,1,1,,7",
        "test,u2,y,2,NA,1,1,,8",
    ]
    columns = {"participant": "usercode", "input": "stim", "response": "choice"}
    read = bp.read_trials(lines, TABLEAUX, columns=columns, covariates=["Frequency"])
    assert chosen(read)[["participant", "output", "given_frequency"]].to_numpy().tolist() == [
        ["u1", "b", 7],
        ["u2", "NA", 8],
    ]
    assert read.missed == 2


def test_a_condition_picks_among_an_inputs_tableaux():
    tableaux = ["condition,input,output,A", "one,x,a,1", "one,x,b,0", "two,x,a,2", "two,x,b,0"]
    assert bp.read_trials(["condition,input,response", "two,x,a"], tableaux).violations[0, 0] == 2
    with pytest.raises(bp.InputError, match=r"line 2.*several different tableaux for 'x'"):
        bp.read_trials(["input,response", "x,a"], tableaux)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([HEADER, "p,x,a", "p,x,c"], {}, r"line 3, column 3 \('response'\): 'c' is not a candidate of 'x'.*'a', 'b'"),
        ([HEADER, "p,x,a", "p,xx,a"], {}, r"line 3, column 2.*no input 'xx'. Did you mean 'x'"),
        ([HEADER, "p,x,a", ",x,a"], {}, "line 3, column 1.*blank"),
        ([HEADER, "p,x,a", "p,,a"], {}, "line 3, column 2.*input is blank"),
        ([HEADER, "p,x,"], {}, "no trial has a response"),
        (["who,input,answer", "p,x,a"], {}, "line 1.*--column response=NAME"),
        ([HEADER, "p,x,a"], {"columns": {"participant": "userCode"}}, "line 1: there is no column 'userCode'"),
        ([HEADER, "p,x,a"], {"columns": {"person": "participant"}}, "Unknown column role 'person'"),
        ([HEADER, "p,x,a"], {"by": "school"}, "line 1: there is no column 'school'"),
        ([HEADER + ",age", "p,x,a,3"], {"covariates": "aged"}, "line 1: there is no covariate 'aged'. Did you mean"),
        ([HEADER + ",age", "p,x,a,3", "q,x,a,"], {"covariates": "age"}, "line 3, column 4.*covariate is missing"),
        ([HEADER + ",age", "p,x,a,3", "q,x,b,3"], {"covariates": "age"}, "the same in every row"),
        ([HEADER + ",age", "p,x,a,3", "q,x,b,4"], {"covariates": "age=C"}, "no constraint 'C'"),
        ([HEADER, "p,x,a", "q,x,b"], {"by": "participant", "pooled": True}, "leave out --pooled"),
    ],
)
def test_bad_trials(lines, options, message):
    with pytest.raises(bp.InputError, match=message):
        bp.GrammarModel(TABLEAUX, responses=lines, **options)


def test_labels_and_covariates_in_a_tableaux_file():
    lines = [
        "Speaker,item,age,input,output,frequency,A",
        "s,1,30,x,a,1,1",
        ",,,,b,2,0",
        "t,1,40.5,x,a,3,1",
        ",,,,b,4,0",
    ]
    read = bp.read_tableaux(lines, covariates=["age"], columns={"participant": "Speaker"})
    assert read.constraints == ("A",)
    assert read.rows[["participant", "age"]].to_numpy().tolist() == [["s", 30]] * 2 + [["t", 40.5]] * 2
    with pytest.raises(bp.InputError, match=r"line 4.*covariate is missing"):
        bp.read_tableaux([line.replace("40.5", "") for line in lines], covariates=["age"], labels=["Speaker"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"violations": np.zeros((4, 3))}, "a violation for each constraint"),
        ({"violations": np.full((4, 2), np.nan)}, "must be finite"),
        ({"constraints": ("A", "A")}, "a name of its own"),
        ({"tableau": np.array([1, 1, 0, 0])}, "in order of appearance"),
        ({"outcome": np.array([0, 1, 1, 2])}, "in one tableau"),
        ({"rows": pd.DataFrame({"input": list("xxyy")})}, "no column 'output'"),
    ],
)
def test_tableaux_check_their_own_parts(change, message):
    with pytest.raises(bp.InputError, match=message):
        replace(bp.read_tableaux(TABLEAUX), **change)
