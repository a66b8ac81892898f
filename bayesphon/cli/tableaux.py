"""The commands that work on tableaux: `fit` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import grammars, shared
from bayesphon.cli.shared import app, argument, deliver, keep_input, option, prior_from, sampling
from bayesphon.errors import InputError

SIGMA = 10.0
TableauxFile = Annotated[
    Path, argument("TABLEAUX", "Candidates with frequencies and violations: CSV, OTSoft or Excel.")
]
Hypotheses = Annotated[
    list[Path], option("--priors", "FILE", "One hypothesis, named after its file. Give two or more.")
]
ExposureText = Annotated[
    str, option("--exposure", "D|LOW:HIGH", "Multiply the training by D, or give D a log-uniform prior.")
]


@app.command()
def fit(
    tableaux: TableauxFile,
    method: shared.Method = None,
    by: Annotated[
        str | None, option("--by", "COLUMN", "Give each participant (or other label) their own weights.")
    ] = None,
    mu: shared.Mu = None,
    sigma: shared.Sigma = None,
    priors: shared.PriorsFile = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    out: shared.Out = Path("fit-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Fit a grammar's weights to tableaux.

    P(output | input) is proportional to exp(-sum(weight * violations)). The log posterior is
    sum(frequency * log P) - sum((weight - mu)^2 / (2 sigma^2)), with every weight at least 0.
    """
    keep_input(out, tableaux)

    def analysis() -> Any:
        prior = prior_from(priors, mu, sigma, SIGMA, priors_format, allow_negative)
        return bp.fit(tableaux, prior, method=method, by=by, **sampling(seed, draws, max_draws))

    deliver(analysis, out, no_report, overwrite)


@app.command()
def compare(
    tableaux: TableauxFile,
    priors: Hypotheses,
    responses: Annotated[
        Path | None, option("--responses", "FILE", "What people answered after training on TABLEAUX.")
    ] = None,
    exposure: ExposureText = "1",
    learner: Annotated[str, option("--learner", "map|posterior", "Keep the best grammar, or all of them.")] = "map",
    lexicon: Annotated[
        Path | None, option("--lexicon", "FILE", "Weigh priors on a phonotactic grammar, given in place of TABLEAUX.")
    ] = None,
    features: grammars.MaybeFeatures = None,
    tiers: grammars.Tiers = None,
    mu: shared.Mu = None,
    sigma: shared.Sigma = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    out: shared.Out = Path("compare-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Weigh rival priors by their evidence.

    With --responses, a learner is trained on TABLEAUX under each prior, and the evidence is p(responses | training,
    prior). Without, it is p(frequencies | prior). For the report, all is run again with sigmas halved and doubled.
    """
    keep_input(out, tableaux)

    def analysis() -> Any:
        hypotheses = {
            name: prior_from(file, mu, sigma, grammars.SIGMA if lexicon else SIGMA, priors_format, allow_negative)
            for name, file in named_by_stem(priors).items()
        }
        options = {"sensitivity": not no_report, **sampling(seed, draws, max_draws)}
        if lexicon and responses is None and exposure == "1":
            grammar = grammars.constraints_of(tableaux, features, tiers)
            return bp.compare_phonotactics(grammar, lexicon, hypotheses, **options)
        if lexicon or features or tiers:
            raise InputError(
                "A phonotactic comparison takes --lexicon and --features, and no --responses or --exposure."
            )
        amount = number_or_range("--exposure", exposure)
        return bp.compare(tableaux, hypotheses, responses=responses, exposure=amount, learner=learner, **options)

    deliver(analysis, out, no_report, overwrite)


def named_by_stem(files: list[Path]) -> dict[str, Path]:
    named = {file.stem: file for file in files}
    for file in files:
        if named[file.stem] is not file:
            raise InputError(f"{file} and {named[file.stem]} would both be the hypothesis '{file.stem}'. Rename one.")
    return named


def number_or_range(flag: str, text: str) -> float | tuple[float, float]:
    try:
        low, colon, high = text.partition(":")
        return (float(low), float(high)) if colon else float(low)
    except ValueError:
        raise InputError(f"{flag} is '{text}'. Give a number such as 100, or a range such as 1:10000.") from None
