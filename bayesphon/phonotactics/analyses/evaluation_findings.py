"""What the tables of an evaluation say."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesphon.results.prose import probability

GRAMMAR = "grammar"


def evaluation_sentences(tables: Mapping[str, pd.DataFrame], words: str) -> list[str]:
    """For each measure, the grammar against the best baseline. `words` says what was tested on."""
    table = tables["evaluation"].set_index("model")
    differences = tables["differences"].set_index(["measure", "model"])
    measures = differences.index.unique(0)
    judged = len(measures) > 1  # the words have ratings or labels
    ours = table.loc[GRAMMAR]
    said = []
    for measure in measures:
        if np.isnan(ours[measure]):
            said.append(f"The grammar gives every word the same penalty, so it has no {measure}.")
            continue
        value = _figure(ours[measure], measure)
        low = _figure(ours[f"{measure}_low"], measure)
        high = _figure(ours[f"{measure}_high"], measure)
        sentence = f"{_subject(measure, words)} is {value} (95% interval {low} to {high})."
        baselines = table[measure].drop(GRAMMAR).dropna()
        if measure == "nats" and judged:
            sentence += (
                " Some of these words are meant to be bad, so a lower cost need not be better."
            )
        elif len(baselines):
            sentence += " " + _against_the_best(measure, baselines, differences)
        said.append(sentence)
    return said


def _against_the_best(measure: str, baselines: pd.Series, differences: pd.DataFrame) -> str:
    sign = -1 if measure == "nats" else 1  # a cost is better when it is lower
    best = (sign * baselines).idxmax()
    interval = differences.loc[(measure, best), ["low", "high"]]
    least_lead, most_lead = sorted(sign * interval)
    if least_lead > 0:
        verdict = "better"
    elif most_lead < 0:
        verdict = "worse"
    else:
        verdict = "neither clearly better nor worse"
    figure = _figure(baselines[best], measure)
    return f"That is {verdict} than the best baseline, {best}, at {figure}."


def _figure(value: float, measure: str) -> str:
    if not measure.startswith("auc"):
        return f"{value:.2f}"
    # An AUC is a share of pairs of words, so it can be exactly 0 or 1.
    return f"{value:g}" if value in (0, 1) else probability(value)


def _subject(measure: str, words: str) -> str:
    if measure == "nats":
        return f"On {words}, the grammar's mean cost in nats, given a word's length,"
    if measure == "spearman":
        return "Its Spearman correlation with the ratings"
    rivals = "all others" if measure == "auc" else repr(measure.removeprefix("auc_"))
    return f"Its AUC for legal words against {rivals}"
