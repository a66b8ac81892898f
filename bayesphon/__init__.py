"""Bayesian MaxEnt phonology. docs/api.md lists these names by task.

Names are imported on first use, so that `bayesphon --help` does not wait for JAX.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "errors": ["BayesphonError", "ConvergenceError", "InfiniteOptimumError", "InputError"],
    "model": ["Model"],
    "progress": ["watch"],
    "priors": ["Priors", "normal", "read_priors"],
    "tableaux": ["Tableaux", "read_tableaux"],
    "inference": ["Evidence", "Mode", "Posterior", "find_mode", "find_modes", "sample"],
    "results": ["Result"],
    "analyses.fitting": ["Fit", "fit"],
    "analyses.predicting": ["Prediction", "predict", "simulate", "wug_test"],
    "analyses.evidence_table": ["Comparison"],
    "analyses.comparing": ["compare", "learning_curve"],
    "perception": ["GCM", "mean_bias", "read_changes", "read_confusions", "read_stimuli", "sigma_bias"],
    "analyses.perceiving": ["GCMFit", "fit_gcm"],
    "phonotactics": ["Chart", "Constraint", "Grammar", "read_features", "read_grammar", "read_groups", "read_lexicon"],
    "analyses.weighing": ["PhonotacticFit", "compare_phonotactics", "weigh"],
    "analyses.scoring": ["Scores", "generate", "score"],
    "analyses.learning": ["learn"],
    "analyses.rating": ["RatingsFit", "fit_ratings"],
    "analyses.syllabifying": ["syllabify"],
    "analyses.selecting": ["Selection", "compare_constraints"],
    "analyses.validating": ["Validation", "cross_validate", "normal_grid"],
    "analyses.planning": ["Plan", "plan"],
    "saving": ["check_folder", "load", "save"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("bayesphon")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesphon' has no attribute '{name}'")
    return getattr(import_module(f"bayesphon.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
