"""Methods for ratings and for confusions."""

from bayesphon.errors import counted
from bayesphon.kit.effects import SPREAD_PRIOR
from bayesphon.paper.inference import estimation_sentences, evidence_sentences, is_first_release
from bayesphon.paper.wording import joined, label, labels
from bayesphon.results import Result

_REGRESSIONS = {"binary": "logistic", "ordinal": "cumulative-logit", "continuous": "linear"}
_METRICS = {1: "city-block", 2: "Euclidean"}
_PRIOR_ON = "prior on "


def ratings(result: Result) -> list[str]:
    settings = result.settings
    tables = result.tables
    predictors = []
    if "grammar" in settings:
        predictors.append(
            "each word's penalty in a maximum entropy phonotactic grammar (Hayes & Wilson 2008)"
        )
    if settings["covariates"]:
        predictors.append(label(settings["covariates"]))
    on = f" on {joined(predictors)}" if predictors else ""
    said = [
        f"We modelled {counted(result.facts['n'], 'rating')} of "
        f"{counted(len(tables['words']), 'word')} by a {_REGRESSIONS[settings['scale']]} "
        f"regression{on}."
    ]
    if missed := result.facts.get("missed"):
        said.append(f"We left out {counted(missed, 'trial')} with no rating.")
    if predictors:
        scale = "ratings" if settings["scale"] == "continuous" else "logistic noise"
        sign = ", and a higher penalty could only lower a rating" if "grammar" in settings else ""
        said.append(
            "Each coefficient had a zero-centred normal prior, with a standard deviation of 2.5 "
            f"times that of the {scale} over that of its predictor{sign}."
        )
    if settings["scale"] == "continuous":
        said.append("The residual standard deviation was half-normal, on the ratings' scale.")
    said += _random_effects(result)
    if "factors" in tables:
        said.append(
            f"The weights in each hobbled group ({labels(tables['factors']['group'])}) were "
            "multiplied by a factor (Hayes & White 2013) with a uniform prior from 0 to "
            f"{settings['max_factor']:g}. That model, whose sampling figures follow, was compared "
            "with factors of 1 and of 0."
        )
    if "learner" in tables:
        said.append(
            "A further hypothesis learned the group's weights from the lexicon under a narrower "
            "prior, whose standard deviation was log-uniform from 1% to 100% of "
            f"{settings['sigma']:g}."
        )
    return said + estimation_sentences(result) + evidence_sentences(result)


def confusions(result: Result) -> list[str]:
    settings = result.settings
    answers = counted(round(result.tables["similarities"]["count"].sum()), "response")
    metric = _METRICS.get(settings["r"], f"Minkowski (r = {settings['r']:g})")
    priors = [
        f"{label(prior)} on {name.removeprefix(_PRIOR_ON)}"
        for name, prior in settings.items()
        if name.startswith(_PRIOR_ON)
    ]
    dimensions = "standardised" if settings["stimuli"] else "latent"
    return [
        f"We fitted the generalized context model (Nosofsky 1986) to a confusion matrix of "
        f"{answers}, with {metric} distances on {dimensions} dimensions and {settings['decay']} "
        "decay.",
        "A similarity is the response's bias times its closeness to the stimulus (Wilson 2006).",
        f"The priors were {joined(priors)}.",
        *estimation_sentences(result),
    ]


def _random_effects(result: Result) -> list[str]:
    parameters = set(result.tables["parameters"]["parameter"])
    varying = [f"{who}s" for who in ("participant", "item") if f"{who}_sd" in parameters]
    if not varying:
        return []
    effects = f"There were normal random intercepts for {joined(varying)}"
    if "spreads" in result.tables:
        effects += f", and participants' slopes for {labels(result.tables['spreads']['predictor'])}"
    prior = "half-normal" if is_first_release(result) else f"{SPREAD_PRIOR} variable"
    return [f"{effects}.", f"The prior on their standard deviations, on that scale, was {prior}."]
