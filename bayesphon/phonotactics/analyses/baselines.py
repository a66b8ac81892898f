"""What the tables of an evaluation say: in findings, in methods and in a report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesphon.results import Result
from bayesphon.results.parts import Drawing, Part, Section, Table
from bayesphon.results.prose import joined, probability

GRAMMAR = "grammar"
_MEASURES = {
    "nats": "a word's mean cost in nats given its length",
    "spearman": "the Spearman correlation with the ratings",
    "auc": "the area under the ROC curve for legal against illegal words",
}
_MODELS = (
    "The n-grams are over segments, with Kneser-Ney smoothing. Neighbours are the lexicon's words "
    "that are one substitution, insertion or deletion away. Nats are a word's mean cost given its "
    "length. Correlations and AUCs use the grammar's penalty, and the n-grams' log probability."
)
_INTERVALS = (
    "The grammar and its baselines, with 95% bootstrap intervals over words. They take the grammar "
    "and the lexicon as given."
)
_DIFFERENCES = (
    "The grammar less each baseline, on the same resamples. Judge by these, not by overlapping "
    "intervals."
)
BASELINE_CAPTIONS = {
    "evaluation": "The grammar and its baselines, with bootstrap intervals.",
    "differences": "The grammar less each baseline, on the same resamples.",
}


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


def baseline_methods(result: Result) -> list[str]:
    table = result.tables["evaluation"]
    measures = joined([text for name, text in _MEASURES.items() if name in table])
    has_judgements = "spearman" in table or "auc" in table
    neighbours = ", and beside neighbourhood density" if has_judgements else ""
    return [
        "The grammar was set beside unigram, bigram and trigram models with interpolated "
        f"Kneser–Ney smoothing{neighbours}, by {measures}.",
        "The 95% intervals are by bootstrap over words, and take the grammar as given.",
    ]


def baseline_sections(result: Result) -> list[Section]:
    parts: list[Part] = [
        _MODELS,
        Drawing("baselines", _INTERVALS),
        Table(baseline_figures(result), "evaluation", "The figures"),
        Table(result.tables["differences"], "differences", _DIFFERENCES),
    ]
    return [Section("Beside the baselines", parts)]


def baseline_figures(result: Result) -> pd.DataFrame:
    """A row for each `measure` and `model`, with `value`, `low` and `high`."""
    table = result.tables["evaluation"]
    parts = {}
    for measure in result.tables["differences"]["measure"].unique():
        own = table[["model", measure, f"{measure}_low", f"{measure}_high"]]
        parts[measure] = own.set_axis(["model", "value", "low", "high"], axis=1)
    return pd.concat(parts, names=["measure"]).reset_index(0).dropna(subset="value")
