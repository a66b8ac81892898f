"""The phonotactic commands: `weigh`, `score`, `evaluate`, `generate`, `learn` and `chart`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import shared
from bayesphon.cli.grammars import (
    SIGMA,
    FeaturesOrIPA,
    Lexicon,
    MaybeFeatures,
    TestWords,
    Tiers,
    Weighted,
    open_grammar,
)
from bayesphon.cli.shared import app, argument, deliver, option, prior_from, sampling
from bayesphon.errors import InputError

_READINGS = "auto|use|ignore"
_COUNTS = "Use the counts as numbers of different words, or ignore them as token frequencies."


@app.command()
def weigh(
    grammar: Annotated[
        Path, argument("GRAMMAR", "Constraints, one a line; or a folder from `learn`.")
    ],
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
        list[str] | None,
        option("--test", "CONSTRAINT|all", "Give this constraint a likelihood-ratio test."),
    ] = None,
    counts: Annotated[
        str | None, option("--counts", _READINGS, f"{_COUNTS}  [default: as learned, or use]")
    ] = None,
    out: shared.Out = Path("weigh-result"),
    seed: shared.Seed = 0,
    draws: shared.Draws = None,
    max_draws: shared.MaxDraws = None,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Fit a phonotactic grammar's weights to a lexicon.

    P(word | its length) is proportional to exp(-sum(weight * violations)), normalised exactly over
    all strings.
    """

    def analysis() -> Any:
        opened = open_grammar(grammar, features, tiers)
        asked = priors or allow_negative or mu is not None or sigma is not None
        prior = (
            prior_from(priors, mu, sigma, SIGMA, priors_format, allow_negative) if asked else None
        )
        tested = getattr(opened, "grammar", opened).names if test == ["all"] else test or ()
        options = sampling(seed, draws, max_draws)
        return bp.weigh(
            opened, lexicon, prior, method=method, test=tested, counts=counts, **options
        )

    deliver("weigh", analysis, out, no_report, overwrite)


@app.command()
def score(
    grammar: Weighted,
    words: TestWords,
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon", "FILE", "Add each word's neighbours in it, and its bigram log probability."
        ),
    ] = None,
    features: MaybeFeatures = None,
    tiers: Tiers = None,
    out: shared.Out = Path("score-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Give words their penalties, probabilities and violations."""

    def analysis() -> Any:
        return bp.score(open_grammar(grammar, features, tiers), words, lexicon=lexicon)

    deliver("score", analysis, out, no_report, overwrite)


@app.command()
def evaluate(
    grammar: Weighted,
    words: TestWords,
    lexicon: Annotated[
        Path, option("--lexicon", "FILE", "The words that the grammar was learned from.")
    ],
    legal: Annotated[
        str | None, option("--legal", "LABEL", "The label of legal words, if it is unusual.")
    ] = None,
    features: MaybeFeatures = None,
    tiers: Tiers = None,
    out: shared.Out = Path("evaluate-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Compare a grammar with n-grams and neighbourhood density.

    A column 'rating' in WORDS adds Spearman's correlation, and a column 'label' the AUC.
    """

    def analysis() -> Any:
        return bp.evaluate(
            open_grammar(grammar, features, tiers), words, lexicon, legal=legal, seed=seed
        )

    deliver("evaluate", analysis, out, no_report, overwrite)


@app.command()
def generate(
    grammar: Weighted,
    count: Annotated[int, option("--count", "N", "How many words.")] = 100,
    length: Annotated[
        int | None, option("--length", "N", "Their length.  [default: as in the lexicon]")
    ] = None,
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
    features: FeaturesOrIPA = None,
    tiers: Tiers = None,
    learn_tiers: Annotated[
        bool | None,
        option(
            "--learn-tiers/--no-learn-tiers", None, "Look for tiers.  [default: unless --tiers]"
        ),
    ] = None,
    counts: Annotated[str, option("--counts", _READINGS, _COUNTS)] = "auto",
    holdout: Annotated[
        float | None, option("--holdout", "SHARE", "Keep back, say, 0.1 of the words to test on.")
    ] = None,
    criterion: Annotated[
        str, option("--criterion", "evidence|gain|accuracy", "How to pick constraints.")
    ] = "evidence",
    max_constraints: Annotated[
        int | None, option("--max-constraints", "N", "Stop at this many.")
    ] = None,
    max_size: Annotated[
        int | None,
        option(
            "--max-size", "N", "The most matrices in a constraint.  [default: 3, or the tier's own]"
        ),
    ] = None,
    complements: Annotated[
        bool, option("--complements", None, "Allow one class [^F] in a constraint.")
    ] = False,
    start: Annotated[
        Path | None, option("--start", "GRAMMAR", "Constraints to begin with.")
    ] = None,
    limitation: Annotated[
        Path | None,
        option("--trigram-limitation", "FILE", "A trigram must contain one of these classes."),
    ] = None,
    sigma: Annotated[
        float | None,
        option("--sigma", "S", "Of each weight's prior.  [default: inferred for evidence, else 1]"),
    ] = None,
    resume: Annotated[
        bool, option("--resume", None, "Go on from where an interrupted run stopped.")
    ] = False,
    out: shared.Out = Path("learn-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Learn phonotactic tiers and constraints from a lexicon.

    The search is exact and deterministic. Until it ends, its progress is kept in DIR.checkpoint.
    """
    checkpoint = Path(f"{out.resolve()}.checkpoint")
    if checkpoint.exists() and not (resume or overwrite):
        raise InputError(
            f"{checkpoint}: holds an interrupted run. Go on with --resume, or start again with "
            "--overwrite."
        )

    def analysis() -> Any:
        return bp.learn(
            lexicon,
            _chart(lexicon, features, tiers, start),
            learn_tiers=False if learn_tiers is None and tiers else learn_tiers,
            counts=counts,
            holdout=holdout,
            criterion=criterion,
            max_constraints=max_constraints,
            max_size=max_size,
            complements=complements,
            start=start / "grammar.txt" if start and start.is_dir() else start,
            limitation=limitation,
            sigma=sigma,
            seed=seed,
            checkpoint=checkpoint,
            resume=resume,
        )

    deliver("learn", analysis, out, no_report, overwrite)
    checkpoint.unlink(missing_ok=True)


def _chart(lexicon: Path, features: Path | None, tiers: Path | None, start: Path | None) -> Any:
    """A folder to start from brings what the options leave out."""
    if start and start.is_dir():
        features = features or start / "features.txt"
        tiers = tiers or (start / "tiers.txt" if (start / "tiers.txt").is_file() else None)
    if tiers and not features:
        raise InputError(
            f"{tiers}: tiers are defined by features, so they need --features. `bayesphon chart "
            f"{lexicon}` writes the chart for words in IPA."
        )
    return bp.read_features(features, tiers) if features else None


@app.command()
def chart(
    lexicon: Annotated[
        Path,
        argument("LEXICON", "Words in IPA, one a line, with spaces between segments or without."),
    ],
    out: shared.Out = Path("chart-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Build a feature chart for words in IPA, to edit and pass back to `learn`."""
    deliver("chart", lambda: bp.make_chart(lexicon), out, no_report, overwrite)
