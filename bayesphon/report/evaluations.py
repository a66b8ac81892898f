"""A phonotactic grammar beside its baselines."""

from bayesphon import plot
from bayesphon.plot.phonotactics import baseline_figures
from bayesphon.report.page import Part, Picture, Section, Table
from bayesphon.results import Result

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


def sections(result: Result) -> list[Section]:
    parts: list[Part] = [
        _MODELS,
        Picture(plot.baselines(result), _INTERVALS, "baselines"),
        Table(baseline_figures(result), "evaluation", "The figures"),
        Table(result.tables["differences"], "differences", _DIFFERENCES),
    ]
    return [Section("Beside the baselines", parts)]
