"""Options and files of phonotactic grammars, for every command that takes one."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli.shared import argument, option
from bayesphon.errors import InputError

SIGMA = 1.0
MaybeFeatures = Annotated[
    Path | None, option("--features", "FILE", "The feature chart, for a grammar file.")
]
FeaturesOrIPA = Annotated[
    Path | None, option("--features", "FILE", "The chart.  [default: built from IPA]")
]
Tiers = Annotated[
    Path | None, option("--tiers", "FILE", "Tiers (projections) besides the default one.")
]
Lexicon = Annotated[
    Path, argument("LEXICON", "One word a line, with spaces between segments, and perhaps a count.")
]
TestWords = Annotated[Path, argument("WORDS", "One word a line, or a table with a 'word' column.")]
Weighted = Annotated[
    Path, argument("GRAMMAR", "A grammar file with weights, or a folder from `weigh` or `learn`.")
]


def open_grammar(path: Path, features: Path | None, tiers: Path | None) -> Any:
    """A grammar file under the given chart, or a result folder with its own."""
    if not path.is_dir():
        if features is None:
            raise InputError(
                f"{path}: is not a result folder, and a grammar file needs its chart. Add "
                "--features FILE."
            )
        return bp.read_grammar(path, bp.read_features(features, tiers))
    result = bp.load(path)
    if not isinstance(result, bp.PhonotacticFit):
        raise InputError(
            f"{path}: holds no phonotactic grammar. Give a folder that `weigh` or `learn` wrote."
        )
    if features is not None or tiers is not None:
        given = bp.read_features(features or path / "features.txt", tiers)
        if not given.agrees_with(result.grammar.chart):
            raise InputError(
                f"{path}: was made with other features or tiers. It brings its own, so leave those "
                "out."
            )
    return result
