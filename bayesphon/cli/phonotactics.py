"""The commands that work on words and phonotactic grammars."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli.app import Run, analysis
from bayesphon.cli.options import (
    PHONOTACTIC_SIGMA,
    Chains,
    Chart,
    FeaturesOrIPA,
    Lexicon,
    Method,
    Prior,
    TestWords,
    Tiers,
    Weighted,
    argument,
    option,
)
from bayesphon.errors import InputError

_READINGS = "auto|use|ignore"
_COUNTS = "Use the counts as numbers of different words, or ignore them as token frequencies."


@analysis
def weigh(
    grammar: Annotated[
        Path, argument("GRAMMAR", "Constraints, one a line; or a folder from `learn`.")
    ],
    lexicon: Lexicon,
    *,
    chart: Chart,
    method: Method = None,
    prior: Prior,
    test: Annotated[
        list[str] | None,
        option("--test", "CONSTRAINT|all", "Give this constraint a likelihood-ratio test."),
    ] = None,
    counts: Annotated[
        str | None, option("--counts", _READINGS, f"{_COUNTS}  [default: as learned, or use]")
    ] = None,
    chains: Chains,
    run: Run,
) -> "bp.PhonotacticFit":
    """Fit a phonotactic grammar's weights to a lexicon.

    P(word | its length) is proportional to exp(-sum(weight * violations)), normalised exactly over
    all strings.
    """
    opened = chart.open(grammar)
    is_default = replace(prior, priors_format=None) == Prior()
    given = None if is_default else prior.prior(PHONOTACTIC_SIGMA)
    tested = getattr(opened, "grammar", opened).names if test == ["all"] else test or ()
    options = chains.options(run.seed)
    return bp.weigh(opened, lexicon, given, method=method, test=tested, counts=counts, **options)


@analysis
def score(
    grammar: Weighted,
    words: TestWords,
    *,
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon", "FILE", "Add each word's neighbours in it, and its bigram log probability."
        ),
    ] = None,
    chart: Chart,
) -> "bp.Scores":
    """Give words their penalties, probabilities and violations."""
    return bp.score(chart.open(grammar), words, lexicon=lexicon)


@analysis
def evaluate(
    grammar: Weighted,
    words: TestWords,
    *,
    lexicon: Annotated[
        Path, option("--lexicon", "FILE", "The words that the grammar was learned from.")
    ],
    legal: Annotated[
        str | None, option("--legal", "LABEL", "The label of legal words, if it is unusual.")
    ] = None,
    chart: Chart,
    run: Run,
) -> "bp.Evaluation":
    """Compare a grammar with n-grams and neighbourhood density.

    A column 'rating' in WORDS adds Spearman's correlation, and a column 'label' the AUC.
    """
    return bp.evaluate(chart.open(grammar), words, lexicon, legal=legal, seed=run.seed)


@analysis
def generate(
    grammar: Weighted,
    *,
    count: Annotated[int, option("--count", "N", "How many words.")] = 100,
    length: Annotated[
        int | None, option("--length", "N", "Their length.  [default: as in the lexicon]")
    ] = None,
    chart: Chart,
    run: Run,
) -> "bp.GeneratedWords":
    """Draw random words from a phonotactic grammar."""
    return bp.generate(chart.open(grammar), count, length=length, seed=run.seed)


@analysis
def stimuli(
    grammar: Weighted,
    *,
    violate: Annotated[
        list[str],
        option("--violate", "CONSTRAINT", "The constraint to test. Repeat it for several."),
    ],
    pairs: Annotated[int, option("--pairs", "N", "How many pairs for each constraint.")] = 10,
    template: Annotated[
        str | None,
        option(
            "--template", "PATTERN", "A class or a segment for each place, as in '[-syllabic] a t'."
        ),
    ] = None,
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon", "FILE", "Real words: avoid them, and balance the neighbours among them."
        ),
    ] = None,
    chart: Chart,
    run: Run,
) -> "bp.StimulusPairs":
    """Make matched pairs of nonce words to test a constraint.

    One word of each pair violates it. The other differs minimally, does not, and has the same other
    violations.
    """
    return bp.make_stimuli(
        chart.open(grammar), violate, pairs=pairs, template=template, lexicon=lexicon, seed=run.seed
    )


@analysis
def learn(
    lexicon: Lexicon,
    *,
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
    run: Run,
) -> "bp.LearnedGrammar":
    """Learn phonotactic tiers and constraints from a lexicon.

    The search is exact and deterministic. Until it ends, its progress is kept in DIR.checkpoint.
    """
    checkpoint = Path(f"{run.out.resolve()}.checkpoint")
    if checkpoint.exists() and not (resume or run.overwrite):
        raise InputError(
            f"{checkpoint}: holds an interrupted run. Go on with --resume, or start again with "
            "--overwrite."
        )
    run.leftovers.append(checkpoint)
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
        seed=run.seed,
        checkpoint=checkpoint,
        resume=resume,
    )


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


@analysis
def chart(
    lexicon: Annotated[
        Path,
        argument("LEXICON", "Words in IPA, one a line, with spaces between segments or without."),
    ],
) -> "bp.ChartResult":
    """Build a feature chart for words in IPA, to edit and pass back to `learn`."""
    return bp.make_chart(lexicon)


@analysis
def syllabify(
    words: TestWords,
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
) -> "bp.Syllables":
    """Mark codas by maximal onset.

    Words in IPA get a chart with codas. English in plain ARPAbet comes out in the symbols of
    `example english`.
    """
    chart = bp.read_features(features) if features else None
    return bp.syllabify(words, onsets=onsets, vowels=vowels, codas=codas, chart=chart)
