"""The files that each command's result may have, so that a folder is refused before the work."""

from bayesphon.errors import check_choice

SUMMARY = "summary.json"
POSTERIOR = "posterior.nc"
REPORT = "report.html"

_MODEL = "weights predictions parameters slopes spreads cells check pooled_tableaux"
_PHONOTACTICS = "weights exceptions lengths grammar.txt features.txt tiers.txt"
_TABLES = {
    "tableaux": "tableaux candidates constraints pmap features.txt tiers.txt",
    "stimuli": "stimuli balance",
    "fit": f"{_MODEL} group_weights item_effects combinations modes",
    "compare": f"{_MODEL} comparison priors conditions bias apart curves sensitivity diagnostics",
    "predict": _MODEL,
    "wug": f"{_MODEL} shifts group_shifts combinations comparison",
    "simulate": "responses",
    "constraints": f"{_MODEL} needed comparison priors sensitivity",
    "crossvalidate": "validation units priors",
    "plan": "plan priors",
    "gcm": "similarities parameters priors",
    "weigh": f"{_PHONOTACTICS} parameters tests combinations",
    "learn": f"{_PHONOTACTICS} history tiers segments evaluation differences heldout",
    "chart": "segments features.txt lexicon.txt",
    "score": "scores violations",
    "evaluate": "evaluation differences",
    "generate": "scores",
    "ratings": "factors comparison parameters words constraints spreads effects learner",
    "syllabify": "words onsets.txt features.txt",
}
_USUAL_INPUTS = {
    *("priors.csv", "responses.csv", "words.csv", "heldout.csv", "segments.csv", "tiers.csv"),
    *("violations.csv", "tableaux.csv", "candidates.csv", "stimuli.csv", "cells.csv"),
    *("grammar.txt", "features.txt", "tiers.txt", "lexicon.txt", "onsets.txt"),
}


def possible_files(command: str | None) -> set[str]:
    """With no command, those of any result, but for names that people also give their inputs."""
    if command is None:
        return set().union(*map(possible_files, _TABLES)) - _USUAL_INPUTS
    check_choice("command", command, _TABLES)
    own = {name if "." in name else f"{name}.csv" for name in _TABLES[command].split()}
    return own | {SUMMARY, POSTERIOR, REPORT}
