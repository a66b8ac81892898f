"""The `ratings` command."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli.app import Run, analysis
from bayesphon.cli.options import (
    PHONOTACTIC_SIGMA,
    Chains,
    Chart,
    Columns,
    Sampler,
    argument,
    option,
    roles,
)
from bayesphon.errors import InputError, suggestion


@analysis
def ratings(
    ratings: Annotated[
        Path, argument("RATINGS", "Columns word and rating; perhaps participant, item, covariates.")
    ],
    *,
    grammar: Annotated[
        Path | None,
        option(
            "--grammar",
            "GRAMMAR",
            "A grammar file with weights, or a folder from `weigh` or `learn`.",
        ),
    ] = None,
    chart: Chart,
    groups: Annotated[
        Path | None, option("--groups", "FILE", "Columns constraint and group.")
    ] = None,
    hobble: Annotated[
        list[str] | None, option("--hobble", "GROUP", "Infer a factor on this group's weights.")
    ] = None,
    covariate: Annotated[
        list[str] | None, option("--covariate", "COLUMN", "A predictor; A:B is an interaction.")
    ] = None,
    column: Columns = None,
    no_slopes: Annotated[
        bool, option("--no-slopes", None, "Give participants their own intercepts only.")
    ] = False,
    scale: Annotated[
        str | None,
        option(
            "--scale", "continuous|ordinal|binary", "The kind of rating.  [default: by its values]"
        ),
    ] = None,
    max_factor: Annotated[
        float, option("--max-factor", "F", "A factor's prior is uniform from 0 to F.")
    ] = 1.0,
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon",
            "FILE",
            "Learn the weights from this, and also test a bias in that learner.",
        ),
    ] = None,
    sigma: Annotated[
        float, option("--sigma", "S", "That learner's usual sigma.")
    ] = PHONOTACTIC_SIGMA,
    method: Sampler = None,
    chains: Chains,
    run: Run,
) -> "bp.RatingsFit":
    """Explain ratings of words by a grammar's penalties.

    rating = intercept - slope * penalty + covariates + participant + item, where the weights of
    each hobbled group are multiplied by its factor. The evidence compares factor 1, factor 0 and a
    free factor.
    """
    if bool(groups) != bool(hobble) or not (grammar or (covariate and not groups)):
        raise InputError(
            "Give --grammar GRAMMAR (or only covariates); and to hobble, both --groups and "
            "--hobble."
        )
    weighted: Any = grammar and chart.open(grammar)
    known = bp.read_groups(groups, getattr(weighted, "grammar", weighted)) if groups else {}
    for name in hobble or ():
        if name not in known:
            raise InputError(
                f"{groups}: no constraint is in the group '{name}'. {suggestion(name, known)}"
            )
    return bp.fit_ratings(
        ratings,
        weighted,
        hobble={name: known[name] for name in hobble or ()},
        covariates=covariate or (),
        columns=roles(column),
        slopes=not no_slopes,
        scale=scale,
        max_factor=max_factor,
        lexicon=lexicon,
        sigma=sigma,
        **chains.options(run.seed, method),
    )
