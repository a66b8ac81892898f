"""The figures of the replication."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

import bayesphon as bp
from models import wilson2006 as wilson, wilson2006_perception as perceptual

EXPOSURE = (1.0, 10_000.0)
FILLERS = 36  # test items that nobody palatalized, which his "all items" correlations include
GRID = np.geomspace(*EXPOSURE, 2001)  # steps of half a percent


def evidence(*, joint: bool, seed: int) -> bp.Comparison:
    """Compare the hypotheses. With `joint`, one more infers its similarities from confusions.

    Each condition has its own exposure, as in the paper.
    """
    priors: dict[str, Any] = {
        "unbiased": wilson.unbiased(),
        "biased": wilson.biased(wilson.table3()),
        "bias in means": wilson.bias_in_means(),
        "reversed": wilson.reversed_bias(),
        "free strength": wilson.free_strength,
    }
    if joint:
        priors["joint"] = perceptual.joint()
    constraints = {name: wilson.WILSONS_CONSTRAINTS for name in priors if name != "bias in means"}
    return bp.compare(
        wilson.training().tableaux,
        priors,
        responses=wilson.responses().tableaux,
        exposure=EXPOSURE,
        apart="condition",
        constraints=constraints,
        sensitivity=["biased", "unbiased"],
        draws=500,
        seed=seed,
    )


def sharing(comparison: bp.Comparison, *, seed: int) -> pd.DataFrame:
    """The log Bayes factor for his bias, by which conditions share an exposure and a tau."""
    training = wilson.training().tableaux.select(wilson.WILSONS_CONSTRAINTS).to_frame()
    responses = wilson.responses().tableaux.select(wilson.WILSONS_CONSTRAINTS)
    results = {"each condition": comparison}
    for shared, heard in (
        ("each experiment", training),
        ("all four conditions", training.drop(columns="experiment")),
    ):
        results[shared] = bp.compare(
            heard, _his_priors(), responses=responses, sensitivity=False, seed=seed
        )
    evidences = {
        shared: result.summary().set_index("hypothesis")["log_evidence"]
        for shared, result in results.items()
    }
    leads = [(shared, own["biased"] - own["unbiased"]) for shared, own in evidences.items()]
    return pd.DataFrame(leads, columns=["one_exposure_for", "log_bayes_factor"])


def _his_priors() -> dict[str, Any]:
    return {"biased": wilson.biased(wilson.table3()), "unbiased": wilson.unbiased()}


def best_exposures(prior: dict) -> pd.DataFrame:
    """Each condition's exposure by binomial maximum likelihood, and the correlations there."""
    training = wilson.training().tableaux.select(wilson.WILSONS_CONSTRAINTS)
    test = wilson.responses().tableaux.select(wilson.WILSONS_CONSTRAINTS)
    curves = bp.learning_curve(training, prior, test, GRID).dropna(subset="observed")
    published = pd.read_csv(wilson.DATA / "tables7_10_rates.csv")
    cells = curves.merge(published, on=["condition", "input"])
    rate = cells["rate"]
    predicted = cells["predicted"]
    per_response = xlogy(rate, predicted) + xlogy(1 - rate, 1 - predicted)
    cells["log_likelihood"] = cells["items"] * cells["participants"] * per_response

    rows = []
    for condition, curve in cells.groupby("condition", sort=False):
        exposure = curve.groupby("exposure")["log_likelihood"].sum().idxmax()
        best = curve[curve["exposure"] == exposure]
        # A row of (observed, predicted) for each test item.
        critical = np.repeat(best[["observed", "predicted"]].to_numpy(), best["items"], axis=0)
        everything = np.vstack([critical, np.zeros((FILLERS, 2))])
        r_all = np.corrcoef(everything.T)[0, 1]
        r_critical = np.corrcoef(critical.T)[0, 1]
        rows.append((condition, exposure, r_all, r_critical))
    return pd.DataFrame(rows, columns=["condition", "exposure", "r_all", "r_critical"])


def results(comparison: bp.Comparison) -> pd.DataFrame:
    """Tables 8 and 11 beside ours, with each condition's evidence."""
    ours = [best_exposures(prior).assign(hypothesis=name) for name, prior in _his_priors().items()]
    published = pd.read_csv(wilson.DATA / "tables8_11_correlations.csv")
    keys = ["condition", "hypothesis"]
    table = published.merge(pd.concat(ours), on=keys, suffixes=("_published", ""))
    table = table.merge(comparison.tables["conditions"], on=keys, suffixes=("", "_median"))
    correlations = ["r_all", "r_all_published", "r_critical", "r_critical_published"]
    return table[[*keys, "exposure", *correlations, "log_evidence", "log_evidence_se"]]


def perception(comparison: bp.Comparison, *, seed: int) -> dict[str, pd.DataFrame]:
    """The tables about the similarities, for a comparison that has the joint model."""
    return {
        "inverse_similarities": inverse_similarities(comparison, seed),
        "free_positions": order_of_velars(seed),
    }


def inverse_similarities(comparison: bp.Comparison, seed: int) -> pd.DataFrame:
    """Table 3 beside our intervals."""
    alone = bp.fit_gcm(perceptual.ordered_peaks(), seed=seed).posterior
    assert alone is not None and comparison.posterior is not None
    sources = {
        "confusions": alone["posterior"],
        "confusions and responses": comparison.posterior["joint/posterior"],
    }
    rows = []
    for (stimulus, response), published in wilson.table3().items():
        for source, draws in sources.items():
            similarity = draws["similarity"].sel(stimulus=stimulus, response=response).to_numpy()
            median, low, high = np.quantile(1 / similarity, [0.5, 0.025, 0.975])
            rows.append(
                {
                    "stimulus": stimulus,
                    "response": response,
                    "given": source,
                    "published": 1 / published,
                    "median": median,
                    "low": low,
                    "high": high,
                    "p_less_similar": np.mean(similarity < published),
                }
            )
    return pd.DataFrame(rows)


def order_of_velars(seed: int) -> pd.DataFrame:
    """What the confusions alone say about it."""
    gcm = perceptual.free_positions()
    posterior = bp.fit_gcm(gcm, seed=seed)
    mode = bp.fit_gcm(gcm, method="map")
    voiceless = posterior.probability_nearer(("ki", "tʃi"), ("ka", "tʃa"))
    voiced = posterior.probability_nearer(("gi", "dʒi"), ("ga", "dʒa"))
    figures = {
        "negative log-likelihood at the mode (paper: 64.6)": mode.facts["negative_log_likelihood"],
        "P(ki is nearer tʃi than ka is to tʃa)": voiceless,
        "P(gi is nearer dʒi than ga is to dʒa)": voiced,
    }
    return pd.DataFrame(figures.items(), columns=["quantity", "value"])
