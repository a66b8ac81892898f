"""The figures of the replication."""

import numpy as np
import pandas as pd
from scipy.special import xlogy

import bayesphon as bp
from models import wilson2006 as wilson, wilson2006_perception as perceptual

EXPOSURE = (1.0, 10_000.0)
FILLERS = 36  # test items that nobody palatalized, which his "all items" correlations include
GRID = np.geomspace(*EXPOSURE, 2001)  # steps of half a percent


def evidence(*, joint: bool, seed: int) -> bp.Comparison:
    priors = {
        "unbiased": wilson.unbiased(),
        "biased": wilson.biased(wilson.table3()),
        "bias in means": wilson.bias_in_means(),
        "reversed": wilson.reversed_bias(),
        "free strength": wilson.free_strength,
    } | ({"joint": perceptual.joint()} if joint else {})
    constraints = {name: wilson.WILSONS_CONSTRAINTS for name in priors if name != "bias in means"}
    return bp.compare(
        wilson.training().tableaux,
        priors,
        responses=wilson.responses().tableaux,
        exposure=EXPOSURE,
        constraints=constraints,
        sensitivity=["biased", "unbiased"],
        draws=500,
        seed=seed,
    )


def best_exposures(prior: dict) -> pd.DataFrame:
    """Each condition's exposure by binomial maximum likelihood, and the correlations there."""
    training, test = (
        made.tableaux.select(wilson.WILSONS_CONSTRAINTS) for made in (wilson.training(), wilson.responses())
    )
    curves = bp.learning_curve(training, prior, test, GRID).dropna(subset="observed")
    cells = curves.merge(pd.read_csv(wilson.DATA / "tables7_10_rates.csv"), on=["condition", "input"])
    each = xlogy(cells["rate"], cells["predicted"]) + xlogy(1 - cells["rate"], 1 - cells["predicted"])
    cells["log_likelihood"] = cells["items"] * cells["participants"] * each
    rows = []
    for condition, curve in cells.groupby("condition", sort=False):
        exposure = curve.groupby("exposure")["log_likelihood"].sum().idxmax()
        best = curve[curve["exposure"] == exposure]
        critical = np.repeat(best[["observed", "predicted"]].to_numpy(), best["items"], axis=0)
        everything = np.vstack([critical, np.zeros((FILLERS, 2))])
        rows.append((condition, exposure, np.corrcoef(everything.T)[0, 1], np.corrcoef(critical.T)[0, 1]))
    return pd.DataFrame(rows, columns=["condition", "exposure", "r_all", "r_critical"])


def results(comparison: bp.Comparison) -> pd.DataFrame:
    """Tables 8 and 11 beside ours, with each condition's evidence."""
    priors = {"biased": wilson.biased(wilson.table3()), "unbiased": wilson.unbiased()}
    ours = pd.concat([best_exposures(prior).assign(hypothesis=name) for name, prior in priors.items()])
    published = pd.read_csv(wilson.DATA / "tables8_11_correlations.csv")
    keys = ["condition", "hypothesis"]
    table = published.merge(ours, on=keys, suffixes=("_published", "")).merge(comparison.tables["conditions"], on=keys)
    figures = ["r_all", "r_all_published", "r_critical", "r_critical_published", "log_evidence", "log_evidence_se"]
    return table[[*keys, "exposure", *figures]]


def perception(comparison: bp.Comparison, *, seed: int) -> dict[str, pd.DataFrame]:
    """Table 3 beside our intervals, and what the confusions alone say about the order of the velars."""
    alone = bp.fit_gcm(perceptual.ordered_peaks(), seed=seed).posterior
    assert alone is not None and comparison.posterior is not None
    sources = {"confusions": alone["posterior"], "confusions and responses": comparison.posterior["joint/posterior"]}
    rows = []
    for (stimulus, response), published in wilson.table3().items():
        for source, draws in sources.items():
            s = draws["similarity"].sel(stimulus=stimulus, response=response).to_numpy()
            rows.append(
                (
                    stimulus,
                    response,
                    source,
                    1 / published,
                    *np.quantile(1 / s, [0.5, 0.025, 0.975]),
                    np.mean(s < published),
                )
            )
    columns = ["stimulus", "response", "given", "published", "median", "low", "high", "p_less_similar"]

    free = perceptual.free_positions()
    posterior = bp.fit_gcm(free, seed=seed)
    figures = {
        "negative log-likelihood at the mode (paper: 64.6)": bp.fit_gcm(free, method="map").facts[
            "negative_log_likelihood"
        ],
        "P(ki is nearer tʃi than ka is to tʃa)": posterior.probability_nearer(("ki", "tʃi"), ("ka", "tʃa")),
        "P(gi is nearer dʒi than ga is to dʒa)": posterior.probability_nearer(("gi", "dʒi"), ("ga", "dʒa")),
    }
    return {
        "inverse_similarities": pd.DataFrame(rows, columns=columns),
        "free_positions": pd.DataFrame(figures.items(), columns=["quantity", "value"]),
    }
