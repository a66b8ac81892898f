"""Tableaux as people really keep them give the clean file's result, or a message that names the cell."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bayesphon as bp

LINES = [
    "input,output,frequency,NoCoda,Max",
    "pat,pat,30,1,0",
    "pat,pa,10,0,1",
    "kast,kast,12,2,0",
    "kast,kas,14,1,1",
    "kast,ka,4,0,2",
    "pa,pa,20,0,0",
    "pa,p,1,1,1",
]
CLEAN = pd.read_csv(io.StringIO("\n".join(LINES)))
TABLEAU = np.array([0, 0, 1, 1, 1, 2, 2])
HARMONY = 1.174 * CLEAN["NoCoda"] + 1.806 * CLEAN["Max"]
OT_GRAMMAR = [
    r'File type = "ooTextFile"',
    r'Object class = "OTGrammar 2"',
    r"",
    r"<OptimalityTheory>",
    r"0 ! leak",
    r"2 constraints",
    r'constraint [1]: "N\s{O}C\s{ODA}" 100 100 1 ! NOCODA',
    r'constraint [2]: "Max ""V"" 1" 90 90 1 ! MAX "V" 1',
    r"",
    r"1 fixed rankings",
    r"fixed ranking [1]: 1 2",
    r"",
    r"1 tableaus",
    r'input [1]: "pat" 2',
    r'   candidate [1]: "pa!" 0 1',
    r'   candidate [2]: "pat" 1 0',
]
PAIRS = ['File type = "ooTextFile"', 'Object class = "PairDistribution"', "", "3"]
PAIRS += ['"pat" "pat" 20', '"pat" "pa!" 10', '"pat" "pat" 10']


def same(first, second):
    assert first.constraints == second.constraints
    assert first.tableau.tolist() == second.tableau.tolist()
    assert first.frequency.tolist() == second.frequency.tolist()
    assert first.violations.tolist() == second.violations.tolist()


def with_column(name, values, position=None, table=CLEAN):
    table = table.copy()
    table.insert(table.shape[1] if position is None else position, name, values)
    return table


def continued(mark):
    return [
        LINES[0],
        *(re.sub("^[a-z]+", mark, line) if i in (2, 4, 5, 7) else line for i, line in enumerate(LINES) if i),
    ]


CLEAN_AGAIN = {
    **{f"rows in {name}": with_column(name, range(1, 8), 0) for name in ("X", "index", "...1", "Unnamed: 0", "trial")},
    "rows from 0, last": with_column("whatever", range(7)),
    "rows that R filtered": with_column("X", [2, 3, 8, 9, 10, 14, 15], 0),
    "rows that were sorted": with_column("order", [4, 5, 1, 2, 3, 6, 7]),
    **{f"tableaux in {name}": with_column(name, TABLEAU + 1) for name in ("item", "Item No", "set")},
    "tableaux numbered once": with_column("no", [1, None, 2, None, None, 3, None], 0),
    "a word's frequency": with_column("celex", np.array([120, 7, 3300])[TABLEAU]),
    "a word's meaning": with_column("English", np.array(["dog", "cat", "ox"])[TABLEAU]),
    "candidates numbered": with_column("cand no", [1, 2, 1, 2, 3, 1, 2], 1),
    "marked to ignore": with_column("H (ignore)", HARMONY),
    **{f"continued by {mark}": continued(mark) for mark in ("NA", "NaN", '"', "〃", "-", "<NA>")},
    "negative": CLEAN.assign(NoCoda=-CLEAN["NoCoda"], Max=-CLEAN["Max"]),
    "asterisks": CLEAN.assign(NoCoda=["*", "", "* *", "∗", "✓", "", "*!"], Max=["", "1!", "", "*", "*!*", "", "*"]),
    "OT-Help": [
        *["\t\t\tNoCoda\tMax"] * 2,
        *(line.replace(",", "\t") for line in continued("")[1:]),
        "\t[end of tableaux]",
        "\t[minimal weight]\t1",
    ],
}


@pytest.mark.parametrize("name", CLEAN_AGAIN)
def test_what_can_only_mean_the_clean_file_gives_it(name):
    same(bp.read_tableaux(CLEAN_AGAIN[name]), bp.read_tableaux(LINES))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (CLEAN["NoCoda"] + CLEAN["Max"], "sum of all the other"),
        (-CLEAN["NoCoda"] - CLEAN["Max"], "sum of all the other"),
        (HARMONY.round(2), "weighted sum"),
        (-HARMONY, "weighted sum"),
        (CLEAN["NoCoda"] + 2 * CLEAN["Max"], "weighted sum"),
        (np.exp(-HARMONY).round(3), "measurements or scores"),
        ([0.65, 0.35, 0.55, 0.29, 0.16, 0.95, 0.05], "adds up to 1 in"),
        ([75, 25, 40, 47, 13, 95, 5], "adds up to 100"),
        ([26.1, 13.9, 16.5, 8.8, 4.7, 20, 1], "total frequency"),
        ([812, 640, 733, None, 901, 655, 640], "measurements"),
        ([0.81, 0.64, 0.73, 0.7, 0.9, 0.66, 1.2], "measurements"),
        ([1, 2, 1, 2, 3, 1, 2], "numbers each tableau's candidates"),
    ],
)
def test_a_doubtful_column_is_refused_whatever_its_header_until_the_user_says(values, cause):
    with pytest.raises(
        bp.InputError, match=rf"row \d, column 6 \('Foo'\): this column .*{cause}.*'Foo \(constraint\)'"
    ):
        bp.read_tableaux(with_column("Foo", values))
    declared = bp.read_tableaux(with_column("Foo (constraint)", values))
    assert declared.constraints == ("NoCoda", "Max", "Foo")
    same(bp.read_tableaux(declared.to_frame()), declared)


@pytest.mark.parametrize(
    "row",
    [
        ",Total,91,5,5",
        "Total,all,91,,",
        ",Gesamt,,5,5",
        ",observed,91,69,33",
        ",weights,,1.2,1.8",
        ",w,,2,3",
        ",Gewicht,,3,5",
        ",Mittel,13,0.71,0.71",
    ],
)
def test_a_summary_row_is_refused(row):
    with pytest.raises(bp.InputError, match=r"line 9, column 2.*no candidate"):
        bp.read_tableaux([*LINES, row])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*LINES[:3], ",Total,40,1,1", *LINES[3:]], "line 4, column 2.*sum of the other frequencies"),
        *(
            ([*LINES[:2], f"{slip},pa,10,0,1", *LINES[3:]], "line [23], column 1.*Spell them alike")
            for slip in ("Pat", "pаt", "pta", "patt", "/pat/", "pat.", "NA")
        ),
        (continued("idem"), "line 4, column 1.*Spell them alike"),
        ([LINES[0], "gat,a,1,1", "gat,b,1", "ɡat,c,1,1", "ɡat,d,1"], r"line 4.*U\+0261.*looks like 'gat'"),
        (["subj," + LINES[0], "s1,x,a,1,1", "s11,x,b,2", "s2,x,a,1,1", "s2,x,b,1"], "line 2, column 1.*alike"),
        (
            ["who," + LINES[0], *(f"{who},{line}" for who in (11, 12) for line in LINES[1:])],
            "line 2, column 1.*--column participant=who",
        ),
    ],
)
def test_a_split_tableau_or_unnamed_people_are_refused(lines, message):
    with pytest.raises(bp.InputError, match=message):
        bp.read_tableaux(lines)


@pytest.mark.parametrize(
    "table",
    [
        with_column("Dep", CLEAN["Max"]),
        with_column("C", CLEAN["NoCoda"] + CLEAN["Max"], table=with_column("D", [0, 1, 0, 0, 1, 0, 0])),
        with_column("never", 0),
        with_column("shared", np.array([0, 1, 0])[TABLEAU]),
        with_column("scaled", [0, 2.31, 0, 0.72, 1.44, 0, 4.9]),
        with_column("*Duration", [0.81, 0.64, 0.73, 0.7, 0.9, 0.66, 1.2]),
        with_column("reward", [0, -1, 0, 0, -1, 0, 0]),
        CLEAN.assign(NoCoda=CLEAN["NoCoda"] * 1e6, Max=CLEAN["Max"] * 1e-6),
        CLEAN.replace({"input": {"kast": "NA"}}),
        CLEAN.replace({"input": {"pa": "Pat"}, "output": {"p": "sum"}}),
        CLEAN[:6],
    ],
)
def test_real_constraints_and_words_are_read_as_they_stand(table):
    read = bp.read_tableaux(table)
    assert read.constraints == tuple(table.columns[3:])
    assert read.tableau.tolist() == TABLEAU[: len(table)].tolist()
    np.testing.assert_allclose(read.violations, table.iloc[:, 3:])


def random_table(rng):
    sizes = rng.integers(2, 5, rng.integers(3, 9))
    tableau = np.repeat(np.arange(len(sizes)), sizes)
    violations = rng.poisson(0.7, (len(tableau), rng.integers(2, 6)))
    violations[0] += 1
    labels = {"input": [f"in{i}" for i in tableau], "output": [f"out{i}" for i in range(len(tableau))]}
    table = pd.DataFrame(labels | {"frequency": rng.integers(1, 40, len(tableau))})
    return table.join(pd.DataFrame(violations).add_prefix("C")), tableau


def slipped(table, tableau, rng):
    """The table with each kind of stray column, at a random place, and each kind of stray row."""
    violations = table.iloc[:, 3:]
    weights = rng.uniform(0.3, 3, violations.shape[1]).round(2)
    harmony = violations @ weights
    score = np.exp(-harmony)
    columns = [
        np.arange(len(table)) + rng.integers(2),
        rng.permutation(len(table)),
        tableau + 1,
        rng.integers(20, 5000, len(table))[tableau],
        violations.sum(axis=1),
        harmony.round(rng.integers(1, 5)) * rng.choice([-1, 1]),
        score,
        (score / score.groupby(tableau).transform("sum")).round(3),
        rng.integers(300, 1500, len(table)),
    ]
    for values in columns:
        yield with_column("Foo", values, rng.integers(table.shape[1] + 1), table)
    for numbers in (table.iloc[:, 2:].sum(), [table["frequency"].sum(), *[None] * len(weights)], [None, *weights]):
        yield pd.concat([table, pd.DataFrame([[None, "Foo", *numbers]], columns=table.columns)], ignore_index=True)


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_a_stray_column_or_row_never_changes_the_weights_silently(seed):
    """Equal frequencies and violations give equal weights, and are quicker to compare."""
    rng = np.random.default_rng(seed)
    table, tableau = random_table(rng)
    clean = bp.read_tableaux(table)
    assert clean.violations.tolist() == table.iloc[:, 3:].to_numpy().tolist()
    for changed in slipped(table, tableau, rng):
        try:
            read = bp.read_tableaux(changed)
        except bp.InputError as error:
            assert re.search(r"row \d+, column \d+.*'Foo'", str(error))
        else:
            same(read, clean)


@pytest.mark.parametrize("header", ["trial", "Trial.No", "pair", "k"])
def test_a_column_says_where_trials_begin(header):
    rows = [f"{trial},x,{output},1,{int(output == 'b')}" for trial, output in zip("112233", "abbcca", strict=True)]
    read = bp.read_tableaux([f"{header},input,output,frequency,A", *rows])
    assert read.tableau.tolist() == [0, 0, 1, 1, 2, 2]
    assert read.constraints == ("A",)
    same(bp.read_tableaux(read.to_frame()), read)


def test_homophones_survive_a_frame():
    read = bp.read_tableaux(["input,output,frequency,A", "x,a,1,1", ",b,2", "x,c,3,1", ",d,4"])
    assert bp.read_tableaux(read.to_frame()).tableau.tolist() == [0, 0, 1, 1]


def test_a_constraint_that_is_constant_in_new_tableaux_still_matches_the_grammar():
    table = bp.predict({"NoCoda": 1, "Max": 2, "Size": 5}, with_column("Size", TABLEAU + 1)).summary()
    assert table["predicted"][0] == pytest.approx(1 / (1 + np.exp(-1)))


@pytest.mark.parametrize("whole", [1, 100])
def test_proportions_give_a_mode_but_need_their_number_for_more(whole):
    shares = (whole * CLEAN["frequency"] / CLEAN.groupby("input")["frequency"].transform("sum")).round(6)
    table = CLEAN.assign(frequency=shares)
    priors = {"a": bp.normal(0, 1), "b": bp.normal(0, 2)}
    for analysis in (
        lambda: bp.fit(table),
        lambda: bp.compare(table, priors),
        lambda: bp.compare(CLEAN, priors, responses=table),
        lambda: bp.compare_constraints(table, method="map"),
        lambda: bp.cross_validate(table, unit="tableau"),
        lambda: bp.wug_test({"NoCoda": 1, "Max": 1}, table),
        lambda: bp.predict({"NoCoda": 1, "Max": 1}, table, temperature="infer"),
    ):
        with pytest.raises(bp.InputError, match=r"are proportions.*--observations"):
            analysis()
    assert "bic" not in bp.fit(table, method="map").facts
    counts = bp.fit(table.assign(frequency=shares * 210 / whole), method="map")
    given = bp.fit(table, method="map", observations=210)
    assert given.facts["bic"] == pytest.approx(counts.facts["bic"], abs=1e-3)
    with pytest.raises(bp.InputError, match="not proportions"):
        bp.fit(CLEAN, observations=10)


def test_praats_grammar_takes_its_frequencies_from_pairs():
    read = bp.read_trials(PAIRS, OT_GRAMMAR)
    assert read.constraints == ("NOCODA", 'Max "V" 1')
    assert read.rows[["output", "frequency"]].to_numpy().tolist() == [["pa!", 10], ["pat", 30]]
    assert read.violations.tolist() == [[0, 1], [1, 0]]
    with pytest.raises(bp.InputError, match=r"line 6.*no candidate 'p' for 'pat'"):
        bp.read_trials([line.replace("pa!", "p") for line in PAIRS], OT_GRAMMAR)
    with pytest.raises(bp.InputError, match=r"line 15.*the file ends"):
        bp.read_tableaux(OT_GRAMMAR[:-1])
    with pytest.raises(bp.InputError, match="--responses"):
        bp.read_tableaux(PAIRS)


def test_the_reference_slips(shared):
    folder = shared / "slips"
    fit = bp.fit(folder / "clean.csv", method="map")
    assert [*fit.summary()["weight"], fit.facts["log_likelihood"]] == pytest.approx([1.174, 1.806, -59.162], abs=1e-3)
    for name in (
        *("row_numbers.csv", "item_column.csv", "na_continues.csv", "negative_violations.csv", "asterisks.csv"),
        *("ot_help.txt", "hidden_first_sheet.xlsx", "stray_far_cell.xlsx"),
    ):
        same(bp.read_tableaux(folder / name), bp.read_tableaux(LINES))
    for name in ("total_column.csv", "total_row.csv", "lookalike_input.csv", "uncached_formulas.xlsx"):
        with pytest.raises(bp.InputError, match=r"(line|row) \d, column \d"):
            bp.read_tableaux(folder / name)
    assert bp.read_tableaux(folder / "nocoda.OTGrammar").violations.tolist() == [[0, 1], [1, 0]]
    assert bp.read_tableaux(folder / "pairs_of_three.csv").tableau.tolist() == [0, 0, 1, 1, 2, 2]


def test_a_repeated_row_gets_a_message():
    rows = ["input,output,frequency,*Coda", "pak,pa,3,0", "pak,pa,3,0", "pak,pak,1,1"]
    with pytest.raises(bp.InputError, match="Remove the repeated row"):
        bp.read_tableaux(rows)
