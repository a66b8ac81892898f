"""The figures of the replication."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayesphon as bp
from bayesphon import english
from models import hayes_white2013 as paper

# The model's parameters, and what Table 1 calls them.
TABLE1_FIXED = {
    "intercept": "intercept",
    "coefficient[status=violating]": "violating",
    "coefficient[naturalness=unnatural]": "unnatural",
    "coefficient[status=violating:naturalness=unnatural]": "interaction",
}
TABLE1_RANDOM = {
    "participant_sd": "participant_sd",
    "item_sd": "item_sd",
    "noise_sd": "residual_sd",
}
RECLASSIFIED = {"three": ["6b", "6c", "6f"], "six": ["6b", "6c", "6f", "6a", "6i", "6j"]}
EXCEPTIONS = 24  # as many rare violators as the paper added
# A constraint is learned in effect if both violators score this much worse: half a tested weight.
IN_EFFECT = 2.0
Z_95 = 1.96  # standard errors to either end of a 95% interval


class Row(NamedTuple):
    """One of our figures, with the ends of its interval if it has one."""

    quantity: str
    ours: float
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class Replication:
    """The tables, the grammar, and its fits to the ratings without and with a naturalness term."""

    tables: dict[str, pd.DataFrame]
    grammar: bp.PhonotacticFit
    hobbling: bp.RatingsFit
    with_naturalness: bp.RatingsFit


def replicate(
    trials: Path | None, size: int, *, criteria: bool, seed: int, to_the_end: bool = False
) -> Replication:
    """Run the whole study, with grammars of `size` constraints."""
    items = paper.items()
    dictionary = english.lexicon()
    chart = english.chart()
    rating_rows = [
        *table1(trials or items, seed, whole=bool(trials)),
        *figure1(items),
        *reclassified(items, seed),
    ]

    lexicon = dictionary.query("common and kind == 'simple'")["word"].drop_duplicates().tolist()
    fit = seeded_grammar(lexicon, chart, size)
    hobbling = paper.bias_in_learner(fit, lexicon, seed=seed)
    with_naturalness = paper.hobbling(fit, naturalness_term=True, seed=seed)
    curve = hobbling_curve(fit.grammar, items)

    rows = [
        *factor_rows(hobbling, ""),
        Row("hobbling_factor_by_correlation", curve["factor"][curve["r"].idxmax()]),
        *factor_rows(with_naturalness, "_with_naturalness"),
        *overlap(fit.grammar, items, seed),
        *rating_rows,
        *table3(fit.grammar, dictionary, lexicon),
        Row("largest_likelihood_ratio_p", fit.tables["tests"]["p"].max()),
        Row("lexicon_words", len(lexicon)),
    ]
    scores = bp.score(fit, items["word"].tolist()).summary()
    tables = {
        "results": beside_published(rows),
        "table2": table2(fit, items),
        "hobbling_curve": curve,
        "comparison": hobbling.tables["comparison"],
        "words": items.join(scores[["penalty", "violations"]]),
        "weights": fit.summary(),
    }
    if criteria:
        tables["criteria"] = unseeded_grammars(lexicon, chart, items, size, to_the_end=to_the_end)
    return Replication(tables, fit, hobbling, with_naturalness)


def seeded_grammar(lexicon: list[str], chart: bp.Chart, size: int) -> bp.PhonotacticFit:
    """A grammar that has the 20 tested constraints, with a likelihood-ratio test of each."""
    tested = paper.constraints()["constraint"].tolist()
    # The 20 are given from the start. Added afterwards, they would share their work with
    # look-alikes already learned.
    seeds = [*tested, *paper.NATURAL_SEEDS]
    learned = bp.learn(
        lexicon, chart, criterion="accuracy", start=seeds, max_constraints=size, learn_tiers=False
    )
    return bp.weigh(learned.grammar, lexicon, method="map", test=tested)


def unseeded_grammars(
    lexicon: list[str], chart: bp.Chart, items: pd.DataFrame, size: int, *, to_the_end: bool
) -> pd.DataFrame:
    """Section 7.3: what each criterion learns of the unnatural patterns by itself."""
    fits = {
        name: bp.learn(lexicon, chart, criterion=name, max_constraints=size)
        for name in ("accuracy", "gain", "evidence")
    }
    if to_the_end:
        fits["evidence, to its own end"] = bp.learn(lexicon, chart)
    rows = [
        {"criterion": name, **unnatural_share(fit.grammar, items)} for name, fit in fits.items()
    ]
    return pd.DataFrame(rows)


def beside_published(rows: list[Row]) -> pd.DataFrame:
    results = pd.DataFrame(rows)
    published = pd.read_csv(paper.DATA / "published.csv", index_col=0)["published"]
    results.insert(1, "published", results["quantity"].map(published))
    return results


def figure1(items: pd.DataFrame) -> list[Row]:
    """Mean ratings, with intervals over items."""
    cells = items.groupby(["naturalness", "status"])["rating"].agg(["mean", "sem"])
    rows = []
    for (naturalness, status), mean, se in cells.itertuples():
        margin = Z_95 * se
        rows.append(Row(f"figure1_{naturalness}_{status}", mean, mean - margin, mean + margin))
    return rows


def table1(ratings: Path | pd.DataFrame, seed: int, *, whole: bool) -> list[Row]:
    """Their mixed model, which has no slopes by participant. Item means give its fixed effects."""
    covariates = ["status", "naturalness", "status:naturalness"]
    fit = bp.fit_ratings(
        ratings, covariates=covariates, scale="continuous", slopes=False, seed=seed
    )
    found = fit.tables["parameters"].set_index("parameter")[["value", "low", "high"]]
    wanted = (TABLE1_FIXED | TABLE1_RANDOM) if whole else TABLE1_FIXED
    rows = []
    for parameter, name in wanted.items():
        if parameter not in found.index:
            raise bp.InputError(
                f"{ratings}: gives no {parameter}. It needs participants and items with several "
                "trials each, a status of control or violating, and a naturalness of natural or "
                "unnatural."
            )
        rows.append(Row(f"table1_{name}", *found.loc[parameter]))
    return rows


def reclassified(items: pd.DataFrame, seed: int) -> list[Row]:
    """Section 6.2: the interaction when some unnatural constraints are called natural."""
    rows = []
    for name, labels in RECLASSIFIED.items():
        naturalness = items["naturalness"].mask(items["target"].isin(labels), "natural")
        effects = table1(items.assign(naturalness=naturalness), seed, whole=False)
        interaction = next(row for row in effects if row.quantity == "table1_interaction")
        rows.append(interaction._replace(quantity=f"interaction_with_{name}_reclassified"))
    return rows


def table2(fit: bp.PhonotacticFit, items: pd.DataFrame) -> pd.DataFrame:
    """Each constraint's weight, effect size (control / violator) and likelihood-ratio test."""
    renamed = {"weight": "published_weight", "effect_size": "published_effect"}
    table = paper.constraints().rename(columns=renamed)
    pairs = items.pivot_table("rating", ["target", "pair"], "status")
    ratios = pairs["control"] / pairs["violating"]
    table["effect"] = table["label"].map(ratios.groupby("target").mean())

    places = [fit.grammar.position(text) for text in table["constraint"]]
    ours = fit.summary().iloc[places].reset_index()
    table = table.join(ours[["weight", "observed"]])
    table = table.join(fit.tables["tests"][["statistic", "p"]])
    columns = [
        "label",
        "constraint",
        "naturalness",
        "published_effect",
        "effect",
        "published_weight",
        "weight",
        "observed",
        "statistic",
        "p",
    ]
    return table[columns].sort_values("effect", ascending=False)


def table3(grammar: bp.Grammar, dictionary: pd.DataFrame, lexicon: list[str]) -> list[Row]:
    """Mean weights after adding the common affixed words, some rare exceptions, or both."""
    affixed = dictionary.query("common and kind == 'affixed'")["word"].tolist()
    exceptions = rare_violators(grammar.chart, dictionary, lexicon)[:EXCEPTIONS]
    additions = {
        "original": [],
        "affixed": affixed,
        "exceptions": exceptions,
        "both": affixed + exceptions,
    }
    rows = []
    for name, added in additions.items():
        words = list(dict.fromkeys(lexicon + added))
        weights = bp.weigh(grammar, words, method="map").grammar.weights
        for naturalness in ("natural", "unnatural"):
            mean = weights[positions(grammar, naturalness)].mean()
            rows.append(Row(f"table3_{naturalness}_{name}", mean))
    return rows


def rare_violators(chart: bp.Chart, dictionary: pd.DataFrame, lexicon: list[str]) -> list[str]:
    """Simple words outside the lexicon that violate an unnatural constraint, commonest first."""
    rare = dictionary.query("not common and kind == 'simple'")
    words = rare.sort_values("frequency", ascending=False, kind="stable")["word"]
    words = words[~words.isin(lexicon)].drop_duplicates()
    unnatural = bp.read_grammar(paper.group("unnatural"), chart).with_weights(1.0)
    penalty = bp.score(unnatural, words.tolist()).summary()["penalty"]
    return words[penalty.to_numpy() > 0].tolist()


def hobbling_curve(grammar: bp.Grammar, items: pd.DataFrame) -> pd.DataFrame:
    """Section 7.1: the correlation between ratings and scores at each factor."""
    unnatural = np.isin(range(len(grammar)), positions(grammar, "unnatural"))
    from_others = penalties(keeping(grammar, ~unnatural), items)
    from_unnatural = penalties(keeping(grammar, unnatural), items)
    factors = np.linspace(0, 1, 1001)
    r = [-items["rating"].corr(from_others + factor * from_unnatural) for factor in factors]
    return pd.DataFrame({"factor": factors, "r": r})


def factor_rows(fit: bp.RatingsFit, suffix: str) -> list[Row]:
    """The hobbling factor, and its log Bayes factor over each rival."""
    factor = fit.tables["factors"].loc[0, ["factor", "low", "high"]]
    rows = [Row(f"hobbling_factor{suffix}", *factor)]
    evidence = fit.tables["comparison"].set_index("hypothesis")["log_evidence"]
    for name, rival in evidence.drop("free factor").items():
        quantity = f"log_bayes_factor_over_{name.replace(' ', '_')}{suffix}"
        rows.append(Row(quantity, evidence["free factor"] - rival))
    return rows


def overlap(grammar: bp.Grammar, items: pd.DataFrame, seed: int) -> list[Row]:
    """What the other constraints do to the design: mean penalties, and the factor without them."""
    places = positions(grammar, "natural") + positions(grammar, "unnatural")
    tested = np.isin(range(len(grammar)), places)
    cells = penalties(grammar, items).groupby([items["naturalness"], items["status"]]).mean()
    rows = [
        Row(f"mean_penalty_{naturalness}_{status}", mean)
        for (naturalness, status), mean in cells.items()
    ]
    tested_only = paper.hobbling(keeping(grammar, tested), seed=seed)
    return rows + factor_rows(tested_only, "_tested_only")


def unnatural_share(grammar: bp.Grammar, items: pd.DataFrame) -> dict[str, float]:
    """Section 7.3: how much of the unnatural patterns a grammar has picked up."""
    scored = items.assign(penalty=penalties(grammar, items))
    pairs = scored.pivot_table("penalty", ["naturalness", "target", "pair"], "status")
    gaps = pairs["violating"] - pairs["control"]
    least_gaps = gaps["unnatural"].groupby("target").min()
    natural_gap = gaps["natural"].mean()
    unnatural_gap = gaps["unnatural"].mean()
    present = [grammar.position(text) is not None for text in paper.group("unnatural")]
    return {
        "constraints": len(grammar),
        "learned_exactly": sum(present),
        "learned_in_effect": int((least_gaps >= IN_EFFECT).sum()),
        "natural_gap": natural_gap,
        "unnatural_gap": unnatural_gap,
        "ratio": unnatural_gap / natural_gap,
        "r_with_ratings": -scored["rating"].corr(scored["penalty"]),
    }


def positions(grammar: bp.Grammar, naturalness: str) -> list[int]:
    """Where the tested constraints of one kind stand in the grammar."""
    return [grammar.require(text, "The paper") for text in paper.group(naturalness)]


def keeping(grammar: bp.Grammar, mask: np.ndarray) -> bp.Grammar:
    """The grammar with a weight of 0 outside the mask."""
    return grammar.with_weights(grammar.weights * mask)


def penalties(grammar: bp.Grammar, items: pd.DataFrame) -> pd.Series:
    return bp.score(grammar, items["word"].tolist()).summary()["penalty"]
