"""A fit of ratings: its tables of words and of constraints, and what they all say."""

import numpy as np
import pandas as pd

from bayesphon.ratings.design import RatingsDesign
from bayesphon.results import Result
from bayesphon.results.comparison import verdict
from bayesphon.results.estimate import Estimate

FREE = "free factor"
LEARNER = "bias in the learner"
_LEAST_PENALTY = 1e-12  # to divide by


def words_table(design: RatingsDesign, found: Estimate, penalty: np.ndarray) -> pd.DataFrame:
    """Each word's mean rating, beside what the model expects with its penalty and with none."""
    trials = design.ratings.trials.assign(
        expected=design.expected(found.values, penalty),
        unpenalised=design.expected(found.values, 0 * penalty),
    )
    words = trials.groupby("word", sort=False).agg(
        n=("rating", "size"),
        rating=("rating", "mean"),
        expected=("expected", "mean"),
        unpenalised=("unpenalised", "mean"),
    )
    return words.reset_index()


def constraints_table(
    constraints: pd.DataFrame, factors: np.ndarray, counts: np.ndarray, words: pd.DataFrame
) -> pd.DataFrame:
    """For each violated constraint, how far its violators fall below a word that violates nothing.

    A word's fall is shared among its constraints as its penalty is; the model's miss on it goes to
    each in full.

    Args:
        constraints: The first columns, for all constraints. One is `weight`.
        factors: What each weight is multiplied by.
        counts: Violations, as [word, constraint].
        words: From `words_table`, with each word's `hobbled_penalty`.
    """
    weights = constraints["weight"].to_numpy()
    penalty = np.maximum(words["hobbled_penalty"].to_numpy(), _LEAST_PENALTY)
    fall = (words["unpenalised"] - words["expected"]).to_numpy()
    miss = (words["expected"] - words["rating"]).to_numpy()
    violated = np.flatnonzero(counts.any(axis=0))
    rows = []
    for k in violated:
        violators = counts[:, k] > 0
        n_words = int(violators.sum())
        fall_each = fall * weights[k] * factors[k] / penalty  # for one violation
        miss_each = miss[violators] / counts[violators, k]
        predicted = np.mean(fall_each[violators])
        observed = predicted + np.mean(miss_each)
        error = miss.std() / np.sqrt(n_words)
        rows.append((n_words, predicted, observed, error))
    effects = pd.DataFrame(rows, columns=["words", "predicted_effect", "observed_effect", "se"])
    return constraints.iloc[violated].reset_index(drop=True).join(effects)


def rating_sentences(result: Result) -> list[str]:
    facts = result.facts
    tables = result.tables
    said = []
    if "factors" in tables:
        said += _factor_sentences(tables["factors"], result.settings["max_factor"])
    if "comparison" in tables:
        said += _comparison_sentences(tables["comparison"])
    if "learner" in tables:
        said.append(_learner_sentence(tables["learner"]))
    if "no_evidence" in facts:
        said.append(f"The fit has converged, but there is no log evidence. {facts['no_evidence']}")
    if "spreads" in tables:
        said.append(
            "Each participant has their own slopes, so the intervals are for the population."
        )
    if facts.get("correlation") is not None:
        said.append(
            f"The words' mean ratings correlate {facts['correlation']:.2f} with their penalties."
        )
    treated = f"The {facts['n']:,} ratings were treated as {result.settings['scale']}."
    if facts["missed"] == 1:
        treated += " 1 blank one was left out."
    elif facts["missed"]:
        treated += f" {facts['missed']:,} blank ones were left out."
    return [*said, treated]


def _factor_sentences(factors: pd.DataFrame, max_factor: float) -> list[str]:
    return [
        f"The constraints in '{row.group}' count for {row.factor:.2f} of their weight (95% "
        f"interval {row.low:.2f} to {row.high:.2f}; the prior is uniform from 0 to {max_factor:g})."
        for row in factors.itertuples()
    ]


def _comparison_sentences(comparison: pd.DataFrame) -> list[str]:
    evidence = comparison.set_index("hypothesis")["log_evidence"]
    against_full = evidence[FREE] - evidence["factor 1"]
    against_none = evidence[FREE] - evidence["factor 0"]
    return [
        f"A free factor has a log Bayes factor of {against_full:.2f} against full weight (factor "
        f"1), and of {against_none:.2f} against none (factor 0).",
        verdict(comparison, "ratings"),
    ]


def _learner_sentence(learner: pd.DataFrame) -> str:
    parameters = learner.set_index("parameter")
    sigma = parameters.loc["group_sigma"]
    share = parameters.loc["weight_share"]
    return (
        f"As a bias during learning, those constraints' sigma is {sigma['value']:.3f} "
        f"({sigma['low']:.3f} to {sigma['high']:.3f}), which leaves them {share['value']:.2f} of "
        "their weight."
    )
