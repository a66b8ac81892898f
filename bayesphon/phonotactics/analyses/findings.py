"""What a weighted phonotactic grammar's tables say."""

import pandas as pd

from bayesphon.errors import counted, listing
from bayesphon.phonotactics.analyses.baselines import evaluation_sentences
from bayesphon.phonotactics.analyses.tiers import tier_sentences
from bayesphon.phonotactics.frequencies import count_sentences
from bayesphon.results import Result
from bayesphon.results.prose import p_value
from bayesphon.results.weights import fit_sentences

_SAME_STATISTIC = 0.01


def phonotactic_sentences(result: Result) -> list[str]:
    tables = result.tables
    facts = result.facts
    said = [_cost_sentence(result)]
    if "evaluation" in tables:
        held_out = tables["heldout"]["count"].sum()
        noun = "word" if held_out == 1 else "words"  # counts need not be whole
        said += evaluation_sentences(tables, f"{held_out:,.10g} held-out {noun}")
    said += tier_sentences(result)
    if len(tables["weights"]):
        said += fit_sentences(result) + _prior_sentences(result)
    if "stopped" in facts:
        said.append(f"Learning stopped because {facts['stopped']}.")
    if "tests" in tables:
        said.append(_weakest_test_sentence(tables["tests"]))
    if "chart_notes" in facts:
        said.append("The chart was built from the words' IPA, and is in features.txt.")
        said += facts["chart_notes"]
    return said + count_sentences(facts) + twin_sentences(facts["twins"])


def twin_sentences(twins: list[list[str]]) -> list[str]:
    """A warning, if some segments have all the same features."""
    if not twins:
        return []
    groups = "; ".join(" = ".join(group) for group in twins)
    return [f"The chart cannot tell these segments apart, so no constraint can: {groups}."]


def _cost_sentence(result: Result) -> str:
    facts = result.facts
    constraints = counted(len(result.tables["weights"]), "constraint")
    cost = -facts["log_likelihood"] / facts["n"]
    return (
        f"With {constraints}, a word of the lexicon costs {cost:.2f} nats on average, given its "
        f"length. With none it would cost {facts['uniform_cost']:.2f}."
    )


def _prior_sentences(result: Result) -> list[str]:
    priors = result.tables["weights"]["prior"]
    if "inviolable" in result.facts:
        return [_heavy_tails_sentence(result.facts["inviolable"])]
    if priors.nunique() == 1:
        return [f"Every weight's prior is {priors[0]}."]
    return []


def _heavy_tails_sentence(inviolable: list[str]) -> str:
    said = (
        "The weights' prior has heavy tails, and weights.csv gives the sigma that this comes to "
        "for each."
    )
    if not inviolable:
        return said
    constraints = counted(len(inviolable), "general constraint")
    return (
        f"{said} It takes {constraints} with no exceptions to be all but inviolable: "
        f"{listing(inviolable, 3)}. The lexicon gives such weights only a lower bound, and the "
        "rest is the prior's."
    )


def _weakest_test_sentence(tests: pd.DataFrame) -> str:
    worst = tests.loc[tests["statistic"].idxmin()]
    p = p_value(worst["p"])
    if len(tests) == 1:
        return f"The likelihood-ratio test of {worst['constraint']} gives {p}."
    is_tied = tests["statistic"] < worst["statistic"] + _SAME_STATISTIC
    tied = tests["constraint"][is_tied]
    weakest = f"is {worst['constraint']}"
    if len(tied) > 1:
        weakest = f"are {listing(tied)}, which tie"
    number = counted(len(tests), "likelihood-ratio test")
    return f"Of {number} the weakest {weakest}, {p}."
