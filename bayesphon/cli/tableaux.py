"""The commands that make tableaux, and those that fit or apply a grammar to them."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli.app import Run, analysis
from bayesphon.cli.options import (
    TABLEAUX_SIGMA,
    AllowNegative,
    Answers,
    Cells,
    Chains,
    Columns,
    Family,
    FeaturesOrIPA,
    Method,
    Normals,
    OwnFamily,
    Prior,
    PriorsFormat,
    Sampler,
    Speakers,
    TableauxFile,
    Tiers,
    argument,
    numbers,
    option,
    roles,
)
from bayesphon.errors import InputError

Weights = Annotated[
    Path, argument("RESULT", "A folder that `fit` wrote, or a table of constraint and weight.")
]


@analysis
def tableaux(
    forms: Annotated[
        Path, argument("FORMS", "Columns input and output, and any labels and frequencies.")
    ],
    constraints: Annotated[
        Path, option("--constraints", "FILE", "Columns constraint, definition and perhaps tier.")
    ],
    features: FeaturesOrIPA = None,
    tiers: Tiers = None,
    changes: Annotated[
        Path | None,
        option(
            "--changes", "FILE", "Optional changes, such as k > tʃ / _ i, that generate candidates."
        ),
    ] = None,
    column: Columns = None,
) -> "bp.TableauxResult":
    """Work out tableaux from forms and definitions.

    Markedness is a star and a sequence: *[+dorsal][-back], *k i, *[-sonorant,+voice]# or
    *[αback][-αback]. Faithfulness is Max, Dep, Ident(voice) or *Map(k, tʃ), perhaps with a context
    in the input: Max[+nasal] / _ #.
    """
    files = {"features": features, "tiers": tiers, "changes": changes}
    return bp.make_tableaux(forms, constraints, columns=roles(column), **files)


@analysis
def fit(
    tableaux: TableauxFile,
    *,
    speakers: Speakers,
    cells: Cells = None,
    family: Family = "maxent",
    method: Method = None,
    prior: Prior,
    chains: Chains,
    run: Run,
) -> "bp.Fit":
    """Fit a grammar's weights to tableaux.

    In MaxEnt, P(output | input) is proportional to exp(-sum(weight * violations)). The log
    posterior is sum(frequency * log P) - sum((weight - mu)^2 / (2 sigma^2)), with every weight at
    least 0. Participants have their own weights, and items their own rates, wherever the data can
    show it.
    """
    options = speakers.options() | chains.options(run.seed)
    options |= {"cells": cells, "family": family, "method": method}
    return bp.fit(tableaux, prior.prior(TABLEAUX_SIGMA), **options)


@analysis
def predict(
    result: Weights,
    tableaux: TableauxFile,
    *,
    temperature: Annotated[
        str, option("--temperature", "T|infer", "Divide every harmony by T, or fit T.")
    ] = "1",
    answers: Answers,
    cells: Cells = None,
    family: OwnFamily = None,
    run: Run,
) -> "bp.Prediction":
    """Predict new tableaux from a grammar."""
    try:
        chosen = temperature if temperature == "infer" else float(temperature)
    except ValueError:
        raise InputError(
            f"--temperature is '{temperature}'. Give a number such as 1.5, or infer."
        ) from None
    options = answers.options() | {"cells": cells, "family": family, "seed": run.seed}
    return bp.predict(_opened(result), tableaux, temperature=chosen, **options)


@analysis
def wug(
    result: Weights,
    tableaux: Annotated[
        Path, argument("TABLEAUX", "The wug words, with the frequencies of speakers' answers.")
    ],
    *,
    groups: Annotated[
        Path | None,
        option(
            "--groups", "FILE", "Columns constraint and group. Also gives each group one shift."
        ),
    ] = None,
    speakers: Speakers,
    cells: Cells = None,
    family: OwnFamily = None,
    method: Sampler = None,
    chains: Chains,
    run: Run,
) -> "bp.WugTest":
    """Find the constraints that speakers over- or under-learn."""
    options = speakers.options() | chains.options(run.seed, method)
    options["responses" if speakers.responses is None else "test"] = tableaux
    return bp.wug_test(_opened(result), groups=groups, cells=cells, family=family, **options)


@analysis
def simulate(
    result: Weights,
    tableaux: TableauxFile,
    *,
    participants: Annotated[int, option("--participants", "N", "How many people answer.")] = 1,
    trials: Annotated[int, option("--trials", "N", "How often each answers each tableau.")] = 1,
    temperature: Annotated[float, option("--temperature", "T", "Divide every harmony by T.")] = 1.0,
    participant_sd: Annotated[
        float | None,
        option("--participant-sd", "S", "How much people's weights differ.  [default: as fitted]"),
    ] = None,
    item_sd: Annotated[
        float | None,
        option("--item-sd", "S", "How much items' log odds differ.  [default: as fitted]"),
    ] = None,
    family: OwnFamily = None,
    run: Run,
) -> "bp.Simulation":
    """Simulate responses from a grammar."""
    return bp.simulate(
        _opened(result),
        tableaux,
        participants=participants,
        trials=trials,
        temperature=temperature,
        participant_sd=participant_sd,
        item_sd=item_sd,
        family=family,
        seed=run.seed,
    )


@analysis
def constraints(
    tableaux: TableauxFile,
    *,
    grammars: Annotated[
        Path | None,
        option(
            "--grammars", "FILE", "Columns grammar and constraint.  [default: leave each one out]"
        ),
    ] = None,
    speakers: Speakers,
    cells: Cells = None,
    family: Family = "maxent",
    method: Annotated[
        str | None, option("--method", "auto|nuts|map", "map pools, and skips the evidence.")
    ] = None,
    prior: Prior,
    chains: Chains,
    run: Run,
) -> "bp.Selection":
    """Ask which constraints are needed.

    Constraint sets are compared by evidence, AIC, AICc, BIC and likelihood ratio.
    """
    options = speakers.options() | chains.options(run.seed)
    options |= {"cells": cells, "family": family, "method": method}
    return bp.compare_constraints(tableaux, grammars, prior.prior(TABLEAUX_SIGMA), **options)


@analysis
def crossvalidate(
    tableaux: TableauxFile,
    *,
    unit: Annotated[str, option("--unit", "token|tableau|item|participant", "What is held out.")],
    folds: Annotated[
        int | None, option("--folds", "K", "Use K folds.  [default: leave one out]")
    ] = None,
    speakers: Speakers,
    family: Family = "maxent",
    mu: Annotated[str, option("--mu", "M,M,...", "The means to try.")] = "0",
    sigma: Annotated[
        str, option("--sigma", "S,S,...", "The standard deviations to try with each.")
    ] = f"{TABLEAUX_SIGMA:g}",
    priors: Annotated[
        list[Path] | None, option("--priors", "FILE", "A priors file to try, in place of the grid.")
    ] = None,
    priors_format: PriorsFormat = None,
    allow_negative: AllowNegative = False,
    method: Annotated[
        str | None,
        option(
            "--method",
            "auto|nuts|map",
            "How each fold is fitted.  [default: map if nothing varies]",
        ),
    ] = None,
    chains: Chains,
    run: Run,
) -> "bp.Validation":
    """Rank priors by how well they predict held-out data."""
    mus = numbers("--mu", mu, float)
    sigmas = numbers("--sigma", sigma, float)
    if priors and len(mus) * len(sigmas) > 1:
        raise InputError(
            "With --priors, give one --mu and one --sigma: they cover what the files leave out."
        )
    normals = Normals(mus[0], sigmas[0], priors_format, allow_negative)
    tried = normals.named(priors or [], TABLEAUX_SIGMA)
    tried = tried or bp.normal_grid(mus, sigmas, allow_negative=allow_negative)
    options = speakers.options() | chains.options(run.seed) | {"family": family, "method": method}
    return bp.cross_validate(tableaux, tried, unit=unit, folds=folds, **options)


def _opened(path: Path) -> Any:
    return bp.load(path) if path.is_dir() else path
