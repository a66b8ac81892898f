"""A methods paragraph, written from what a result records."""

import os
from collections.abc import Callable

from bayesphon.paper import experiments, grammars, judgements, words
from bayesphon.paper.inference import software_sentence
from bayesphon.paper.references import references
from bayesphon.results import Result
from bayesphon.saving import as_result
from bayesphon.tableaux.analyses.agreement import is_experiment


def _comparison(result: Result) -> list[str]:
    if is_experiment(result):
        return experiments.comparison(result)
    is_phonotactic = "lexicon" in result.settings
    return words.comparison(result) if is_phonotactic else grammars.comparison(result)


def _plan(result: Result) -> list[str]:
    return experiments.plan(result) if is_experiment(result) else grammars.plan(result)


def _plain(result: Result) -> list[str]:
    """A simulation, or a result that a user's own program put together."""
    is_simulation = {"participants", "trials", "temperature", "seed"} <= set(result.settings)
    return grammars.simulation(result) if is_simulation else []


_WRITERS: dict[str, Callable[[Result], list[str]]] = {
    "result": _plain,
    "fit": grammars.fit,
    "prediction": grammars.prediction,
    "comparison": _comparison,
    "selection": grammars.selection,
    "validation": grammars.validation,
    "plan": _plan,
    "gcm": judgements.confusions,
    "ratings": judgements.ratings,
    "phonotactics": words.grammar,
    "scores": words.scores,
    "evaluation": words.evaluation,
    "chart": words.chart,
    "syllables": words.syllables,
    "tableaux": words.tableaux,
    "stimuli": words.stimuli,
}


def methods(result: Result | str | os.PathLike[str]) -> str:
    """Describe how a result was made: its model, priors, variation, sampler, checks and versions.

    Args:
        result: What an analysis returned, or a folder that holds a saved one.

    Returns:
        Markdown: one paragraph, and the references that it cites.

    Example, after `bayesphon example wug wug`:
        >>> text = bp.methods(bp.fit("wug/lexicon.csv", bp.normal(0, 5), method="map"))
        >>> "a normal prior with mean 0 and standard deviation 5" in text
        True
    """
    result = as_result(result)
    paragraph = " ".join([*_WRITERS[result.kind](result), software_sentence(result)])
    return "\n\n".join(["# Methods", paragraph, "## References", *references(paragraph)]) + "\n"
