"""Ratings explained by a grammar: the result, its report and its methods."""

from collections.abc import Mapping
from typing import Any, ClassVar

from bayesphon.errors import counted
from bayesphon.kit.effects import SPREAD_PRIOR
from bayesphon.ratings.findings import rating_sentences
from bayesphon.ratings.model import WIDTH
from bayesphon.ratings.penalties import TIGHTEST
from bayesphon.results import Result
from bayesphon.results.comparison import RANKING, READING
from bayesphon.results.computation import (
    PARAMETERS,
    Inferred,
    diagnostics_section,
    estimation_sentences,
    evidence_sentences,
)
from bayesphon.results.parts import MOST_ROWS, Drawing, Part, Section, Table
from bayesphon.results.prose import joined, label, labels

_REGRESSIONS = {"binary": "logistic", "ordinal": "cumulative-logit", "continuous": "linear"}
_FACTOR = "The factor's posterior, with its mean and central 95% interval. The prior is flat."
_PENALTIES = "Each word's mean rating against its penalty, with the least-squares line."
_EFFECTS = (
    "How far one violation lowers a rating. Dots are what the words that violate the constraint "
    "show, ± 2 rough standard errors; crosses are what the model predicts from its weight."
)


class RatingsFit(Inferred):
    """Ratings explained by a grammar.

    Its tables are `parameters`, `words` and `effects` (of participants and items); with
    participants' slopes, `spreads`; with a grammar, `constraints`; with groups, `factors` and
    `comparison`; and with a lexicon, `learner`.
    """

    kind = "ratings"
    title = "Ratings"
    command = "ratings"
    captions: ClassVar[Mapping[str, str]] = {
        "comparison": RANKING,
        "parameters": PARAMETERS,
        "factors": "Hobbling factors.",
        "words": "The words.",
        "constraints": "The constraints.",
        "spreads": "Standard deviations between participants, and between items.",
        "learner": "The parameters under a bias in the learner.",
        "effects": "",
    }

    def stated(self) -> dict[str, Any]:
        priors = {"width": WIDTH, "spreads": f"{SPREAD_PRIOR} variable", "tightest": TIGHTEST}
        return super().stated() | priors

    def findings(self) -> list[str]:
        """Sentences on how much each group counts, and how well penalties explain the ratings."""
        return rating_sentences(self)

    def methods(self) -> list[str]:
        settings = self.settings
        tables = self.tables
        predictors = []
        if "grammar" in settings:
            predictors.append(
                "each word's penalty in a maximum entropy phonotactic grammar (Hayes & Wilson 2008)"
            )
        if settings["covariates"]:
            predictors.append(label(settings["covariates"]))
        on = f" on {joined(predictors)}" if predictors else ""
        said = [
            f"We modelled {counted(self.facts['n'], 'rating')} of "
            f"{counted(len(tables['words']), 'word')} by a {_REGRESSIONS[settings['scale']]} "
            f"regression{on}."
        ]
        if missed := self.facts.get("missed"):
            said.append(f"We left out {counted(missed, 'trial')} with no rating.")
        if predictors:
            scale = "ratings" if settings["scale"] == "continuous" else "logistic noise"
            sign = (
                ", and a higher penalty could only lower a rating" if "grammar" in settings else ""
            )
            said.append(
                "Each coefficient had a zero-centred normal prior, with a standard deviation of "
                f"{self.constants['width']:g} times that of the {scale} over that of its "
                f"predictor{sign}."
            )
        if settings["scale"] == "continuous":
            said.append("The residual standard deviation was half-normal, on the ratings' scale.")
        said += _random_effects(self)
        if "factors" in tables:
            said.append(
                f"The weights in each hobbled group ({labels(tables['factors']['group'])}) were "
                "multiplied by a factor (Hayes & White 2013) with a uniform prior from 0 to "
                f"{settings['max_factor']:g}. That model, whose sampling figures follow, was "
                "compared with factors of 1 and of 0."
            )
        if "learner" in tables:
            said.append(
                "A further hypothesis learned the group's weights from the lexicon under a "
                "narrower prior, whose standard deviation was log-uniform from "
                f"{100 * self.constants['tightest']:g}% to 100% of {settings['sigma']:g}."
            )
        return said + estimation_sentences(self) + evidence_sentences(self)

    def sections(self) -> list[Section]:
        tables = self.tables
        found = _factor_sections(self) if "factors" in tables else []
        words = Table(tables["words"], "words", "Every word")
        if "constraints" in tables:
            scatter = Drawing("ratings", _PENALTIES)
            found += [
                Section("Ratings against penalties", [scatter, words]),
                _effects_section(self),
            ]
        else:
            caption = "One point for each word."
            scatter = Drawing("observed_against_predicted", caption, "observed-predicted")
            found.append(Section("Observed and predicted", [scatter, words]))
        parameters: list[Part] = [Table(tables["parameters"], "parameters")]
        if "spreads" in tables:
            caption = "How much participants' slopes differ"
            parameters.append(Table(tables["spreads"], "spreads", caption))
        return [*found, Section("Parameters", parameters), diagnostics_section(self)]


def _factor_sections(fit: Result) -> list[Section]:
    tables = fit.tables
    picture = Drawing("factors", _FACTOR)
    evidence: list[Part] = [READING, Table(tables["comparison"])]
    if "learner" in tables:
        evidence.append(Table(tables["learner"], caption="Under a bias in the learner"))
    return [
        Section("The factor", [picture, Table(tables["factors"])]),
        Section("Evidence", evidence),
    ]


def _effects_section(fit: Result) -> Section:
    table = fit.tables["constraints"]
    caption = _EFFECTS
    if len(table) > MOST_ROWS:
        caption += f" Only the {MOST_ROWS} most often violated are drawn."
    picture = Drawing("constraint_effects", caption)
    listing = Table(table, "constraints", "Every violated constraint")
    return Section("The effect of each constraint", [picture, listing])


def _random_effects(result: Result) -> list[str]:
    parameters = set(result.tables["parameters"]["parameter"])
    varying = [f"{who}s" for who in ("participant", "item") if f"{who}_sd" in parameters]
    if not varying:
        return []
    effects = f"There were normal random intercepts for {joined(varying)}"
    if "spreads" in result.tables:
        effects += f", and participants' slopes for {labels(result.tables['spreads']['predictor'])}"
    prior = result.constants["spreads"]
    return [f"{effects}.", f"The prior on their standard deviations, on that scale, was {prior}."]
