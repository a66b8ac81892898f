"""Fitting the GCM to confusions."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bayesphon.errors import InputError, check_choice, counted, listing
from bayesphon.inference import Sampling
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.kit.priors import Priors
from bayesphon.perception.bias import Change, Changes, least_similar, mean_bias, sigma_bias
from bayesphon.perception.model import GCM, ConfusionCounts
from bayesphon.results.comparison import PRIORS
from bayesphon.results.computation import (
    PARAMETERS,
    Inferred,
    diagnostics_section,
    estimation_sentences,
)
from bayesphon.results.estimate import Estimate, check_keywords, estimate
from bayesphon.results.parts import INTERVALS, Drawing, Section, Table
from bayesphon.results.pointwise import Pointwise, Values, add_pointwise, whole_if_so
from bayesphon.results.prose import joined, label
from bayesphon.tableaux.analyses.tableaux import TableauxResult
from bayesphon.tableaux.forms.pmap import FORBIDS, FORCES, Matched, match_stimuli

RULES: dict[str, Callable[..., Priors]] = {"sigma": sigma_bias, "mean": mean_bias}
_PRINTED_PAIRS = 15
_METRICS = {1: "city-block", 2: "Euclidean"}
_PRIOR_ON = "prior on "
_MEANING = (
    "The similarity of a stimulus to a response is the response's bias times their closeness "
    "(b·eta). It need not be the same in both directions."
)
_SHARES = "The share of each response to each stimulus. Blank cells were not on offer."


class GCMFit(Inferred):
    """A fitted GCM.

    Its tables are `similarities`, `parameters` and, if changes were given, `priors`.
    """

    kind = "gcm"
    title = "Perceptual similarities"
    command = "gcm"
    captions: ClassVar[Mapping[str, str]] = {
        "similarities": "Each stimulus's similarity to each response, and the response's share.",
        "parameters": PARAMETERS,
        "priors": PRIORS,
    }

    def similarities(self) -> dict[Change, float]:
        """b·eta by (stimulus, response): the posterior mean, or the value at the mode."""
        table = self.tables["similarities"]
        pairs = zip(table["stimulus"], table["response"], strict=True)
        return dict(zip(pairs, table["similarity"], strict=True))

    def probability_nearer(self, first: Change, second: Change) -> float:
        """The posterior probability that the first pair of sounds lies closer than the second."""
        if self.posterior is None:
            raise InputError("A MAP fit has no probabilities. Fit without the method 'map'.")
        distance = self.posterior["posterior"]["distance"]
        sounds = distance["stimulus"].values.tolist()
        for sound in (*first, *second):
            check_choice("sound", sound, sounds)

        def between(stimulus: str, response: str) -> np.ndarray:
            return distance.sel(stimulus=stimulus, response=response).to_numpy()

        return float(np.mean(between(*first) < between(*second)))

    def printed(self) -> pd.DataFrame:
        """The most similar pairs of different sounds."""
        table = self.summary().query("stimulus != response").dropna(subset="predicted")
        table = table.sort_values("similarity", ascending=False)
        columns = ["stimulus", "response", "similarity", "low", "high", "observed", "predicted"]
        return table.filter(columns).head(_PRINTED_PAIRS)

    def findings(self) -> list[str]:
        """Sentences on the most similar pair, the fit, and what the confusions cannot tell."""
        facts = self.facts
        tested = self.summary().query("stimulus != response").dropna(subset="observed")
        top = tested.loc[tested["similarity"].idxmax()]
        interval = f" (95% interval {top['low']:.3f} to {top['high']:.3f})" if "low" in top else ""
        misses = (tested["observed"] - tested["predicted"]).abs()
        said = [
            f"The most similar tested pair is {top['stimulus']} → {top['response']}, at "
            f"{top['similarity']:.3f}{interval}.",
            "These predictions have a negative log-likelihood of "
            f"{facts['negative_log_likelihood']:.2f}, multinomial coefficients included. They miss "
            f"the observed confusion rates by {misses.mean():.3f} on average.",
        ]
        if facts["response_blocks"] > 1:
            said.append(
                f"The responses fall into {facts['response_blocks']} sets that were never on offer "
                "together. How response bias divides between the sets, and so the overall size of "
                "each set's similarities, comes from the prior and not from the data."
            )
        if unheard := facts.get("unheard"):
            said.append(
                f"No two stimuli stand for {counted(len(unheard), 'change')} in the tableaux, so "
                f"the priors take no account of {listing(unheard, 6)}. A sound that was not tested "
                "can be added in --stimuli."
            )
        return said

    def methods(self) -> list[str]:
        settings = self.settings
        answers = counted(round(self.tables["similarities"]["count"].sum()), "response")
        metric = _METRICS.get(settings["r"], f"Minkowski (r = {settings['r']:g})")
        priors = [
            f"{label(prior)} on {name.removeprefix(_PRIOR_ON)}"
            for name, prior in settings.items()
            if name.startswith(_PRIOR_ON)
        ]
        dimensions = "standardised" if settings["stimuli"] else "latent"
        return [
            f"We fitted the generalized context model (Nosofsky 1986) to a confusion matrix of "
            f"{answers}, with {metric} distances on {dimensions} dimensions and "
            f"{settings['decay']} decay.",
            "A similarity is the response's bias times its closeness to the stimulus (Wilson "
            "2006).",
            f"The priors were {joined(priors)}.",
            *estimation_sentences(self),
        ]

    def sections(self) -> list[Section]:
        tables = self.tables
        caption = "The most similar pairs."
        if self.posterior is not None:
            caption += f" {INTERVALS}"
        nearest = Drawing("similarities", caption)
        pairs = Table(tables["similarities"], "similarities", "Every pair")
        found = [
            Section("Similarities", [_MEANING, nearest, pairs]),
            Section("Observed and predicted", [Drawing("confusions", _SHARES)]),
            Section("Parameters", [Table(tables["parameters"], "parameters", folded=False)]),
        ]
        if "priors" in tables:
            priors = Table(tables["priors"], "priors", "priors.csv, for 'compare' or 'fit'")
            found.append(Section("Priors", [priors]))
        return [*found, diagnostics_section(self)]


def fit_gcm(
    gcm: GCM,
    *,
    method: str | None = None,
    changes: Changes | TableauxResult | None = None,
    rule: str = "sigma",
    **options: Unpack[Sampling],
) -> GCMFit:
    """Fit a `GCM`, and give the similarity b·eta of every ordered pair of sounds.

    Args:
        gcm: The model, with its confusions.
        method: "auto" (the default), "nuts" or "map".
        changes: Each constraint's changes, or a result of `make_tableaux` that they follow from.
        rule: How priors are made from those: by `sigma_bias` ("sigma") or by `mean_bias` ("mean"),
            with their defaults.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `GCMFit`. Its table `similarities` has a row for each `stimulus` and `response`, with
        their `similarity` and `distance`, and the `observed` and `predicted` rates of confusion.
        `parameters` has the model's own. With `changes` there is also `priors`, which is a priors
        file.

    Example, after `bayesphon example confusions confusions`:
        >>> confusions = bp.read_confusions("confusions/confusions.csv")
        >>> stimuli = bp.read_stimuli("confusions/stimuli.csv")
        >>> similarity = bp.fit_gcm(bp.GCM(confusions, stimuli), method="map").similarities()
        >>> bool(similarity["θ", "s"] > similarity["θ", "ʃ"])
        True
    """
    check_keywords(fit_gcm, options)
    check_choice("rule", rule, RULES)
    method = method or "auto"
    pairs = pd.MultiIndex.from_product([gcm.items, gcm.items], names=["stimulus", "response"])
    unheard: list[str] = []
    if isinstance(changes, TableauxResult):
        relation = FORCES if rule == "sigma" else FORBIDS
        changes, unheard = _from_tableaux(changes, gcm, relation)
    # Called for its checks: a misspelt sound should not wait for the fit.
    least_similar(dict.fromkeys(pairs, 1.0), changes or {})

    found = estimate(gcm.model(), method, options)
    table = _similarities_table(gcm, pairs, found)
    tables = {"similarities": table, "parameters": found.others("similarity", "distance")}
    if changes:
        similarities = dict(zip(pairs, table["similarity"], strict=True))
        tables["priors"] = RULES[rule](similarities, changes).to_frame()

    log_likelihood = float(np.nansum(xlogy(table["count"], table["predicted"])))
    facts: dict[str, Any] = {
        "log_likelihood": log_likelihood,
        "negative_log_likelihood": -log_likelihood - gcm.log_coefficient(),
        "response_blocks": gcm.n_blocks,
    }
    if unheard:
        facts["unheard"] = unheard
    facts |= found.facts
    tree = found.tree()
    if tree is not None:
        add_pointwise(tree, [_pointwise(gcm)], options.get("seed", 0))
    return GCMFit(_settings(gcm, method, options), facts, tables, tree)


def _from_tableaux(result: TableauxResult, gcm: GCM, relation: str) -> Matched:
    matched = match_stimuli(result.tables["pmap"], gcm.items, relation)
    if not matched.unheard and not matched.changes:
        raise InputError(
            f"In the tableaux no constraint {relation} any change, so this --rule gives no priors."
        )
    if not matched.changes:
        raise InputError(
            f"No two of the stimuli ({listing(gcm.items, 4)}) stand for a change in the tableaux, "
            f"such as {listing(matched.unheard, 2)}. Label the stimuli with the segments that the "
            "forms have."
        )
    return matched


def _similarities_table(gcm: GCM, pairs: pd.MultiIndex, found: Estimate) -> pd.DataFrame:
    estimates = found.site("similarity", "similarity").filter(["similarity", "low", "high"])
    table = pairs.to_frame(index=False).join(estimates)

    shares = _answers(gcm, found.values["similarity"]).shares  # [draw, pair]
    predicted = np.where(gcm.square.offered.ravel(), shares, np.nan)
    table["predicted"] = predicted.mean(axis=0)
    if len(predicted) > 1:
        table["predicted_low"], table["predicted_high"] = np.quantile(predicted, INTERVAL, axis=0)

    trials = np.nansum(gcm.counts, axis=1, keepdims=True)
    observed = gcm.counts / np.maximum(trials, 1)
    table["count"] = gcm.counts.ravel()
    table["observed"] = observed.ravel()
    table["distance"] = found.site("distance", "distance")["distance"]
    return table


def _answers(gcm: GCM, similarity: np.ndarray) -> ConfusionCounts:
    return ConfusionCounts(gcm.square, np.log(np.maximum(similarity, np.finfo(float).tiny)))


def _settings(gcm: GCM, method: str, options: Sampling) -> dict[str, Any]:
    priors = {_PRIOR_ON + name: text for name, text in gcm.describe_priors().items()}
    return {
        "confusions": gcm.confusions.source,
        "stimuli": gcm.stimuli.source or None,
        "r": gcm.r,
        "decay": gcm.decay,
        "method": method,
        **options,
        **priors,
    }


def _pointwise(gcm: GCM) -> Pointwise:
    """Each stimulus' log-likelihood, and replications of its confusions."""
    counts = gcm.square.frequency

    def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        answers = _answers(gcm, values["similarity"])
        return answers.pointwise(counts), answers.replicate(rng)

    observations = _answers(gcm, np.ones(gcm.counts.shape)).observations(counts)
    return Pointwise("count", whole_if_so(counts), observations, evaluate)
