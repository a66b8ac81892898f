"""What a Python user is likely to pass either works or raises InputError."""

import inspect

import numpy as np
import pandas as pd
import pytest

import bayesphon as bp

COLUMNS = {"school": list("sstt"), "input": list("xxxx"), "output": list("abab"), "frequency": [3, 1, 2, 2]}
COLUMNS["A"] = [0, 1, 0, 1]
FRAME = pd.DataFrame(COLUMNS)
OPEN_ENDED = [
    name
    for name in bp.__all__
    if inspect.isfunction(getattr(bp, name)) and "options" in inspect.signature(getattr(bp, name)).parameters
]


@pytest.mark.parametrize("name", OPEN_ENDED)
def test_an_unknown_keyword_is_never_accepted(name):
    function = getattr(bp, name)
    parameters = inspect.signature(function).parameters.values()
    required = {one.name: None for one in parameters if one.default is one.empty and one.kind != one.VAR_KEYWORD}
    with pytest.raises(bp.InputError, match=r"no keyword 'sede'. Did you mean 'seed'"):
        function(**required, sede=1)


@pytest.mark.parametrize("source", [COLUMNS, FRAME.to_dict("records"), [list(COLUMNS), *FRAME.to_numpy().tolist()]])
@pytest.mark.parametrize("by", ["school", ["school"], np.array(["school"]), pd.Series(["school"])])
def test_tables_and_names_come_in_many_forms(source, by):
    model = bp.GrammarModel(source, by=by)
    assert model.layout.levels == [["s", "t"]]
    assert model.tableaux.frequency.tolist() == COLUMNS["frequency"]


def test_a_series_gives_weights():
    table = bp.predict(pd.Series({"A": np.log(3)}), FRAME.drop(columns="school")).summary()
    assert table["predicted"][0] == pytest.approx(0.75)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bp.fit(FRAME["A"]),
        lambda: bp.fit({"input": ["x"], "output": ["a", "b"]}),
        lambda: bp.fit(["input,output", ["x", "a"]]),
        lambda: bp.fit(None),
        lambda: bp.fit([]),
        lambda: bp.fit(FRAME, by=[1]),
        lambda: bp.fit(FRAME, by=[["school"]]),
        lambda: bp.fit(FRAME, columns=["school"]),
        lambda: bp.fit(FRAME, pd.Series({"A": 1.0})),
        lambda: bp.fit_ratings(pd.Series([1, 2])),
        lambda: bp.weigh("grammar.txt", ["p a"]),
        lambda: bp.learn(["p a"], "features.txt"),
        lambda: bp.read_features({"p": 1}),
    ],
)
def test_anything_else_is_an_input_error(call):
    with pytest.raises(bp.InputError):
        call()
