"""Methods for the analyses of tableaux."""

from typing import Any

from bayesphon.errors import counted
from bayesphon.inference.loo import RELIABLE_K
from bayesphon.kit.effects import SPREAD_PRIOR
from bayesphon.kit.responses import VaryingChoices
from bayesphon.paper.inference import (
    check_sentences,
    estimation_sentences,
    evidence_sentences,
    is_first_release,
)
from bayesphon.paper.priors import is_flat, prior_sentences
from bayesphon.paper.wording import joined, label, labels
from bayesphon.results import Result
from bayesphon.results.comparison import AS_GIVEN, sensitivity_table
from bayesphon.tableaux.analyses.description import item_scale
from bayesphon.tableaux.model.departures import SHIFT_SD
from bayesphon.tableaux.model.speakers import SLOPE_SD

_FAMILIES = {
    "maxent": (
        "a maximum entropy grammar (Goldwater & Johnson 2003), in which a candidate's probability "
        "is proportional to the exponential of minus its weighted violations"
    ),
    "noisy-hg": (
        "a Noisy Harmonic Grammar (Boersma & Pater 2016), in which each weight gets standard "
        "normal noise and the candidate with the least weighted violations wins"
    ),
}
_TEMPERATURE = "divided by a temperature with a LogNormal(0, 1) prior"


def fit(result: Result) -> list[str]:
    weights = result.tables["weights"]
    said = [f"We fitted {family_phrase(result)}.", data_sentence(result, len(weights))]
    said += prior_sentences(weights) + _variation(result)
    if "identified" in weights and (weights["identified"] != "yes").any():
        names = labels(weights["constraint"][weights["identified"] != "yes"])
        said.append(f"The data do not identify the weight of {names}, which rests on the prior.")
    if "modes" in result.tables:
        modes = counted(result.tables["modes"]["mode"].nunique(), "mode")
        starts = result.facts["starts"]
        said.append(
            f"Hidden structure was summed over; a search from at least {starts} starting points "
            f"found {modes}."
        )
    return said + _inference(result)


def prediction(result: Result) -> list[str]:
    weights = result.tables["weights"]
    said = [f"We applied {family_phrase(result)}. It had {counted(len(weights), 'constraint')}."]
    if "low" in weights:
        said.append("The uncertainty of its fitted weights was carried through.")
    if result.posterior is None:
        temperature = result.settings.get("temperature", 1)
        if temperature != 1:
            said.append(f"Every harmony was divided by a temperature of {temperature:g}.")
        return said
    if "n" in result.facts:
        said.append(data_sentence(result))
    if "shifts" not in result.tables:
        said.append(f"Every harmony was {_TEMPERATURE}.")
        return said + _variation(result) + _inference(result)
    grouped = "; and that with one shift for each group" if "group_shifts" in result.tables else ""
    said.append(
        f"We compared accounts of the responses: the grammar as it is; its weights {_TEMPERATURE}; "
        f"that with a Normal(0, {SHIFT_SD:g}) shift for each constraint{grouped}."
    )
    if not is_first_release(result):
        said.append(
            "Shifts are measured from the temperature that fits the median constraint, and that "
            "temperature is given as its posterior median."
        )
    said.append("The sampling figures are those of the account with a shift for each constraint.")
    return said + _variation(result) + _inference(result)


def comparison(result: Result) -> list[str]:
    settings = result.settings
    hypotheses = labels(result.tables["comparison"]["hypothesis"])
    said = [f"We compared {hypotheses} by their evidence. The model was {family_phrase(result)}."]
    if result.facts.get("n"):
        said.append(data_sentence(result))
    said += prior_sentences(result.tables["priors"])
    if "responses" in settings:
        said += _learner(result)
    return said + _variation(result) + _inference(result) + sensitivity(result)


def sensitivity(result: Result) -> list[str]:
    table = sensitivity_table(result)
    if table is None:
        return []
    varied = [name for name in table["varied"].unique() if name != AS_GIVEN.label]
    return [f"The comparison was repeated with {joined(varied)}."]


def selection(result: Result) -> list[str]:
    tables = result.tables
    if "needed" in tables:
        aim = (
            "Each constraint was tested by comparing the whole grammar with the grammar without it"
        )
    else:
        aim = f"We compared the sets of constraints {labels(tables['comparison']['hypothesis'])}"
    said = [f"We fitted {family_phrase(result)}.", data_sentence(result), f"{aim}."]
    if "log_evidence" in tables["comparison"]:
        said += prior_sentences(tables["priors"]) + _variation(result)
        if "diagnostics" in result.facts:
            said.append("The sampling figures are those of the whole grammar.")
        said += _inference(result)
        if result.facts.get("levels") and "needed" in tables:
            said.append(
                "A constraint was left out by holding the population's weight at 0, and where the "
                "Savage–Dickey ratio was precise enough it took the place of a second fit."
            )
    if "narrower" in tables.get("needed", ()):
        said.append(
            "A constraint counts as needed if its log Bayes factor is above 3, also with its "
            "prior's standard deviation doubled, and with it halved or set to 1, whichever is less."
        )
    said += sensitivity(result)
    said.append(
        "Information criteria and likelihood ratios are at the pooled maximum likelihood, and "
        "assume independent observations."
    )
    return said


def validation(result: Result) -> list[str]:
    settings = result.settings
    table = result.tables["validation"]
    units = counted(result.facts["units"], f"{settings['unit']} unit")
    how = f"{settings['folds']}-fold" if settings["folds"] else "leave-one-out"
    said = [
        f"We fitted {family_phrase(result)}.",
        f"Its expected log predictive density under {labels(table['hypothesis'])} was estimated by "
        f"{how} cross-validation over {units} (seed {settings.get('seed', 0)}).",
    ]
    if "refits" in table:
        said.append(
            "Held-out densities came from Pareto-smoothed importance sampling (Vehtari, Gelman & "
            f"Gabry 2017), with a new fit wherever the Pareto k passed {RELIABLE_K}."
        )
    said += prior_sentences(result.tables.get("priors"))
    return said + _variation(result) + estimation_sentences(result)


def simulations_sentence(result: Result) -> str:
    """Of a plan."""
    settings = result.settings
    table = result.tables["plan"]
    sizes = joined([str(size) for size in table["participants"].unique()])
    return (
        f"We simulated {counted(settings['simulations'], 'experiment')} under each of "
        f"{labels(table['truth'].unique())}, for each number of participants in a condition "
        f"({sizes}), with {counted(settings['trials'], 'trial')} of each test item (seed "
        f"{settings['seed']})."
    )


def plan(result: Result) -> list[str]:
    """As formats 1 and 2 had it."""
    settings = result.settings
    said = [
        simulations_sentence(result),
        f"The model was {family_phrase(result)}.",
        *prior_sentences(result.tables.get("priors")),
        _map_learner(settings),
    ]
    if settings.get("participant_sd") or settings.get("item_sd"):
        said.append(
            f"Participants' weights had a standard deviation of {settings['participant_sd']:g}, "
            f"and items' log odds of {settings['item_sd']:g}; each experiment's evidence came from "
            "a synthetic likelihood (Wood 2010) that takes these as known."
        )
    else:
        said.append("All participants were alike, and the evidence was integrated on a grid.")
    return said


def simulation(result: Result) -> list[str]:
    settings = result.settings
    said = [
        f"We simulated {counted(settings['participants'], 'participant')}, each with "
        f"{counted(settings['trials'], 'trial')} of each tableau, from {family_phrase(result)}, at "
        f"a temperature of {settings['temperature']:g} (seed {settings['seed']})."
    ]
    varying = {"participant_sd": "Participants' weights", "item_sd": "Items' log odds"}
    for name, what in varying.items():
        if settings.get(name) is not None:
            said.append(f"{what} had a standard deviation of {settings[name]:g}.")
    return said


def family_phrase(result: Result) -> str:
    names = result.settings.get("families") or [result.settings.get("family", "maxent")]
    return "; or ".join(_FAMILIES[name] for name in names)


def data_sentence(result: Result, constraints: int | None = None) -> str:
    facts = result.facts
    sentence = f"The data were {counted(round(facts['n']), 'observation')}"
    if facts.get("proportions"):
        sentence = "The data were proportions, and each tableau counted as one observation"
    if missed := facts.get("missed"):
        sentence += f", after leaving out {counted(missed, 'trial')} with no response"
    if constraints is not None:
        sentence += f", and the grammar had {counted(constraints, 'constraint')}"
    return f"{sentence}."


def _inference(result: Result) -> list[str]:
    return estimation_sentences(result) + evidence_sentences(result) + check_sentences(result)


def _variation(result: Result) -> list[str]:
    variation = result.settings.get("variation")
    if variation is None:
        return _first_release_variation(result)
    levels = result.facts["levels"]
    said = _slopes(result, variation["slopes"])
    for grouping in variation["groupings"]:
        column = grouping["column"]
        members = f"{levels[column]:,} labels of {label(column)}"
        if column == "participant":
            members = counted(levels[column], "participant")
        slopes = ", and on the slopes that vary within it" if grouping["slopes"] else ""
        said.append(
            f"Each of the {members} had a normal deviation on every weight{slopes}, with a "
            "standard deviation for each constraint."
        )
    if column := variation["items"]:
        items = counted(levels[column], column)
        if variation["dirichlet"]:
            said.append(VaryingChoices.sentence.replace("each", f"each of the {items}", 1))
        else:
            said.append(
                f"Each of the {items} had a normal deviation on each candidate's harmony, with one "
                f"standard deviation for the resulting {item_scale(result)}."
            )
    if variation["groupings"] or variation["items"]:
        said.append(f"The prior on each such standard deviation was {SPREAD_PRIOR} variable.")
        if variation["groupings"]:
            said.append("Within a grouping those variables were jointly multivariate t.")
    elif result.facts.get("n"):
        said.append("Observations were treated as independent, and as from one grammar.")
    return said


def _slopes(result: Result, slopes: list[dict[str, Any]]) -> list[str]:
    moved: dict[str, list[str]] = {}
    for slope in slopes:
        moved.setdefault(slope["covariate"], []).append(slope["constraint"])
    said = [
        f"The weight of {labels(constraints)} changed linearly with {label(covariate)}, centred."
        for covariate, constraints in moved.items()
    ]
    if slopes and not is_flat(result.tables.get("weights")):
        said.append(
            f"Each slope had a normal prior with mean 0 and a standard deviation of {SLOPE_SD:g} "
            "over the covariate's."
        )
    return said


def _first_release_variation(result: Result) -> list[str]:
    if by := result.settings.get("by"):
        return [
            f"Each label of {label(by)} had its own weights, normal around the population's and "
            "within the same bounds, with a HalfNormal(1) standard deviation for each constraint."
        ]
    parameters = result.tables.get("parameters")
    if parameters is not None and parameters["parameter"].str.startswith("exposure_spread").any():
        return [
            "Each participant's log exposure was normal around their condition's, with a "
            "HalfNormal(1) standard deviation."
        ]
    return ["Differences between participants and between items were not modelled."]


def _learner(result: Result) -> list[str]:
    """As formats 1 and 2 had it."""
    settings = result.settings
    said = [
        "The prior was the learner's, and the evidence is for the responses given the training."
    ]
    if settings["learner"] == "map":
        said.append(_map_learner(settings))
    else:
        said.append(
            "The learner kept its whole posterior after the training frequencies, multiplied by "
            f"{settings['exposure'][0]:g}."
        )
    if "se" in result.tables["predictions"]:
        said.append(
            "Each reported rate was normal around its prediction, with its own standard error and "
            "a further HalfNormal(0.1) noise for each condition."
        )
    else:
        said.append(
            "Responses were multinomial, with a Beta(1, 9) rate of guessing for each condition."
        )
    return said


def _map_learner(settings: dict[str, Any]) -> str:
    low, high = settings["exposure"]
    exposure = f"of {low:g}"
    if low < high:
        exposure = f"that was log-uniform on {low:,g} to {high:,g} in each condition"
    return (
        "The learner kept its maximum a posteriori grammar (Wilson 2006) for the training "
        f"frequencies, multiplied by an exposure {exposure}."
    )
