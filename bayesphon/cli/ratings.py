"""The commands for rating studies: `ratings` and `syllabify`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import grammars, shared
from bayesphon.cli.shared import app, argument, deliver, option, roles, sampling
from bayesphon.errors import InputError, suggestion


@app.command()
def ratings(
    ratings: Annotated[
        Path, argument("RATINGS", "Columns word and rating; perhaps participant, item, covariates.")
    ],
    grammar: Annotated[
        Path | None,
        option(
            "--grammar",
            "GRAMMAR",
            "A grammar file with weights, or a folder from `weigh` or `learn`.",
        ),
    ] = None,
    features: grammars.MaybeFeatures = None,
    tiers: grammars.Tiers = None,
    groups: Annotated[
        Path | None, option("--groups", "FILE", "Columns constraint and group.")
    ] = None,
    hobble: Annotated[
        list[str] | None, option("--hobble", "GROUP", "Infer a factor on this group's weights.")
    ] = None,
    covariate: Annotated[
        list[str] | None, option("--covariate", "COLUMN", "A predictor; A:B is an interaction.")
    ] = None,
    column: shared.Columns = None,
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
    sigma: Annotated[float, option("--sigma", "S", "That learner's usual sigma.")] = grammars.SIGMA,
    method: shared.Sampler = None,
    out: shared.Out = Path("ratings-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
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

    def analysis() -> Any:
        weighted: Any = grammar and grammars.open_grammar(grammar, features, tiers)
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
            **sampling(seed, draws, max_draws, method),
        )

    deliver("ratings", analysis, out, no_report, overwrite)


@app.command()
def syllabify(
    words: grammars.TestWords,
    onsets: Annotated[
        Path | None, option("--onsets", "FILE", "Onsets, one a line.  [default: inferred]")
    ] = None,
    vowels: Annotated[
        str | None, option("--vowels", '"a e i"', "The nuclei.  [default: [+syllabic]]")
    ] = None,
    codas: Annotated[
        str, option("--codas", '"ng x"', "With both of those, consonants in no onset.")
    ] = "",
    features: Annotated[
        Path | None, option("--features", "FILE", "A chart, to be extended to the codas.")
    ] = None,
    out: shared.Out = Path("syllabify-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Mark codas by maximal onset.

    Words in IPA get a chart with codas. English in plain ARPAbet comes out in the symbols of
    `example english`.
    """

    def analysis() -> Any:
        chart = bp.read_features(features) if features else None
        return bp.syllabify(words, onsets=onsets, vowels=vowels, codas=codas, chart=chart)

    deliver("syllabify", analysis, out, no_report, overwrite)
