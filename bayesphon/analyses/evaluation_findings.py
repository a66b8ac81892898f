"""What the tables of an evaluation say."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

GRAMMAR = "grammar"


def evaluation_sentences(tables: Mapping[str, pd.DataFrame], words: str) -> list[str]:
    """For each measure, the grammar against the best of the baselines. `words` says what was tested on."""
    table = tables["evaluation"].set_index("model")
    differences = tables["differences"].set_index(["measure", "model"])
    judged = len(differences.index.unique(0)) > 1
    said = []
    for measure in differences.index.unique(0):
        sign = -1 if measure == "nats" else 1
        ours = table.loc[GRAMMAR]
        rivals = table[measure].drop(GRAMMAR).dropna()
        if np.isnan(ours[measure]):
            said.append(f"The grammar gives every word the same penalty, so it has no {measure}.")
            continue
        digits = 3 if measure.startswith("auc") else 2
        value, least, most = (f"{ours[measure + end]:.{digits}f}" for end in ("", "_low", "_high"))
        sentence = f"{_subject(measure, words)} is {value} (95% interval {least} to {most})."
        if measure == "nats" and judged:
            sentence += " Some of these words are meant to be bad, so a lower cost need not be better."
        elif len(rivals):
            best = (sign * rivals).idxmax()
            low, high = sorted(sign * differences.loc[(measure, best), ["low", "high"]])
            verdict = "better" if low > 0 else "worse" if high < 0 else "neither clearly better nor worse"
            sentence += f" That is {verdict} than the best baseline, {best}, at {rivals[best]:.{digits}f}."
        said.append(sentence)
    return said


def _subject(measure: str, words: str) -> str:
    if measure == "nats":
        return f"On {words}, the grammar's mean cost in nats, given a word's length,"
    if measure == "spearman":
        return "Its Spearman correlation with the ratings"
    rivals = "all others" if measure == "auc" else repr(measure.removeprefix("auc_"))
    return f"Its AUC for legal words against {rivals}"
