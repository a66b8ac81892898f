"""The commands that work on phonotactic grammars: `weigh`, `score`, `generate` and `learn`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import shared
from bayesphon.cli.grammars import (
    SIGMA,
    Features,
    Lexicon,
    MaybeFeatures,
    Tiers,
    Weighted,
    constraints_of,
    open_grammar,
)
from bayesphon.cli.shared import app, argument, deliver, option, prior_from, sampling
from bayesphon.errors import InputError


@app.command()
def weigh(
    grammar: Annotated[Path, argument("GRAMMAR", "Constraints, one a line; or a folder from `learn`.")],
    lexicon: Lexicon,
    features: MaybeFeatures = None,
    tiers: Tiers = None,
    method: shared.Method = None,
    mu: shared.Mu = None,
    sigma: shared.Sigma = None,
    priors: shared.PriorsFile = None,
    priors_format: shared.PriorsFormat = None,
    allow_negative: shared.AllowNegative = False,
    test: Annotated[
        list[str] | None, option("--test", "CONSTRAINT|all", "Give this constraint a likelihood-ratio test.")
    ] = None,
    out: shared.Out = Path("weigh-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Fit a phonotactic grammar's weights to a lexicon.

    P(word | its length) is proportional to exp(-sum(weight * violations)), normalised exactly over all strings.
    """

    def analysis() -> Any:
        constraints = constraints_of(grammar, features, tiers)
        prior = prior_from(priors, mu, sigma, SIGMA, priors_format, allow_negative)
        tested = constraints.names if test == ["all"] else test or ()
        return bp.weigh(constraints, lexicon, prior, method=method, test=tested, **sampling(seed, draws, max_draws))

    deliver("weigh", analysis, out, no_report, overwrite)


@app.command()
def score(
    grammar: Weighted,
    words: Annotated[Path, argument("WORDS", "One word a line, or a table with a 'word' column.")],
    features: MaybeFeatures = None,
    tiers: Tiers = None,
    out: shared.Out = Path("score-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Give words their penalties and probabilities."""
    deliver("score", lambda: bp.score(open_grammar(grammar, features, tiers), words), out, no_report, overwrite)


@app.command()
def generate(
    grammar: Weighted,
    count: Annotated[int, option("--count", "N", "How many words.")] = 100,
    length: Annotated[int | None, option("--length", "N", "Their length.  [default: as in the lexicon]")] = None,
    features: MaybeFeatures = None,
    tiers: Tiers = None,
    out: shared.Out = Path("generate-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Draw random words from a phonotactic grammar."""

    def analysis() -> Any:
        return bp.generate(open_grammar(grammar, features, tiers), count, length=length, seed=seed)

    deliver("generate", analysis, out, no_report, overwrite)


@app.command()
def learn(
    lexicon: Lexicon,
    features: Features,
    tiers: Tiers = None,
    criterion: Annotated[str, option("--criterion", "evidence|gain|accuracy", "How to pick constraints.")] = "evidence",
    max_constraints: Annotated[int | None, option("--max-constraints", "N", "Stop at this many.")] = None,
    max_size: Annotated[
        int | None, option("--max-size", "N", "The most matrices in a constraint.  [default: 3, or the tier's own]")
    ] = None,
    complements: Annotated[bool, option("--complements", None, "Allow one class [^F] in a constraint.")] = False,
    start: Annotated[Path | None, option("--start", "GRAMMAR", "Constraints to begin with.")] = None,
    limitation: Annotated[
        Path | None, option("--trigram-limitation", "FILE", "A trigram must contain one of these classes.")
    ] = None,
    sigma: Annotated[float, option("--sigma", "S", "The standard deviation of each weight's prior.")] = SIGMA,
    resume: Annotated[bool, option("--resume", None, "Go on from where an interrupted run stopped.")] = False,
    out: shared.Out = Path("learn-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Learn phonotactic constraints from a lexicon.

    The search is exact and deterministic. Until it ends, its progress is kept in DIR.checkpoint.
    """
    checkpoint = Path(f"{out.resolve()}.checkpoint")
    if checkpoint.exists() and not (resume or overwrite):
        raise InputError(
            f"{checkpoint}: holds an interrupted run. Go on with --resume, or start again with --overwrite."
        )

    def analysis() -> Any:
        return bp.learn(
            lexicon,
            bp.read_features(features, tiers),
            criterion=criterion,
            max_constraints=max_constraints,
            max_size=max_size,
            complements=complements,
            start=start / "grammar.txt" if start and start.is_dir() else start,
            limitation=limitation,
            sigma=sigma,
            checkpoint=checkpoint,
            resume=resume,
        )

    deliver("learn", analysis, out, no_report, overwrite)
    checkpoint.unlink(missing_ok=True)
