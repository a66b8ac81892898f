"""What every fit of weights has to say, whatever its likelihood."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesphon.errors import listing
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.results import Result
from bayesphon.results.estimate import with_error
from bayesphon.results.prose import parameters_in_words
from bayesphon.results.result import PREDICTION_DRAWS
from bayesphon.tableaux.identification import Identification, spelled

_CLEARLY = 0.975  # one weight is heavier than another in this share of draws, or else they tie
_SAME = 1e-3  # best weights this close tie
EDIT = 0.0051  # a weight that has moved by more than this has not just been rounded
_SHOWN = 6  # combinations in a sentence


def combination_tables(
    found: Identification, names: Sequence[str], draws: np.ndarray
) -> dict[str, pd.DataFrame]:
    """`combinations`: the sums that the data fix, of [draw, term] values that they do not."""
    if not len(found.combinations):
        return {}
    sums = draws @ found.combinations.T
    spellings = [spelled(combination, names) for combination in found.combinations]
    table = pd.DataFrame({"combination": spellings, "value": sums.mean(axis=0)})
    if len(sums) > 1:
        table["low"], table["high"] = np.quantile(sums, INTERVAL, axis=0)
    return {"combinations": table}


def fit_sentences(result: Result) -> list[str]:
    """Which weights the data identify, which is the heaviest, and how well they fit."""
    facts = result.facts
    known = result.tables["weights"]
    if "identified" in known:
        known = known[known["identified"] == "yes"]
    said = _identification(result) + _heaviest(result, known)
    if "log_evidence" in facts:
        evidence = with_error(facts["log_evidence"], facts["log_evidence_se"])
        said.append(
            f"The log evidence is {evidence}, and the log-likelihood at the parameters' means is "
            f"{facts['log_likelihood']:.2f}."
        )
    elif "no_evidence" in facts:
        said.append(
            f"The weights have converged, but there is no log evidence. {facts['no_evidence']}"
        )
    else:
        said.append(f"The log-likelihood is {facts['log_likelihood']:.3f}.")
        zeros = known["constraint"][known["weight"] == 0]
        if len(zeros):
            said.append(f"The best grammar gives no weight at all to {listing(zeros)}.")
    if facts.get("undetermined"):
        undetermined = parameters_in_words(facts["undetermined"])
        said.append(
            f"The data do not determine {undetermined}: other values fit exactly as well. A finite "
            "sigma picks one set."
        )
    return said


def _identification(result: Result) -> list[str]:
    weights = result.tables["weights"]
    if "identified" not in weights:
        return []
    untested = weights["constraint"][weights["identified"] == "not tested"]
    confounded = weights["constraint"][weights["identified"] == "in combination"]
    combinations = result.tables.get("combinations")
    said = []
    if len(untested):
        said.append(
            f"No competing candidates differ on {listing(untested)}, so there the data say nothing."
        )
    if len(confounded):
        said.append(
            f"The data do not identify the weights of {listing(confounded, 20)} one by one: others "
            "can make up for any change in them, so their values depend on the prior and are no "
            "finding."
        )
    if combinations is not None:
        shown = combinations.head(_SHOWN).iterrows()
        sums = "; ".join(f"{row['combination']} = {_figure(row, 'value')}" for _, row in shown)
        rest = ", and more in combinations.csv" if len(combinations) > _SHOWN else ""
        said.append(f"What the data do identify: {sums}{rest}.")
    return said


def _heaviest(result: Result, known: pd.DataFrame) -> list[str]:
    """`known` has the rows of the identified weights, indexed by their places in the grammar."""
    if known.empty:
        return []
    top = known["weight"].idxmax()
    if result.posterior is None:
        tied = known["weight"].to_numpy() > known["weight"][top] - _SAME
    else:
        draws = result.draws("weight", PREDICTION_DRAWS)
        top_is_heavier = draws[:, [top]] > draws[:, known.index]
        tied = np.mean(top_is_heavier, axis=0) < _CLEARLY
    all_known = len(known) == len(result.tables["weights"])
    noun = "constraint" if all_known else "identified constraint"
    figure = _figure(known.loc[top], "weight")
    if tied.sum() == 1:  # with itself
        return [f"The heaviest {noun} is {known['constraint'][top]}, at {figure}."]
    in_order = known[tied].sort_values("weight", ascending=False, kind="stable")
    names = listing(in_order["constraint"])
    if result.posterior is None:
        return [f"The heaviest {noun}s tie, at {figure}: {names}."]
    return [
        f"No {noun} is clearly the heaviest: {names} tie within their uncertainty. The first is "
        f"{figure}."
    ]


def _figure(row: pd.Series, column: str) -> str:
    interval = f" (95% interval {row['low']:.2f} to {row['high']:.2f})" if "low" in row else ""
    return f"{row[column]:.2f}{interval}"
