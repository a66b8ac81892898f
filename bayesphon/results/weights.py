"""What every fit of weights has to say, whatever its likelihood: findings, priors and figures."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesphon.errors import listing
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.identification import Identification, spelled
from bayesphon.kit.priors.named import INFERRED, VARIOUS
from bayesphon.results import Result
from bayesphon.results.parts import (
    DEFAULT_TIER,
    INTERVALS,
    MOST_ROWS,
    Drawing,
    PaperTable,
    key_count,
    tidy,
)
from bayesphon.results.prose import joined, label, labels, parameters_in_words, with_error
from bayesphon.results.result import PREDICTION_DRAWS

_CLEARLY = 0.975  # one weight is heavier than another in this share of draws, or else they tie
_SAME = 1e-3  # best weights this close tie
EDIT = 0.0051  # a weight that has moved by more than this has not just been rounded
_SHOWN = 6  # combinations in a sentence
_MOST_KINDS = 4  # more priors than this are left to the table
# As `kit.priors.named.describe` writes them.
_NORMAL = re.compile(r"Normal\(mu (\S+), sigma (\S+)\)(?:, at least (\S+))?")
_FLAT = re.compile(r"flat(?:, at least (\S+))?")
UNIDENTIFIED = "†"
OFF_THE_EDGE = "A wide prior runs off the edge."
COMBINATIONS = "The sums that the data identify."


def combination_tables(
    found: Identification, names: Sequence[str], draws: np.ndarray
) -> dict[str, pd.DataFrame]:
    """`combinations`: the sums that the data fix, of [draw, term] values that they do not."""
    if not len(found.combinations):
        return {}
    sums = draws @ found.combinations.T
    spellings = [spelled(combination, names) for combination in found.combinations]
    table = pd.DataFrame({"combination": spellings, "value": sums.mean(axis=0)})
    if len(sums) > 1:
        table["low"], table["high"] = np.quantile(sums, INTERVAL, axis=0)
    return {"combinations": table}


def fit_sentences(result: Result) -> list[str]:
    """Which weights the data identify, which is the heaviest, and how well they fit."""
    facts = result.facts
    known = result.tables["weights"]
    if "identified" in known:
        known = known[known["identified"] == "yes"]
    said = _identification(result) + _heaviest(result, known)
    if "log_evidence" in facts:
        evidence = with_error(facts["log_evidence"], facts["log_evidence_se"])
        said.append(
            f"The log evidence is {evidence}, and the log-likelihood at the parameters' means is "
            f"{facts['log_likelihood']:.2f}."
        )
    elif "no_evidence" in facts:
        said.append(
            f"The weights have converged, but there is no log evidence. {facts['no_evidence']}"
        )
    else:
        said.append(f"The log-likelihood is {facts['log_likelihood']:.3f}.")
        zeros = known["constraint"][known["weight"] == 0]
        if len(zeros):
            said.append(f"The best grammar gives no weight at all to {listing(zeros)}.")
    if facts.get("undetermined"):
        undetermined = parameters_in_words(facts["undetermined"])
        said.append(
            f"The data do not determine {undetermined}: other values fit exactly as well. A finite "
            "sigma picks one set."
        )
    return said


def _identification(result: Result) -> list[str]:
    weights = result.tables["weights"]
    if "identified" not in weights:
        return []
    untested = weights["constraint"][weights["identified"] == "not tested"]
    confounded = weights["constraint"][weights["identified"] == "in combination"]
    combinations = result.tables.get("combinations")
    said = []
    if len(untested):
        said.append(
            f"No competing candidates differ on {listing(untested)}, so there the data say nothing."
        )
    if len(confounded):
        said.append(
            f"The data do not identify the weights of {listing(confounded, 20)} one by one: others "
            "can make up for any change in them, so their values depend on the prior and are no "
            "finding."
        )
    if combinations is not None:
        shown = combinations.head(_SHOWN).iterrows()
        sums = "; ".join(f"{row['combination']} = {_figure(row, 'value')}" for _, row in shown)
        rest = ", and more in combinations.csv" if len(combinations) > _SHOWN else ""
        said.append(f"What the data do identify: {sums}{rest}.")
    return said


def _heaviest(result: Result, known: pd.DataFrame) -> list[str]:
    """`known` has the rows of the identified weights, indexed by their places in the grammar."""
    if known.empty:
        return []
    top = known["weight"].idxmax()
    if result.posterior is None:
        tied = known["weight"].to_numpy() > known["weight"][top] - _SAME
    else:
        draws = result.draws("weight", PREDICTION_DRAWS)
        top_is_heavier = draws[:, [top]] > draws[:, known.index]
        tied = np.mean(top_is_heavier, axis=0) < _CLEARLY
    all_known = len(known) == len(result.tables["weights"])
    noun = "constraint" if all_known else "identified constraint"
    figure = _figure(known.loc[top], "weight")
    if tied.sum() == 1:  # with itself
        return [f"The heaviest {noun} is {known['constraint'][top]}, at {figure}."]
    in_order = known[tied].sort_values("weight", ascending=False, kind="stable")
    names = listing(in_order["constraint"])
    if result.posterior is None:
        return [f"The heaviest {noun}s tie, at {figure}: {names}."]
    return [
        f"No {noun} is clearly the heaviest: {names} tie within their uncertainty. The first is "
        f"{figure}."
    ]


def _figure(row: pd.Series, column: str) -> str:
    interval = f" (95% interval {row['low']:.2f} to {row['high']:.2f})" if "low" in row else ""
    return f"{row[column]:.2f}{interval}"


def weights_drawing(result: Result) -> Drawing:
    """One grammar's weights."""
    weights = result.tables["weights"]
    if result.posterior is not None:
        caption = f"Each weight before and after seeing the data. {INTERVALS} {OFF_THE_EDGE}"
    elif "low" in weights:
        caption = "Each weight's mean and 95% interval."
    else:
        caption = "The best weights."
    if "identified" in weights and (weights["identified"] != "yes").any():
        caption += (
            f" {UNIDENTIFIED} The data do not identify this weight, so it rests on the prior."
        )
    return Drawing("weights", caption + heaviest_note(len(weights)))


def heaviest_note(constraints: int) -> str:
    if constraints <= MOST_ROWS:
        return ""
    return f" Only the {MOST_ROWS} heaviest of {constraints} are drawn."


def weights_for_paper(table: pd.DataFrame, *notes: str) -> PaperTable:
    table = tidy(table)
    said = ["Constraint weights: posterior means." if "low" in table else "Constraint weights."]
    said += notes
    if "prior" in table and table["prior"].nunique() == 1:
        said.append(f"The prior on each is {table['prior'].iloc[0]}.")
        table = table.drop(columns=["prior", "sigma"], errors="ignore")
    elif "sigma" in table:
        said.append("Sigma is the standard deviation of each one's half-normal prior.")
        table = table.drop(columns="prior")
    if "identified" in table:
        said.append("A weight that is not identified takes its value from the prior.")
    if "expected" in table:
        said.append("Observed and expected are violations in the lexicon.")
    return PaperTable("weights", " ".join(said), table, keys=key_count(table))


def full_names(table: pd.DataFrame) -> pd.Series:
    """The constraints, each with its tier unless that is the default one."""
    names = table["constraint"]
    if "tier" not in table:
        return names
    return names.where(table["tier"] == DEFAULT_TIER, names + " (tier=" + table["tier"] + ")")


def prior_sentences(table: pd.DataFrame | None) -> list[str]:
    """From a table with `constraint`, `prior` and perhaps `hypothesis`."""
    if table is None or "prior" not in table or table.empty:
        return []
    if "hypothesis" not in table:
        clause = _clause(table)
        return [f"{clause[0].upper()}{clause[1:]}."]
    everything = table["constraint"].drop_duplicates()
    said = []
    for name, rows in table.groupby("hypothesis", sort=False):
        lacking = everything[~everything.isin(rows["constraint"])]
        without = f" which lacks {labels(lacking)}," if len(lacking) else ""
        said.append(f"Under {label(name)},{without} {_clause(rows)}.")
    return said


def is_flat(table: pd.DataFrame | None) -> bool:
    """Whether no weight has a prior."""
    if table is None or "prior" not in table or table.empty:
        return False
    return all(map(_FLAT.fullmatch, table["prior"]))


def _clause(table: pd.DataFrame) -> str:
    names = full_names(table).groupby(table["prior"], sort=False)
    if len(names) == 1:
        return f"each weight had {prior_in_words(table['prior'].iloc[0])}"
    if len(names) > _MOST_KINDS:
        return f"each weight had {_summary(table['prior'])} (the tables give each)"
    commonest = names.size().idxmax()
    parts = [
        f"{labels(own)} had {prior_in_words(prior)}" for prior, own in names if prior != commonest
    ]
    rest = names.get_group(commonest)
    others = labels(rest) if len(rest) == 1 else "every other weight"
    return f"{'; '.join(parts)}; and {others} had {prior_in_words(commonest)}"


def prior_in_words(prior: str) -> str:
    if normal := _NORMAL.fullmatch(prior):
        mu, sigma, low = normal.groups()
        cut = f", truncated below at {low}" if low else ""
        parameters = _parameter("mean", mu), _parameter("standard deviation", sigma)
        return f"a normal prior with {joined(parameters)}{cut}"
    if flat := _FLAT.fullmatch(prior):
        return f"no prior, but a lower bound of {flat[1]}" if flat[1] else "no prior and no bound"
    if prior.startswith("from "):
        return f"a prior defined by the function {label(prior.removeprefix('from '))}"
    return f"the prior {label(prior)}"


def _parameter(name: str, figure: str) -> str:
    return {INFERRED: f"an inferred {name}", VARIOUS: f"various {name}s"}.get(
        figure, f"{name} {figure}"
    )


def _summary(priors: pd.Series) -> str:
    parts = priors.str.extract(f"^{_NORMAL.pattern}$").set_axis(["mu", "sigma", "low"], axis=1)
    if (
        parts["mu"].isna().any()
        or priors.str.contains(INFERRED).any()
        or parts["low"].nunique(dropna=False) > 1
    ):
        return "a prior of its own"
    ranges = [_range("mean", parts["mu"]), _range("standard deviation", parts["sigma"])]
    low = parts["low"].iloc[0]
    cut = "" if pd.isna(low) else f", truncated below at {low}"
    return f"a normal prior of its own, with {joined(ranges)}{cut}"


def _range(name: str, figures: pd.Series) -> str:
    values = figures.str.partition("±")[0].astype(float)
    if values.nunique() == 1:
        return f"{name} {values.iloc[0]:g}"
    return f"a {name} from {values.min():g} to {values.max():g}"


def prior_clause(descriptions: Mapping[str, str]) -> str:
    """Such as "each weight had a normal prior with ...", from each constraint's description."""
    return _clause(pd.DataFrame(descriptions.items(), columns=["constraint", "prior"]))
