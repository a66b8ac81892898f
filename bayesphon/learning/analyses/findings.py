"""What a learning experiment shows, in sentences: whether learners are biased, and by how much."""

import pandas as pd

from bayesphon.errors import counted, listing
from bayesphon.results import Result
from bayesphon.results.prose import p_value
from bayesphon.tableaux.summary.agreement import cell_names, pooling

FREE_BIAS = "free bias"
MISFIT = 0.05  # the check is conservative, so a true model fails less often than this
# A learner also fits poorly if it lies so far outside the cells' observed intervals, on average and
# as a share of the scale. Then the items' effects, or tau, are doing its work.
FAR_BEYOND = 0.1
STRONG = 3.0  # a log Bayes factor
_WORTH_A_MENTION = 1.0
_NOISE = {
    "counts": "rate of guessing",
    "rates": "noise",
    "choice": "slope",
}
_WEAKNESSES = {
    "items": "most cells have one item, so a miss can pass for a difference between items",
    "tau": "a miss in published rates can pass for noise",
}


def fits(result: Result) -> pd.DataFrame:
    """For each hypothesis, from the best: its learner's mean `miss`, its `p`, and if it is `poor`.

    Where several sittings were checked, `p` is the least of theirs times their number. A `p` of 0
    means one below `least_p`.
    """
    cells = result.tables["cells"]
    checks = result.tables["check"].groupby("hypothesis")
    table = pd.DataFrame(
        {
            "miss": (cells["observed"] - cells["learner"])
            .abs()
            .groupby(cells["hypothesis"])
            .mean(),
            "p": (checks["p"].min() * checks.size()).clip(upper=1),
        }
    )
    table["least_p"] = checks.size() / checks["replications"].min()
    table["poor"] = (table["p"] < MISFIT) | (checks["beyond"].max() > FAR_BEYOND)
    return table.loc[result.tables["comparison"]["hypothesis"]]


def warning(result: Result) -> list[str]:
    """What must come before any ranking."""
    table = fits(result)
    if not table["poor"].all():
        return []
    return [
        f"Every hypothesis is a poor fit: even the closest learner misses the observed "
        f"{_measure(result)} by {table['miss'].min():.2f} on average. So the ranking below says "
        "only which is least wrong. A constraint or a bias may be missing."
    ]


def bias_sentences(result: Result) -> list[str]:
    free = result.settings.get("free_bias")
    if free is None:
        return []
    others = "the others'" if free["baseline"] is None else f"that of '{free['baseline']}'"
    said = []
    for row in result.tables["bias"].itertuples():
        if row.group == free["baseline"]:
            continue
        reading = f"It is unclear whether the constraints of '{row.group}' are learned more or less"
        if row.low > 1 or row.high < 1:
            way = "more" if row.low > 1 else "less"
            reading = f"The constraints of '{row.group}' are learned {way}"
        said.append(
            f"{reading} readily than '{free['of']}' assumes: relative to {others}, their sigma is "
            f"{two_figures(row.ratio)} times as wide ({_interval(row.low, row.high)})."
        )
    ranking = result.tables["comparison"]
    if set(ranking["hypothesis"][:2]) != {FREE_BIAS, free["of"]}:
        lead = _lead(ranking, FREE_BIAS, free["of"])
        said.append(f"For '{FREE_BIAS}' over '{free['of']}' the log Bayes factor is {lead:z.2f}.")
    return said


def fit_sentences(result: Result) -> list[str]:
    """Whether each learner, with new people and new items, would answer as these did."""
    cells = result.tables["cells"]
    checks = result.tables["check"]
    said = []
    for name, row in fits(result).iterrows():
        own = cells[cells["hypothesis"] == name].reset_index(drop=True)
        figures = f"misses the observed {_measure(result)} by {row['miss']:.2f} on average"
        check = checks[checks["hypothesis"] == name]
        if row["poor"]:
            if row["p"] < MISFIT:
                figures += f" (predictive {_p(row)})"
            said.append(f"'{name}' is a poor fit: its learner {figures}. {_worst(own)}")
        elif check["weak"].iloc[0] in _WEAKNESSES:
            worst = "" if said else f" {_worst(own)}"  # for the best hypothesis
            said.append(f"The learner of '{name}' {figures}{_outside(own)}.{worst}")
        else:
            said.append(f"'{name}' fits: its learner {figures} (predictive {_p(row)}).")
    how = f"That is for new people and new items, with answers pooled by {pooling(cells)}."
    if weakness := _WEAKNESSES.get(checks["weak"].iloc[0]):
        how += f" Only a gross miss is called poor here, since {weakness}."
    return [" ".join([*said, how])]


def sharing_sentences(result: Result, *, compared: bool) -> list[str]:
    """What the conditions share, and if `compared` the verdict had they shared nothing."""
    experiment = result.settings["experiment"]
    sharing = experiment["sharing"]
    conditions = sum(map(len, sharing.values()))
    if conditions == 1:
        return []
    shared = shared_parameters(result)
    if len(sharing) == conditions:
        return [
            f"Each condition has its own {shared}, so a difference in how well the groups learned "
            "is no evidence for any hypothesis."
        ]
    who = f"The {conditions} conditions"
    if len(sharing) > 1:
        who = f"Conditions with the same label under {listing(experiment['parted_by'])}"
    said = f"{who} share their {shared}."
    return [f"{said} {_apart(result)}" if compared else said]


def plan_sentences(result: Result) -> list[str]:
    said = sharing_sentences(result, compared=False)
    if "range" in result.settings:
        said.append(
            f"{_range(result)}. So in some of the simulated experiments people learn nothing, or "
            "everything, and no number of them can show a bias. For a study in which they learn "
            "as much as in your pilot, give its exposure with --exposure."
        )
    if "free_bias" in result.settings:
        said.append(f"Under '{FREE_BIAS}' the ratios come from their prior, so some are near 1.")
    return said


def native_sentences(result: Result) -> list[str]:
    said = []
    for name, native in result.settings.get("native", {}).items():
        if name == FREE_BIAS:
            continue
        how = "with its uncertainty" if native["sampled"] else "taken as exact"
        sentence = (
            f"Under '{name}' learners start from the grammar fitted to {native['data']}, {how}."
        )
        if native["unused"]:
            sentence += f" The experiment lacks its {listing(native['unused'])}."
        if native["new"]:
            sentence += f" It lacks {listing(native['new'])}: those have the default prior."
        said.append(sentence)
    return said


def shared_parameters(result: Result) -> str:
    noise = _NOISE.get(result.settings["experiment"]["answers"], "threshold and slope")
    low, high = result.settings["exposure"]
    if low == high:
        return noise
    return f"exposure, {noise}" if " and " in noise else f"exposure and {noise}"


def exposure_sentences(result: Result) -> list[str]:
    settings = result.settings
    low, high = settings["exposure"]
    if low == high:
        times = "once" if low == 1 else f"{low:g} times"
        return [f"The learner counted each training item {times}."]
    said = _range(result)
    best = result.tables["comparison"]["hypothesis"][0]
    own = result.tables["conditions"].query("hypothesis == @best").drop_duplicates("experiment")
    if len(own) > 1:
        span = f"{two_figures(own['exposure'].min())} to {two_figures(own['exposure'].max())}"
        return [f"{said}. Under '{best}' its medians are {span}.", *_held_sentences(result)]
    row = own.iloc[0]
    interval = _interval(row["low"], row["high"])
    return [
        f"{said}. Under '{best}' it is {two_figures(row['exposure'])} ({interval}).",
        *_held_sentences(result),
    ]


def _interval(low: float, high: float) -> str:
    return f"95% interval {two_figures(low)} to {two_figures(high)}"


def _range(result: Result) -> str:
    low, high = map(two_figures, result.settings["exposure"])
    said = f"The exposure (what one training item counts for) could lie between {low} and {high}"
    if "range" not in result.settings:
        return said
    return f"{said}: from where no learner has moved to where all have finished"


def _held_sentences(result: Result) -> list[str]:
    found = result.settings.get("range", {})
    return [
        f"'{name}' is taken to hold {counted(count, 'constraint')} still, by a sigma under "
        f"1/{found['holding']:g} of its widest. Beyond that range it would learn those too, and "
        "become like an unbiased learner."
        for name, count in found.get("held", {}).items()
    ]


def _apart(result: Result) -> str:
    """Against the closest rival on which the verdict turns; or if there is none, the closest."""
    ranking = result.tables["comparison"]
    best, *rivals = ranking["hypothesis"]
    apart = result.tables.get("apart", ranking[:0])
    rivals = [name for name in rivals if {best, name} <= set(apart["hypothesis"])]
    if not rivals:
        return (
            "The figure with every condition apart could not be had quickly: for that, run again "
            "with --apart condition."
        )
    leads = {name: (_lead(ranking, best, name), _lead(apart, best, name)) for name in rivals}
    turned = [name for name, (lead, alone) in leads.items() if _verdict(lead) != _verdict(alone)]
    rival = (turned or rivals)[0]
    lead, alone = leads[rival]
    said = (
        f"With every condition apart, the log Bayes factor for '{best}' over '{rival}' is "
        f"{alone:z.2f}."
    )
    if not turned:
        return f"{said} So that verdict does not turn on what they share."
    said += " So that verdict turns on what they share."
    if alone < lead:
        said += " It holds if the groups were drawn from the same people, and treated alike."
    return said


def _verdict(lead: float) -> int:
    """0 for none, and up to 2 for a strong one, with the sign of the lead."""
    strength = (abs(lead) >= _WORTH_A_MENTION) + int(abs(lead) >= STRONG)
    return strength if lead > 0 else -strength


def _lead(ranking: pd.DataFrame, one: str, other: str) -> float:
    evidence = ranking.set_index("hypothesis")["log_evidence"]
    return float(evidence[one] - evidence[other])


def short_names(cells: pd.DataFrame) -> pd.Series:
    """Of the cells. An answer that all of them count, such as "yes", goes without saying."""
    return cell_names(cells.assign(output="") if cells["output"].nunique() == 1 else cells)


def _outside(cells: pd.DataFrame) -> str:
    """Among the cells that have an interval."""
    cells = cells.query("observed_low < observed_high")
    count = len(cells.query("learner < observed_low or learner > observed_high"))
    return f", and lies outside {count} of their {len(cells)} intervals" if count else ""


def _worst(cells: pd.DataFrame) -> str:
    worst = (cells["observed"] - cells["learner"]).abs().round(9).idxmax()
    name = f"'{short_names(cells)[worst]}'"
    if cells["condition"].nunique() > 1:
        name += f" in the condition '{cells['condition'][worst]}'"
    row = cells.loc[worst]
    return f"The worst is {name}: observed {row['observed']:.2f}, predicted {row['learner']:.2f}."


def _p(fit: pd.Series) -> str:
    return p_value(fit["p"]) if fit["p"] > 0 else f"p below {fit['least_p']:.1g}"


def is_rated(result: Result) -> bool:
    return result.settings["experiment"]["answers"] in ("ordinal", "continuous")


def _measure(result: Result) -> str:
    return "mean ratings" if is_rated(result) else "rates"


def two_figures(value: float) -> str:
    """To two significant digits."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.9f}".rstrip("0").rstrip(".") if 1e-7 <= rounded < 1e9 else f"{rounded:.2g}"
