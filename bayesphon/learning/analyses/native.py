"""Learners who start from a fitted native grammar."""

import os

import numpyro.distributions as dist

from bayesphon.errors import InputError
from bayesphon.kit.priors import normal
from bayesphon.kit.priors.named import NativePrior
from bayesphon.phonotactics.analyses.result import PhonotacticFit
from bayesphon.results import Result
from bayesphon.results.result import PREDICTION_DRAWS
from bayesphon.tableaux.analyses.fit import Fit
from bayesphon.tableaux.model.grammar import DEFAULT_SIGMA
from bayesphon.tableaux.summary.sentences import family_name


def native_prior(
    grammar: Result,
    sigma: float = DEFAULT_SIGMA,
    *,
    default: dist.Distribution | None = None,
    allow_negative: bool = False,
) -> NativePrior:
    """A prior for learners who start from a fitted grammar, such as that of their own language.

    Each weight's mu is the grammar's weight. If the grammar was sampled, its uncertainty is carried
    through.

    Args:
        grammar: A result of `fit`, `weigh` or `learn`. Its constraints are matched by name, and
            any that the experiment lacks are left out.
        sigma: How far training may move each weight.
        default: The prior on the constraints that the grammar lacks. By default mu is 0, with the
            same sigma.
        allow_negative: Do not truncate at 0.

    Returns:
        A prior, for `compare`, `plan` or `learning_curve`.

    Example, after `bayesphon example wug wug`:
        >>> bp.native_prior(bp.fit("wug/lexicon.csv", method="map"), sigma=1)
        Normal(mu from the grammar fitted to wug/lexicon.csv, sigma 1), at least 0
    """
    if not isinstance(grammar, Fit | PhonotacticFit):
        what = type(grammar).__name__
        if isinstance(grammar, Result):
            what = f"result of the kind '{grammar.kind}'"
        raise InputError(
            f"A {what} is no grammar for learners to start from. Give a result of `fit` or `weigh`."
        )
    table = grammar.tables["weights"]
    if isinstance(grammar, Fit):
        names = table["constraint"].tolist()
        draws = grammar.weight_draws()
    else:
        names = grammar.grammar.names
        draws = table["weight"].to_numpy()[None]
        if grammar.posterior is not None:
            draws = grammar.draws("weight", PREDICTION_DRAWS)
    around = normal(0.0, sigma, allow_negative=allow_negative)
    data = grammar.settings.get("tableaux") or grammar.settings.get("lexicon", "")
    return NativePrior(
        names, draws, around, default or around, os.fspath(data), family_name(grammar)
    )
