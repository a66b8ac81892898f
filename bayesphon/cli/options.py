"""The options that commands share. A dataclass is a group of them, which a command takes whole."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import bayesphon as bp
from bayesphon.errors import InputError

TABLEAUX_SIGMA = 10.0
PHONOTACTIC_SIGMA = 1.0


def option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


Method = Annotated[
    str | None,
    option(
        "--method",
        "auto|nuts|map",
        "Sample the quickest way (the default), or by NUTS; or find the pooled mode.",
    ),
]
Sampler = Annotated[
    str | None,
    option("--method", "auto|nuts", "Sample the quickest way (the default), or by NUTS."),
]
Columns = Annotated[
    list[str] | None,
    option("--column", "ROLE=NAME", "The header NAME plays ROLE, as in participant=userCode."),
]
Pooled = Annotated[
    bool, option("--pooled", None, "One grammar for everyone, and independent observations.")
]
Observations = Annotated[
    int | None,
    option("--observations", "N", "How many answers each tableau's proportions stand for."),
]
Cells = Annotated[
    str | None,
    option("--cells", "COLUMN", "Judge the fit by this column, and not by violation profile."),
]
Family = Annotated[str, option("--family", "maxent|noisy-hg", "MaxEnt, or Noisy Harmonic Grammar.")]
OwnFamily = Annotated[
    str | None,
    option(
        "--family",
        "maxent|noisy-hg",
        "Of a table of weights.  [default: the result's own, or maxent]",
    ),
]
PriorsFormat = Annotated[
    str | None,
    option(
        "--priors-format", "maxent.ot|grammar-tool", "How to read a priors file that has no header."
    ),
]
AllowNegative = Annotated[bool, option("--allow-negative", None, "Let weights go below 0.")]
TableauxFile = Annotated[
    Path, argument("TABLEAUX", "Candidates with frequencies and violations: CSV, OTSoft or Excel.")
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


@dataclass(frozen=True)
class Chains:
    """How long to sample."""

    draws: Annotated[
        int | None,
        option("--draws", "N", "Keep at least this many draws from each of the 4 chains."),
    ] = None
    max_draws: Annotated[
        int | None,
        option("--max-draws", "N", "Give up after this many draws a chain.  [default: 16000]"),
    ] = None

    def options(self, seed: int, sampler: str | None = None) -> Any:
        given = {"seed": seed, **vars(self), "sampler": sampler}
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class Answers:
    """Where the answers to tableaux are, and how they count."""

    responses: Annotated[
        Path | None,
        option(
            "--responses",
            "FILE",
            "A trial file, in place of the frequencies: columns input and response.",
        ),
    ] = None
    column: Columns = None
    pooled: Pooled = False
    observations: Observations = None

    def options(self) -> Any:
        """As the Python functions take them."""
        counting = {"pooled": self.pooled, "observations": self.observations}
        return {"responses": self.responses, "columns": roles(self.column), **counting}


@dataclass(frozen=True)
class Speakers(Answers):
    """Those, and what the weights vary with."""

    by: Annotated[
        list[str] | None,
        option(
            "--by", "COLUMN", "Give each label its own weights, as participants have by default."
        ),
    ] = None
    covariate: Annotated[
        list[str] | None,
        option(
            "--covariate", "COLUMN[=CONSTRAINT]", "That weight, or all, change with the column."
        ),
    ] = None

    def options(self) -> Any:
        return super().options() | {"by": self.by, "covariates": self.covariate or ()}


@dataclass(frozen=True)
class Normals:
    """The prior wherever no file gives one, and how files are read."""

    mu: Annotated[
        float | None,
        option("--mu", "M", "The prior's mean, where no priors file gives one.  [default: 0]"),
    ] = None
    sigma: Annotated[
        float | None,
        option(
            "--sigma",
            "S",
            "Its standard deviation; inf is no prior.  [default: 10 for tableaux, 1 for "
            "phonotactics]",
        ),
    ] = None
    priors_format: PriorsFormat = None
    allow_negative: AllowNegative = False

    def read(self, file: Path | None, usual_sigma: float) -> Any:
        """The prior that the flags and the file, or the result folder, describe together."""
        sigma = usual_sigma if self.sigma is None else self.sigma
        negative = self.allow_negative
        default = bp.normal(self.mu or 0.0, sigma, allow_negative=negative)
        if file is None:
            return default
        if file.is_dir():
            return bp.native_prior(bp.load(file), sigma, default=default, allow_negative=negative)
        format = self.priors_format
        return bp.read_priors(file, format=format, default=default, allow_negative=negative)

    def named(self, files: list[Path], usual_sigma: float) -> dict[str, Any]:
        """A hypothesis for each file or folder, named after it."""
        named: dict[str, Path] = {}
        for file in files:
            name = file.resolve().name if file.is_dir() else file.stem
            if name in named:
                raise InputError(
                    f"{named[name]} and {file} would both be the hypothesis '{name}'. Rename one."
                )
            named[name] = file
        return {name: self.read(file, usual_sigma) for name, file in named.items()}


@dataclass(frozen=True)
class Prior(Normals):
    """One prior."""

    priors: Annotated[
        Path | None, option("--priors", "FILE", "Columns constraint, mu, and sigma or variance.")
    ] = None

    def prior(self, usual_sigma: float) -> Any:
        return self.read(self.priors, usual_sigma)


@dataclass(frozen=True)
class Rivals(Normals):
    """Rival priors, and the learners that have them."""

    priors: Annotated[
        list[Path] | None,
        option(
            "--priors",
            "FILE|FOLDER",
            "One hypothesis, named after its file. With a result of `fit`, learners start from "
            "that grammar.",
        ),
    ] = None
    groups: Annotated[
        Path | None,
        option(
            "--groups", "FILE", "Columns group and constraint. Infer the size of each group's bias."
        ),
    ] = None
    exposure: Annotated[
        str | None,
        option(
            "--exposure",
            "D|LOW:HIGH",
            "Multiply the training by D, or give D a log-uniform prior.  [default: from no "
            "learning to all]",
        ),
    ] = None
    apart: Annotated[
        list[str] | None,
        option(
            "--apart",
            "COLUMN",
            "Conditions that differ in it share no exposure, guessing or noise.",
        ),
    ] = None

    def hypotheses(self, usual_sigma: float) -> dict[str, Any]:
        return self.named(self.priors or [], usual_sigma) or {"": self.read(None, usual_sigma)}

    def options(self) -> Any:
        return {"groups": self.groups, "apart": self.apart or (), "exposure": self._exposure()}

    def _exposure(self) -> float | tuple[float, float] | None:
        if self.exposure is None:
            return None
        try:
            low, colon, high = self.exposure.partition(":")
            return (float(low), float(high)) if colon else float(low)
        except ValueError:
            raise InputError(
                f"--exposure is '{self.exposure}'. Give a number such as 100, or a range such as "
                "1:10000."
            ) from None


@dataclass(frozen=True)
class Chart:
    """What a grammar file is written in."""

    features: Annotated[
        Path | None, option("--features", "FILE", "The feature chart, for a grammar file.")
    ] = None
    tiers: Tiers = None

    def open(self, path: Path) -> Any:
        """A grammar file under the given chart, or a result folder with its own."""
        features, tiers = self.features, self.tiers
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
                f"{path}: holds no phonotactic grammar. Give a folder that `weigh` or `learn` "
                "wrote."
            )
        if features is not None or tiers is not None:
            given = bp.read_features(features or path / "features.txt", tiers)
            if not given.agrees_with(result.grammar.chart):
                raise InputError(
                    f"{path}: was made with other features or tiers. It brings its own, so leave "
                    "those out."
                )
        return result


def roles(columns: list[str] | None) -> dict[str, str]:
    """What the --column options say."""
    found: dict[str, str] = {}
    for text in columns or ():
        role, _, name = (part.strip() for part in text.partition("="))
        if not role or not name:
            raise InputError(
                f"--column is '{text}'. Give a role and a header, such as participant=userCode."
            )
        if found.setdefault(role.casefold(), name) != name:
            raise InputError(f"--column gives the role '{role}' twice. Keep one.")
    return found


def numbers(flag: str, text: str, kind: type) -> Any:
    try:
        return [kind(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"{flag} is '{text}'. Give numbers with commas between them, such as 5,10,20."
        ) from None
