"""What every analysis of tableaux says of its model, in its findings and in its methods."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayesphon.errors import counted, listing
from bayesphon.kit.effects import SPREAD_PRIOR
from bayesphon.kit.responses import VaryingChoices
from bayesphon.results import Result
from bayesphon.results.prose import label, labels
from bayesphon.results.weights import is_flat
from bayesphon.tableaux.model.family import MAXENT, as_family
from bayesphon.tableaux.model.speakers import SLOPE_SD

_SHOWN_SLOPES = 6


def model_constants(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What these sentences state of the families, and of the priors on variation."""
    names = settings.get("families") or [settings.get("family", MAXENT.name)]
    return {
        "families": {name: as_family(name).described() for name in names},
        "spread_prior": SPREAD_PRIOR,
        "slope_sd": SLOPE_SD,
        "dirichlet": VaryingChoices.sentence,
        "pooled": "Observations were treated as independent, and as from one grammar.",
    }


def family_name(result: Result) -> str:
    """MaxEnt's, if the result names no one family."""
    return result.settings.get("family", MAXENT.name)


def unusual_family(result: Result) -> str:
    """Its title, unless it is MaxEnt."""
    name = family_name(result)
    return "" if name == MAXENT.name else result.constants["families"][name]["title"]


def family_phrase(result: Result) -> str:
    return "; or ".join(one["description"] for one in result.constants["families"].values())


def item_scale(result: Result) -> str:
    """What an item's effect is a change in."""
    if result.settings.get("variation", {}).get("dirichlet") or not unusual_family(result):
        return "log odds"
    return result.constants["families"][family_name(result)]["item_scale"]


def family_sentences(result: Result) -> list[str]:
    """The family, unless it is the usual one, and any responses that it cannot give."""
    said = []
    if title := unusual_family(result):
        said.append(f"The family is {title}, so the weights are not on MaxEnt's scale.")
    for name, responses in result.facts.get("impossible", {}).items():
        title = result.constants["families"][name]["title"]
        said.append(
            f"{title} gives probability 0 to {listing(responses)} under any "
            "weights, so it can explain such a response only as a slip."
        )
    return said


def variation_sentences(result: Result) -> list[str]:
    """What the model lets vary, what that came to, and what was left out of the data."""
    levels = result.facts.get("levels")
    if levels is None:
        return []
    said = []
    if levels:
        sources = " and between the ".join(_source(*level) for level in levels.items())
        said.append(f"The model allows for differences between the {sources}.")
        if "participant" not in levels and not result.settings["variation"]["groupings"]:
            said[-1] += (
                " The data do not say who gave which answer, so it cannot allow for those between "
                "people."
            )
    elif result.facts["n"]:
        said.append("All observations were treated as independent, and as from one grammar.")
    spreads = result.tables.get("spreads")
    if spreads is not None and "hypothesis" not in spreads:
        said += _spread_sentences(spreads, item_scale(result))
    if missed := result.facts["missed"]:
        said.append(f"Left out, with no response: {counted(missed, 'missed trial')}.")
    if notes := result.facts.get("notes"):
        said.append(f"In reading the data: {'; '.join(notes)}.")
    return said


def slope_sentences(result: Result) -> list[str]:
    slopes = result.tables.get("slopes")
    if slopes is None:
        return []
    known = slopes[slopes["identified"] == "yes"]
    clear = known.query("low > 0 or high < 0") if "low" in known else known
    said = [_slope_sentence(row) for _, row in clear.head(_SHOWN_SLOPES).iterrows()]
    if len(known) < len(slopes):
        unknown = slopes.drop(known.index)
        names = unknown["constraint"] + " on " + unknown["covariate"]
        said.append(f"The data do not identify the slopes of {listing(names)} one by one.")
    if len(known) and clear.empty:
        said.append("No identified slope is clearly different from 0.")
    return [*said, "The weights are those at the covariates' means."]


def _slope_sentence(row: pd.Series) -> str:
    interval = f" (95% interval {row['low']:.3g} to {row['high']:.3g})" if "low" in row else ""
    return (
        f"For each unit of {row['covariate']}, the weight of {row['constraint']} changes by "
        f"{row['slope']:.3g}{interval}."
    )


def _source(column: str, count: int) -> str:
    if column in ("participant", "item", "input", "word"):
        return counted(count, column)
    return f"{count} labels of '{column}'"


def _spread_sentences(spreads: pd.DataFrame, scale: str) -> list[str]:
    of_items = spreads["constraint"] == ""
    weights = spreads[~of_items]
    if "covariate" in weights:
        weights = weights[weights["covariate"] == ""]
    said = []
    for by, rows in weights.groupby("by", sort=False):
        least = rows["spread"].min()
        most = rows["spread"].max()
        size = f"{most:.2f}" if len(rows) == 1 else f"{least:.2f} to {most:.2f}"
        said.append(
            f"By {by}, the weights have standard deviations of {size} around the population's."
        )
    for row in spreads[of_items].itertuples():
        said.append(
            f"Items' {scale} have a standard deviation of {row.spread:.2f} "
            f"({row.low:.2f} to {row.high:.2f})."
        )
    return [" ".join(said)]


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


def variation_methods(result: Result) -> list[str]:
    variation = result.settings["variation"]
    constants = result.constants
    levels = result.facts.get("levels", {})
    said = _slope_methods(result, variation["slopes"])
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
            said.append(constants["dirichlet"].replace("each", f"each of the {items}", 1))
        else:
            said.append(
                f"Each of the {items} had a normal deviation on each candidate's harmony, with one "
                f"standard deviation for the resulting {item_scale(result)}."
            )
    if variation["groupings"] or variation["items"]:
        prior = constants["spread_prior"]
        said.append(f"The prior on each such standard deviation was {prior} variable.")
        if variation["groupings"]:
            said.append("Within a grouping those variables were jointly multivariate t.")
    else:
        said.append(constants["pooled"])
    return said


def _slope_methods(result: Result, slopes: list[dict[str, Any]]) -> list[str]:
    moved: dict[str, list[str]] = {}
    for slope in slopes:
        moved.setdefault(slope["covariate"], []).append(slope["constraint"])
    said = [
        f"The weight of {labels(constraints)} changed linearly with {label(covariate)}, centred."
        for covariate, constraints in moved.items()
    ]
    if slopes and not is_flat(result.tables.get("weights")):
        sd = result.constants["slope_sd"]
        said.append(
            f"Each slope had a normal prior with mean 0 and a standard deviation of {sd:g} "
            "over the covariate's."
        )
    return said
