"""What every fit of weights has to say, whatever its likelihood."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesphon.errors import listing
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.results import Result
from bayesphon.results.result import PREDICTION_DRAWS
from bayesphon.tableaux.identification import Identification, spelled

_CLEARLY = 0.975  # one weight is heavier than another in this share of draws, or else they tie
_SAME = 1e-3  # best weights this close tie
EDIT = 0.0051  # a weight that has moved by more than this has not just been rounded
_SHOWN = 6


def combination_tables(found: Identification, names: Sequence[str], draws: np.ndarray) -> dict[str, pd.DataFrame]:
    """`combinations`: the sums that the data fix, of [draw, term] values that they do not."""
    if not len(found.combinations):
        return {}
    sums = draws @ found.combinations.T
    table = pd.DataFrame({"combination": [spelled(one, names) for one in found.combinations], "value": sums.mean(0)})
    if len(sums) > 1:
        table["low"], table["high"] = np.quantile(sums, INTERVAL, axis=0)
    return {"combinations": table}


def fit_sentences(result: Result) -> list[str]:
    weights = result.tables["weights"]
    facts = result.facts
    known = weights[weights["identified"] == "yes"] if "identified" in weights else weights
    said = _identification(result) + _heaviest(result, known)
    if "log_evidence" in facts:
        said.append(
            f"The log evidence is {facts['log_evidence']:.2f} ± {max(facts['log_evidence_se'], 0.01):.2f}, and the "
            f"log-likelihood at the parameters' means is {facts['log_likelihood']:.2f}."
        )
    elif "no_evidence" in facts:
        said.append(f"The weights have converged, but there is no log evidence. {facts['no_evidence']}")
    else:
        said.append(f"The log-likelihood is {facts['log_likelihood']:.3f}.")
        if len(zeros := known["constraint"][known["weight"] == 0]):
            said.append(f"The best grammar gives no weight at all to {listing(zeros)}.")
    if facts.get("undetermined"):
        said.append(
            f"The data do not determine {listing(facts['undetermined'])}: other values fit exactly as well. "
            "A finite sigma picks one set."
        )
    return said


def _identification(result: Result) -> list[str]:
    weights = result.tables["weights"]
    if "identified" not in weights:
        return []
    said = []
    if len(names := weights["constraint"][weights["identified"] == "not tested"]):
        said.append(f"No competing candidates differ on {listing(names)}, so there the data say nothing.")
    if len(names := weights["constraint"][weights["identified"] == "in combination"]):
        said.append(
            f"The data do not identify the weights of {listing(names, 20)} one by one: others can make up for any "
            "change in them, so their values depend on the prior and are no finding."
        )
    if (combinations := result.tables.get("combinations")) is not None:
        sums = [f"{row['combination']} = {_figure(row, 'value')}" for _, row in combinations.head(_SHOWN).iterrows()]
        rest = ", and more in combinations.csv" if len(combinations) > _SHOWN else ""
        said.append(f"What the data do identify: {'; '.join(sums)}{rest}.")
    return said


def _heaviest(result: Result, known: pd.DataFrame) -> list[str]:
    if known.empty:
        return []
    top = known["weight"].idxmax()
    if result.posterior is None:
        tied = known["weight"].to_numpy() > known["weight"][top] - _SAME
    else:
        draws = result.draws("weight", PREDICTION_DRAWS)
        tied = np.mean(draws[:, [top]] > draws[:, known.index], axis=0) < _CLEARLY
    among = "" if len(known) == len(result.tables["weights"]) else " identified"
    figure = _figure(known.loc[top], "weight")
    if tied.sum() == 1:
        return [f"The heaviest{among} constraint is {known['constraint'][top]}, at {figure}."]
    names = listing(known[tied].sort_values("weight", ascending=False, kind="stable")["constraint"])
    if result.posterior is None:
        return [f"The heaviest{among} constraints tie, at {figure}: {names}."]
    return [
        f"No{among} constraint is clearly the heaviest: {names} tie within their uncertainty. The first is {figure}."
    ]


def _figure(row: pd.Series, column: str) -> str:
    interval = f" (95% interval {row['low']:.2f} to {row['high']:.2f})" if "low" in row else ""
    return f"{row[column]:.2f}{interval}"
