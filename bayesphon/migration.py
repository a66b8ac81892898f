"""Results of formats 1 and 2 (releases 0.1 and 0.2), lifted to today's form as they are loaded.

Nothing else knows of those formats. A table may gain a column, and loses nothing. The constants
here are those releases' own, and must never follow today's. A model that is no longer built has a
class here, which says what it was.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from bayesphon.learning.analyses.methods import simulations_sentence
from bayesphon.learning.analyses.plan import Plan
from bayesphon.learning.analyses.result import ExperimentComparison, by_condition
from bayesphon.results.comparison import sensitivity_sentences, verdict
from bayesphon.results.parts import PaperTable, Part
from bayesphon.results.prose import label
from bayesphon.results.result import CLASSES, PREDICTION_DRAWS
from bayesphon.results.weights import prior_sentences
from bayesphon.tableaux.analyses.compare import TableauxComparison
from bayesphon.tableaux.analyses.fit import Fit
from bayesphon.tableaux.analyses.predict import Prediction
from bayesphon.tableaux.analyses.wug import WugTest
from bayesphon.tableaux.model.prediction import Fitted
from bayesphon.tableaux.summary import sentences
from bayesphon.tableaux.summary.agreement import agreement, pooled
from bayesphon.tableaux.summary.result import TableauxAnalysis

Fields = dict[str, Any]  # of a `Result`

_CLASSES = {
    "result": "Result",
    "fit": "Fit",
    "prediction": "Prediction",
    "comparison": "TableauxComparison",
    "gcm": "GCMFit",
    "phonotactics": "PhonotacticFit",
    "scores": "Scores",
    "evaluation": "Evaluation",
    "chart": "ChartResult",
    "syllables": "Syllables",
    "ratings": "RatingsFit",
    "selection": "Selection",
    "validation": "Validation",
    "plan": "EarlyPlan",
    "tableaux": "TableauxResult",
    "stimuli": "StimulusPairs",
}
_FAMILIES = {
    "maxent": {
        "title": "MaxEnt",
        "description": (
            "a maximum entropy grammar (Goldwater & Johnson 2003), in which a candidate's "
            "probability is proportional to the exponential of minus its weighted violations"
        ),
        "item_scale": "log odds",
    },
    "noisy-hg": {
        "title": "Noisy Harmonic Grammar",
        "description": (
            "a Noisy Harmonic Grammar (Boersma & Pater 2016), in which each weight gets standard "
            "normal noise and the candidate with the least weighted violations wins"
        ),
        "item_scale": "harmony differences",
    },
}
_BRIDGE = {"other": "bridge sampling (Meng & Wong 1996)"}
_SPREAD_PRIOR = "the square of a half Student-t(6, 0.55)"
_CONSTANTS = {  # of format 2
    "max_r_hat": 1.01,
    "min_ess": 400,
    "evidence": {"independence": "importance sampling", **_BRIDGE},
    "divergences": "No transition diverged.",
    "spread_prior": _SPREAD_PRIOR,
    "slope_sd": 5.0,
    "dirichlet": (
        "The counts for each were Dirichlet-multinomial, with a concentration of 4 over a squared "
        "standard deviation."
    ),
    "pooled": "Observations were treated as independent, and as from one grammar.",
    "temperature_sd": 1.0,
    "shift_sd": 2.0,
    "anchoring": [
        "Shifts are measured from the temperature that fits the median constraint, and that "
        "temperature is given as its posterior median."
    ],
    "needed_above": 3.0,
    "narrow_sigma": 1.0,
    "reliable_k": 0.7,
    "width": 2.5,
    "spreads": f"{_SPREAD_PRIOR} variable",
    "tightest": 0.01,
    "freedom": 3,
    "inviolable_sigma": 30.0,
    "features": (
        "Features were assigned to IPA symbols from PanPhon's table (Mortensen et al. 2016)."
    ),
}
_FIRST_CONSTANTS: Fields = {  # where format 1 differs
    "evidence": _BRIDGE,
    "pooled": "Differences between participants and between items were not modelled.",
    "anchoring": [],
    "spreads": "half-normal",
    "search_sigma": None,
}
_VARIED = {0.5: "every sigma halved", 1.0: "as given", 2.0: "every sigma doubled"}
_OF_TABLEAUX = ("fit", "prediction", "comparison", "selection", "validation")


def lift(version: int, kind: str, fields: Fields) -> str:
    """Bring the fields up to date, in place. Gives the name of their class."""
    settings = fields["settings"]
    families = settings.get("families") or [settings.get("family", "maxent")]
    fields["constants"] = _CONSTANTS | {
        "families": {name: _FAMILIES.get(name) for name in families},
        "search_sigma": settings.get("sigma"),
    }
    name = _class_name(kind, fields)
    if version > 1:
        return name
    _lift_first(kind, fields)
    return f"First{name}" if (kind, f"First{name}") in CLASSES else name


def _class_name(kind: str, fields: Fields) -> str:
    """Several classes shared a kind, and only their contents tell them apart."""
    settings = fields["settings"]
    if kind == "result" and {"participants", "trials", "temperature", "seed"} <= set(settings):
        return "Simulation"
    if kind == "prediction" and "shifts" in fields["tables"]:
        return "WugTest"
    marks = {
        ("fit", "lowest_weights"): "TruncatedFit",
        ("plan", "experiment"): "Plan",
        ("comparison", "experiment"): "ExperimentComparison",
        ("comparison", "responses"): "EarlyExperiment",
        ("comparison", "lexicon"): "PhonotacticComparison",
        ("phonotactics", "criterion"): "LearnedGrammar",
    }
    marked = (name for (own, setting), name in marks.items() if own == kind and setting in settings)
    return next(marked, _CLASSES.get(kind, kind))


def _lift_first(kind: str, fields: Fields) -> None:
    settings, facts, tables = fields["settings"], fields["facts"], fields["tables"]
    constants = fields["constants"]
    constants |= _FIRST_CONSTANTS
    diverged = 0
    if "diagnostics" in facts:
        facts["diagnostics"]["sampler"] = "nuts"
        diverged = facts["diagnostics"]["divergences"]
    if "diagnostics" in tables:
        tables["diagnostics"]["sampler"] = "nuts"
        diverged = int(tables["diagnostics"]["divergences"].sum())
    if diverged:
        constants["divergences"] = f"Of the kept draws, {diverged:,} diverged."
    if "lowest_weights" in settings:
        constants["lowest_weights"] = settings.pop("lowest_weights")
    if kind == "plan":
        settings |= {"participant_sd": 0.0, "item_sd": 0.0}
    if kind not in _OF_TABLEAUX:
        return
    groupings = [{"column": settings["by"], "slopes": []}] if settings.get("by") else []
    settings["variation"] = {
        "groupings": groupings,
        "items": None,
        "dirichlet": False,
        "slopes": [],
    }
    if (
        "parameters" in tables
        and tables["parameters"]["parameter"].str.startswith("exposure_spread").any()
    ):
        constants["pooled"] = (
            "Each participant's log exposure was normal around their condition's, with a "
            "HalfNormal(1) standard deviation."
        )
    if "sensitivity" in tables:
        tables["sensitivity"]["varied"] = tables["sensitivity"]["sigma_factor"].map(_VARIED)
    if "log_bayes_factor" in tables.get("needed", ()):
        factor = tables["needed"]["log_bayes_factor"]
        verdicts = np.select([factor > 3, factor < -1], ["needed", "better left out"], "unclear")
        tables["needed"]["verdict"] = verdicts


class _WithoutViolations(TableauxAnalysis):
    """Format 1 kept none, so a paper has the shares in place of tableaux."""

    def paper_tables(self) -> list[PaperTable]:
        if "pooled_tableaux" in self.tables:
            return super().paper_tables()
        predictions = self.tables["predictions"]
        if predictions["observed"].isna().all():
            shares = predictions.drop(columns=["frequency", "observed"], errors="ignore")
        elif "hypothesis" in predictions:
            each = predictions.groupby("hypothesis", sort=False)
            shares = each.apply(pooled, "input", include_groups=False).reset_index(0)
        else:
            shares = pooled(predictions, "input")
        shares = shares.drop(columns=["pooled_by", "group"], errors="ignore")
        caption = (
            "Observed and predicted shares. This result was saved without its violations, so fit "
            "it again for whole tableaux."
        )
        shown = PaperTable("tableaux", caption, shares.rename(columns={"label": "input"}))
        return [*super().paper_tables(), shown]


class FirstFit(Fit, _WithoutViolations):
    pass


class FirstPrediction(Prediction, _WithoutViolations):
    pass


class FirstWugTest(WugTest, _WithoutViolations):
    pass


class FirstTableauxComparison(TableauxComparison, _WithoutViolations):
    pass


@dataclass(frozen=True)
class _Truncated(Fitted):
    floor: Any = -np.inf

    def around(self, spread: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """Each deviation moves to the same quantile of the normal that is cut off at the floor."""
        population = self.values["weight"][:, None]
        kept = ndtr((population - self.floor) / spread)
        return population - spread * ndtri(kept * ndtr(-deviations / spread))


class TruncatedFit(FirstFit):
    """In format 1, each group's weights were cut off at the population's bounds."""

    def fitted(self, group: str = "posterior", most: int | None = PREDICTION_DRAWS) -> Fitted:
        lowest = self.constants["lowest_weights"]
        floor = np.array([-np.inf if bound is None else bound for bound in lowest])
        return _Truncated(**vars(super().fitted(group, most)), floor=floor)

    def variation_methods(self) -> list[str]:
        return [
            f"Each label of {label(self.settings['by'])} had its own weights, normal around the "
            "population's and within the same bounds, with a HalfNormal(1) standard deviation for "
            "each constraint."
        ]


class EarlyExperiment(FirstTableauxComparison):
    """A learning experiment whose conditions shared no exposure, guessing or noise."""

    captions: ClassVar[Mapping[str, str]] = ExperimentComparison.captions
    has_guessing = True

    def findings(self) -> list[str]:
        said = [verdict(self.tables["comparison"], "responses"), *sensitivity_sentences(self)]
        if self.settings["learner"] == "posterior":
            exposure = self.settings["exposure"][0]
            times = "once" if exposure == 1 else f"{exposure:g} times"
            said.append(f"The learner counted each training item {times}.")
        said += sentences.family_sentences(self) + sentences.variation_sentences(self)
        return said + agreement(self)

    def evidence_parts(self) -> list[Part]:
        reading, ranking, bars = super().evidence_parts()
        return [reading, ranking, *by_condition(self), bars]

    def variation_methods(self) -> list[str]:
        settings = self.settings
        learner = _map_learner(settings)
        if settings["learner"] == "posterior":
            learner = (
                "The learner kept its whole posterior after the training frequencies, multiplied "
                f"by {settings['exposure'][0]:g}."
            )
        responses = "Responses were multinomial, with a Beta(1, 9) rate of guessing"
        if "se" in self.tables["predictions"]:
            responses = (
                "Each reported rate was normal around its prediction, with its own standard error "
                "and a further HalfNormal(0.1) noise"
            )
        return [
            "The prior was the learner's, and the evidence is for the responses given the "
            "training.",
            learner,
            f"{responses} for each condition.",
            *([] if self.facts.get("n") == 0 else super().variation_methods()),
        ]


class EarlyPlan(Plan):
    """The plan of such an experiment."""

    def findings(self) -> list[str]:
        return self.power_sentences("weights")

    def methods(self) -> list[str]:
        people, items = self.settings["participant_sd"], self.settings["item_sd"]
        evidence = "All participants were alike, and the evidence was integrated on a grid."
        if people or items:
            evidence = (
                f"Participants' weights had a standard deviation of {people:g}, and items' log "
                f"odds of {items:g}; each experiment's evidence came from a synthetic likelihood "
                "(Wood 2010) that takes these as known."
            )
        return [
            simulations_sentence(self),
            f"The model was {sentences.family_phrase(self)}.",
            *prior_sentences(self.tables.get("priors")),
            _map_learner(self.settings),
            evidence,
        ]


def _map_learner(settings: dict[str, Any]) -> str:
    low, high = settings["exposure"]
    exposure = f"of {low:g}"
    if low < high:
        exposure = f"that was log-uniform on {low:,g} to {high:,g} in each condition"
    return (
        "The learner kept its maximum a posteriori grammar (Wilson 2006) for the training "
        f"frequencies, multiplied by an exposure {exposure}."
    )
