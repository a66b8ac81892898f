"""Fitting the GCM to confusions."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bayesphon.analyses.estimation import check_keywords, estimate
from bayesphon.analyses.tabulating import TableauxResult
from bayesphon.errors import InputError, check_choice, counted, listing
from bayesphon.forms.pmap import FORBIDS, FORCES, Matched, match_stimuli
from bayesphon.inference import Sampling
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.perception import GCM, mean_bias, sigma_bias
from bayesphon.perception.bias import Change, Changes, least_similar
from bayesphon.priors import Priors
from bayesphon.results import Result
from bayesphon.results.pointwise import Pointwise, Values, add_pointwise

RULES: dict[str, Callable[..., Priors]] = {"sigma": sigma_bias, "mean": mean_bias}


class GCMFit(Result):
    """A fitted GCM. Its tables are `similarities`, `parameters` and, if changes were given, `priors`."""

    kind = "gcm"

    def similarities(self) -> dict[Change, float]:
        """b·eta by (stimulus, response): the posterior mean, or the value at the mode."""
        table = self.tables["similarities"]
        return dict(zip(zip(table["stimulus"], table["response"], strict=True), table["similarity"], strict=True))

    def probability_nearer(self, first: Change, second: Change) -> float:
        """The posterior probability that the first pair of sounds lies closer together than the second."""
        if self.posterior is None:
            raise InputError("A MAP fit has no probabilities. Fit without the method 'map'.")
        distance = self.posterior["posterior"]["distance"]
        for label in (*first, *second):
            check_choice("sound", label, distance["stimulus"].values.tolist())
        a, b = (distance.sel(stimulus=stimulus, response=response).to_numpy() for stimulus, response in (first, second))
        return float(np.mean(a < b))

    def printed(self) -> pd.DataFrame:
        table = self.summary().query("stimulus != response").dropna(subset="predicted")
        columns = ["stimulus", "response", "similarity", "low", "high", "observed", "predicted"]
        return table.sort_values("similarity", ascending=False).filter(columns).head(15)

    def findings(self) -> list[str]:
        tested = self.summary().query("stimulus != response").dropna(subset="observed")
        top = tested.loc[tested["similarity"].idxmax()]
        interval = f" (95% interval {top['low']:.3f} to {top['high']:.3f})" if "low" in top else ""
        said = [
            f"The most similar tested pair is {top['stimulus']} → {top['response']}, at "
            f"{top['similarity']:.3f}{interval}.",
            f"These predictions have a negative log-likelihood of {self.facts['negative_log_likelihood']:.2f}, "
            "multinomial coefficients "
            f"included. They miss the observed confusion rates by "
            f"{(tested['observed'] - tested['predicted']).abs().mean():.3f} on average.",
        ]
        if self.facts["response_blocks"] > 1:
            said.append(
                f"The responses fall into {self.facts['response_blocks']} sets that were never on offer together. "
                "How response bias divides between the sets, and so the overall size of each set's similarities, "
                "comes from the prior and not from the data."
            )
        if unheard := self.facts.get("unheard"):
            said.append(
                f"No two stimuli stand for {counted(len(unheard), 'change')} in the tableaux, so the priors take no "
                f"account of {listing(unheard, 6)}. A sound that was not tested can be added in --stimuli."
            )
        return said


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
        changes: Each constraint's changes, or a result of `make_tableaux` that they follow from. The result then has
            a table `priors`, which is a priors file.
        rule: How that table is made: by `sigma_bias` ("sigma") or by `mean_bias` ("mean"), with their defaults.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.
    """
    check_keywords(fit_gcm, options)
    check_choice("rule", rule, RULES)
    pairs = pd.MultiIndex.from_product([gcm.items, gcm.items], names=["stimulus", "response"])
    unheard: list[str] = []
    if isinstance(changes, TableauxResult):
        changes, unheard = _from_tableaux(changes, gcm, FORCES if rule == "sigma" else FORBIDS)
    least_similar(dict.fromkeys(pairs, 1.0), changes or {})  # a misspelt sound should not wait for the fit
    found = estimate(gcm.model(), method or "auto", options)
    offered, counts = gcm.offered(), gcm.counts
    p = found.values["similarity"] * offered
    p = np.where(offered, p / p.sum(axis=2, keepdims=True), np.nan).reshape(len(p), -1)
    table = pairs.to_frame(index=False).join(
        found.site("similarity", "similarity").filter(["similarity", "low", "high"])
    )
    table["predicted"] = p.mean(axis=0)
    if len(p) > 1:
        table["predicted_low"], table["predicted_high"] = np.quantile(p, INTERVAL, axis=0)
    table["count"] = counts.ravel()
    table["observed"] = (counts / np.maximum(np.nansum(counts, axis=1, keepdims=True), 1)).ravel()
    table["distance"] = found.site("distance", "distance")["distance"]
    tables = {"similarities": table, "parameters": found.others("similarity", "distance")}
    if changes:
        tables["priors"] = RULES[rule](dict(zip(pairs, table["similarity"], strict=True)), changes).to_frame()
    log_likelihood = float(np.nansum(xlogy(table["count"], table["predicted"])))
    facts = {
        "log_likelihood": log_likelihood,
        "negative_log_likelihood": -log_likelihood - gcm.log_coefficient(),
        "response_blocks": gcm.n_blocks,
        **({"unheard": unheard} if unheard else {}),
        **found.facts,
    }
    settings: dict[str, Any] = {
        "confusions": gcm.confusions.source,
        "stimuli": gcm.stimuli.source or None,
        "r": gcm.r,
        "decay": gcm.decay,
    }
    settings |= {"method": method or "auto", **options} | {f"prior on {k}": v for k, v in gcm.describe_priors().items()}
    tree = found.tree()
    if tree is not None:
        add_pointwise(tree, _pointwise(gcm), options.get("seed", 0))
    return GCMFit(settings, facts, tables, tree)


def _from_tableaux(result: TableauxResult, gcm: GCM, relation: str) -> Matched:
    matched = match_stimuli(result.tables["pmap"], gcm.items, relation)
    if not matched.unheard and not matched.changes:
        raise InputError(f"In the tableaux no constraint {relation} any change, so this --rule gives no priors.")
    if not matched.changes:
        raise InputError(
            f"No two of the stimuli ({listing(gcm.items, 4)}) stand for a change in the tableaux, such as "
            f"{listing(matched.unheard, 2)}. Label the stimuli with the segments that the forms have."
        )
    return matched


def _pointwise(gcm: GCM) -> Pointwise:
    """Each stimulus' log-likelihood, and replications of its confusions."""
    counts = np.nan_to_num(gcm.counts)
    stimulus, response = np.nonzero(~np.isnan(gcm.counts))

    def evaluate(values: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        p = values["similarity"] * gcm.offered()
        p /= p.sum(axis=2, keepdims=True)
        replicated = rng.multinomial(counts.sum(axis=1).round().astype(int), p)
        return xlogy(counts, p).sum(axis=2)[:, np.unique(stimulus)].T, replicated[:, stimulus, response].T

    labels = {"heard": np.array(gcm.items)[stimulus], "answered": np.array(gcm.items)[response]}
    return Pointwise("count", "confusion", counts[stimulus, response], labels, "tested", evaluate)
