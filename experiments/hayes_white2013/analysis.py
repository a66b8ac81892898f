"""The figures of the replication."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import bayesphon as bp
from bayesphon import english
from models import hayes_white2013 as paper

Row = tuple[str | float, ...]  # a quantity, our figure, and the ends of its interval

TABLE1 = {
    "intercept": "intercept",
    "coefficient[status=violating]": "violating",
    "coefficient[naturalness=unnatural]": "unnatural",
    "coefficient[status=violating:naturalness=unnatural]": "interaction",
    "participant_sd": "participant_sd",
    "item_sd": "item_sd",
    "noise_sd": "residual_sd",
}
RECLASSIFIED = {"three": ["6b", "6c", "6f"], "six": ["6b", "6c", "6f", "6a", "6i", "6j"]}
EXCEPTIONS = 24  # as many rare violators as the paper added
IN_EFFECT = 2.0  # a constraint is learned in effect if both violators score this much worse: half a tested weight


@dataclass(frozen=True)
class Replication:
    tables: dict[str, pd.DataFrame]
    grammar: bp.PhonotacticFit
    hobbling: bp.RatingsFit
    with_naturalness: bp.RatingsFit


def replicate(trials: Path | None, size: int, *, criteria: bool, seed: int, to_the_end: bool = False) -> Replication:
    items, dictionary, chart = paper.items(), english.lexicon(), english.chart()
    rows = table1(trials or items, seed, whole=bool(trials)) + figure1(items) + reclassified(items, seed)
    lexicon = dictionary.query("common and kind == 'simple'")["word"].drop_duplicates().tolist()
    # The 20 are given from the start. Added afterwards, they would share their work with look-alikes already learned.
    seeds = [*paper.constraints()["constraint"], *paper.NATURAL_SEEDS]
    learned = bp.learn(lexicon, chart, criterion="accuracy", start=seeds, max_constraints=size, learn_tiers=False)
    grammar = bp.weigh(learned.grammar, lexicon, method="map", test=paper.constraints()["constraint"].tolist())

    hobbling, with_naturalness = (
        paper.bias_in_learner(grammar, lexicon, seed=seed),
        paper.hobbling(grammar, naturalness_term=True, seed=seed),
    )
    curve = hobbling_curve(grammar.grammar, items)
    rows = [
        *factor_rows(hobbling, ""),
        ("hobbling_factor_by_correlation", curve["factor"][curve["r"].idxmax()], np.nan, np.nan),
        *factor_rows(with_naturalness, "_with_naturalness"),
        *overlap(grammar.grammar, items, seed),
        *rows,
        *table3(grammar.grammar, dictionary, lexicon),
        ("largest_likelihood_ratio_p", grammar.tables["tests"]["p"].max(), np.nan, np.nan),
        ("lexicon_words", len(lexicon), np.nan, np.nan),
    ]
    results = pd.DataFrame(rows, columns=["quantity", "ours", "low", "high"])
    results.insert(
        1, "published", results["quantity"].map(pd.read_csv(paper.DATA / "published.csv", index_col=0)["published"])
    )
    tables = {
        "results": results,
        "table2": table2(grammar, items),
        "hobbling_curve": curve,
        "comparison": hobbling.tables["comparison"],
        "words": items.join(bp.score(grammar, items["word"].tolist()).summary()[["penalty", "violations"]]),
        "weights": grammar.summary(),
    }
    if criteria:
        unseeded = {
            name: bp.learn(lexicon, chart, criterion=name, max_constraints=size)
            for name in ("accuracy", "gain", "evidence")
        }
        if to_the_end:
            unseeded["evidence, to its own end"] = bp.learn(lexicon, chart)
        tables["criteria"] = pd.DataFrame(
            [{"criterion": name, **unnatural_share(fit.grammar, items)} for name, fit in unseeded.items()]
        )
    return Replication(tables, grammar, hobbling, with_naturalness)


def figure1(items: pd.DataFrame) -> list[Row]:
    """Mean ratings, with intervals over items."""
    cells = items.groupby(["naturalness", "status"])["rating"].agg(["mean", "sem"])
    return [(f"figure1_{a}_{b}", m, m - 1.96 * se, m + 1.96 * se) for (a, b), m, se in cells.itertuples()]


def table1(ratings: Path | pd.DataFrame, seed: int, *, whole: bool) -> list[Row]:
    """Their mixed model, which has no slopes by participant. Item means give its fixed effects only."""
    fit = bp.fit_ratings(
        ratings, covariates=["status", "naturalness", "status:naturalness"], scale="continuous", slopes=False, seed=seed
    )
    found = fit.tables["parameters"].set_index("parameter")[["value", "low", "high"]]
    wanted = list(TABLE1)[: None if whole else 4]
    if missing := [name for name in wanted if name not in found.index]:
        raise bp.InputError(
            f"{ratings}: gives no {missing[0]}. It needs participants and items with several trials each, a status "
            "of control or violating, and a naturalness of natural or unnatural."
        )
    return [(f"table1_{TABLE1[name]}", *found.loc[name]) for name in wanted]


def reclassified(items: pd.DataFrame, seed: int) -> list[Row]:
    """Section 6.2: the interaction when some unnatural constraints are called natural."""
    rows = []
    for name, labels in RECLASSIFIED.items():
        changed = items.assign(naturalness=items["naturalness"].mask(items["target"].isin(labels), "natural"))
        rows.append((f"interaction_with_{name}_reclassified", *table1(changed, seed, whole=False)[3][1:]))
    return rows


def table2(fit: bp.PhonotacticFit, items: pd.DataFrame) -> pd.DataFrame:
    """Each constraint's weight, effect size (control rating / violator rating) and likelihood-ratio test."""
    table = paper.constraints().rename(columns={"weight": "published_weight", "effect_size": "published_effect"})
    pairs = items.pivot_table("rating", ["target", "pair"], "status")
    table["effect"] = table["label"].map((pairs["control"] / pairs["violating"]).groupby("target").mean())
    ours = fit.summary().iloc[[fit.grammar.position(text) for text in table["constraint"]]].reset_index()
    table = table.join(ours[["weight", "observed"]]).join(fit.tables["tests"][["statistic", "p"]])
    order = [
        "label",
        "constraint",
        "naturalness",
        "published_effect",
        "effect",
        "published_weight",
        "weight",
        "observed",
    ]
    return table[[*order, "statistic", "p"]].sort_values("effect", ascending=False)


def table3(grammar: bp.Grammar, dictionary: pd.DataFrame, lexicon: list[str]) -> list[Row]:
    """Mean weights after adding the common affixed words, the commonest rare exceptions, or both."""
    affixed = dictionary.query("common and kind == 'affixed'")["word"].tolist()
    rare = dictionary.query("not common and kind == 'simple'").sort_values("frequency", ascending=False, kind="stable")
    rare = rare["word"][~rare["word"].isin(lexicon)].drop_duplicates()
    unnatural = bp.read_grammar(paper.group("unnatural"), grammar.chart).with_weights(1.0)
    exceptions = rare[bp.score(unnatural, rare.tolist()).summary()["penalty"].to_numpy() > 0].tolist()[:EXCEPTIONS]
    rows: list[Row] = []
    for name, more in {
        "original": [],
        "affixed": affixed,
        "exceptions": exceptions,
        "both": affixed + exceptions,
    }.items():
        weights = bp.weigh(grammar, list(dict.fromkeys(lexicon + more)), method="map").grammar.weights
        for kind in ("natural", "unnatural"):
            rows.append((f"table3_{kind}_{name}", weights[positions(grammar, kind)].mean(), np.nan, np.nan))
    return rows


def hobbling_curve(grammar: bp.Grammar, items: pd.DataFrame) -> pd.DataFrame:
    """Section 7.1: the correlation between ratings and scores at each factor."""
    unnatural = np.isin(range(len(grammar)), positions(grammar, "unnatural"))
    rest, part = (penalties(grammar.with_weights(grammar.weights * mask), items) for mask in (~unnatural, unnatural))
    factors = np.linspace(0, 1, 1001)
    return pd.DataFrame({"factor": factors, "r": [-items["rating"].corr(rest + factor * part) for factor in factors]})


def factor_rows(fit: bp.RatingsFit, suffix: str) -> list[Row]:
    evidence = fit.tables["comparison"].set_index("hypothesis")["log_evidence"]
    rivals = {name.replace(" ", "_"): value for name, value in evidence.drop("free factor").items()}
    return [
        (f"hobbling_factor{suffix}", *fit.tables["factors"].loc[0, ["factor", "low", "high"]]),
        *(
            (f"log_bayes_factor_over_{name}{suffix}", evidence["free factor"] - value, np.nan, np.nan)
            for name, value in rivals.items()
        ),
    ]


def overlap(grammar: bp.Grammar, items: pd.DataFrame, seed: int) -> list[Row]:
    """What the other constraints do to the design: mean penalties, and the factor without them."""
    tested = np.isin(range(len(grammar)), positions(grammar, "natural") + positions(grammar, "unnatural"))
    cells = penalties(grammar, items).groupby([items["naturalness"], items["status"]]).mean()
    return [
        *((f"mean_penalty_{a}_{b}", value, np.nan, np.nan) for (a, b), value in cells.items()),
        *factor_rows(paper.hobbling(grammar.with_weights(grammar.weights * tested), seed=seed), "_tested_only"),
    ]


def unnatural_share(grammar: bp.Grammar, items: pd.DataFrame) -> dict[str, float]:
    """Section 7.3: how much of the unnatural patterns a grammar has picked up."""
    pairs = items.assign(penalty=penalties(grammar, items)).pivot_table(
        "penalty", ["naturalness", "target", "pair"], "status"
    )
    gaps = pairs["violating"] - pairs["control"]
    return {
        "constraints": len(grammar),
        "learned_exactly": sum(grammar.position(text) is not None for text in paper.group("unnatural")),
        "learned_in_effect": int((gaps["unnatural"].groupby("target").min() >= IN_EFFECT).sum()),
        "natural_gap": gaps["natural"].mean(),
        "unnatural_gap": gaps["unnatural"].mean(),
        "ratio": gaps["unnatural"].mean() / gaps["natural"].mean(),
        "r_with_ratings": -items["rating"].corr(penalties(grammar, items)),
    }


def positions(grammar: bp.Grammar, naturalness: str) -> list[int]:
    return [grammar.require(text, "The paper") for text in paper.group(naturalness)]


def penalties(grammar: bp.Grammar, items: pd.DataFrame) -> pd.Series:
    return bp.score(grammar, items["word"].tolist()).summary()["penalty"]
