"""Methods for learning experiments, from what their results record."""

from bayesphon.errors import counted
from bayesphon.learning.analyses.findings import FREE_BIAS, fits, shared_parameters, two_figures
from bayesphon.phonotactics.likelihood import GRAMMAR, MODEL
from bayesphon.results import Result
from bayesphon.results.comparison import sensitivity_methods
from bayesphon.results.computation import estimation_sentences, evidence_sentences
from bayesphon.results.prose import joined, label, labels
from bayesphon.results.weights import prior_sentences
from bayesphon.tableaux.summary.agreement import pooling
from bayesphon.tableaux.summary.sentences import data_sentence, family_phrase


def comparison(result: Result) -> list[str]:
    hypotheses = labels(result.tables["comparison"]["hypothesis"])
    said = [
        f"We compared {hypotheses} by their evidence. Each is a prior of a simulated learner, and "
        "the evidence is for the responses given the training.",
        *_model(result),
    ]
    if result.facts["n"]:
        said.append(data_sentence(result))
    said += _variation(result) + estimation_sentences(result)
    medians = [name for name in ("exposure", "ratio") if _has(result, name)]
    if medians:
        said[-1] = f"{said[-1][:-1]}; for {joined(f'the {name}' for name in medians)}, medians."
    said += evidence_sentences(result) + _check(result) + sensitivity_methods(result)
    if "apart" in result.tables:
        said.append("Evidences were also computed with conditions that shared only the prior.")
    return said


def plan(result: Result) -> list[str]:
    settings = result.settings
    said = [simulations_sentence(result), *_model(result)]
    if not (settings["participant_sd"] or settings["item_sd"]):
        alike = "All participants and items were alike, and each evidence was the mean likelihood"
        return [*said, f"{alike} over draws from the prior."]
    return [
        *said,
        f"Participants had a standard deviation of {settings['participant_sd']:g} along each "
        "contrast among the test items on which they could differ, and items one of "
        f"{settings['item_sd']:g}; each experiment's evidence came from a synthetic likelihood "
        "(Wood 2010) that takes these as known.",
    ]


def simulations_sentence(result: Result) -> str:
    """Of a plan."""
    settings = result.settings
    table = result.tables["plan"]
    sizes = joined([str(size) for size in table["participants"].unique()])
    return (
        f"We simulated {counted(settings['simulations'], 'experiment')} under each of "
        f"{labels(table['truth'].unique())}, for each number of participants in a condition "
        f"({sizes}), with {counted(settings['trials'], 'trial')} of each test item (seed "
        f"{settings['seed']})."
    )


def _model(result: Result) -> list[str]:
    settings = result.settings
    if "lexicon" in settings:
        said = [f"The learner had {GRAMMAR}.", MODEL]
        if settings["experiment"]["answers"] != "choice":
            said.append(
                "A tested word was normalised as a word of the training's lengths would be."
            )
    else:
        said = [f"The learner had {family_phrase(result)}."]
    priors = result.tables["priors"]
    if "free_bias" in settings:
        priors = priors[priors["hypothesis"] != FREE_BIAS]
    said += prior_sentences(priors) + _native(result) + _free_bias(result) + _learner(result)
    return said + settings["experiment"]["response_model"] + _sharing(result)


def _native(result: Result) -> list[str]:
    said = []
    for name, native in result.settings.get("native", {}).items():
        if name != FREE_BIAS or "free_bias" not in result.settings:
            which = "some of those means" if native["new"] else "those means"
            carried = ""
            if native["sampled"]:
                carried = (
                    ", whose posterior (± one standard deviation) was carried through by its "
                    "marginals and a normal copula"
                )
            said.append(
                f"Under {label(name)}, {which} were the weights of a fitted grammar{carried}."
            )
    return said


def _free_bias(result: Result) -> list[str]:
    free = result.settings.get("free_bias")
    if free is None:
        return []
    groups = [
        f"{label(group)} ({labels(members)})"
        for group, members in free["groups"].items()
        if group != free["baseline"]
    ]
    each = "each of the groups" if len(groups) > 1 else "the group"
    return [
        f"Under {label(FREE_BIAS)}, the prior was that of {label(free['of'])}, with the standard "
        f"deviations of {each} {joined(groups)} multiplied by a ratio with a "
        f"LogNormal(0, {free['sd']:g}) prior."
    ]


def _learner(result: Result) -> list[str]:
    settings = result.settings
    low, high = settings["exposure"]
    if settings.get("learner") == "posterior":
        return [
            "The learner kept its whole posterior after the training frequencies, multiplied by "
            f"{low:g}."
        ]
    kept = (
        "The learner kept its maximum a posteriori grammar (Wilson 2006) for the training "
        "frequencies, multiplied by an exposure"
    )
    if low == high:
        return [f"{kept} of {low:g}."]
    found = settings.get("range")
    if found is None:
        return [f"{kept} that was log-uniform on {low:,g} to {high:,g}."]
    first, last = (f"{100 * share:g}%" for share in found["progress"])
    held = ""
    if found["held"]:
        held = (
            f" (not counting weights whose standard deviation was under 1/{found['holding']:g} of "
            "their prior's widest)"
        )
    return [
        f"{kept} that was log-uniform on {two_figures(low)} to {two_figures(high)}.",
        f"That range runs from where no hypothesis' learner has made over {first} of its possible "
        f"gain in fit to the training, to where all have made {last}{held}; any parameters of a "
        "prior were at their medians for this.",
    ]


def _sharing(result: Result) -> list[str]:
    sharing = result.settings["experiment"]["sharing"]
    sizes = list(map(len, sharing.values()))
    shared = shared_parameters(result)
    if sum(sizes) == 1:
        return []
    if max(sizes) == 1:
        return [f"Each condition had its own {shared}."]
    if len(sizes) == 1:
        return [f"All conditions shared their {shared}."]
    sets = "; ".join(labels(conditions) for conditions in sharing.values())
    return [f"Conditions shared their {shared} within each of these sets: {sets}."]


def _variation(result: Result) -> list[str]:
    spreads = result.tables.get("spreads")
    if spreads is None:
        return ["Observations were treated as independent."]
    levels = result.facts["levels"]
    said = []
    terms = spreads["constraint"][spreads["by"] == "participant"].unique().tolist()
    if terms:
        parts = ["a normal deviation of the threshold"] if "threshold" in terms else []
        if contrasts := len(terms) - len(parts):
            parts.append(
                f"a normal deviation along each of at most {counted(contrasts, 'contrast')} among "
                "the test items, which were derived from the learners' predictions and the items' "
                "violations, and were the same under every hypothesis"
            )
        said.append(f"Each participant had {joined(parts)}.")
    if (spreads["by"] == "item").any():
        column = result.settings["variation"]["items"] or "item"
        count = f"of the {counted(levels[column], column)}" if column in levels else column
        said.append(f"Each {count} had a normal deviation.")
    apart = ""
    if len(result.settings["experiment"]["sharing"]) > 1:
        apart = " Conditions that were apart shared none of these."
    jointly = ", and those of participants were jointly multivariate t" if len(terms) > 1 else ""
    return [
        *said,
        f"The prior on each standard deviation was {result.constants['spread_prior']} variable"
        f"{jointly}.{apart}",
        "The deviations were integrated out by Laplace's approximation.",
    ]


def _check(result: Result) -> list[str]:
    checks = result.tables["check"]
    table = fits(result)
    figures = [
        f"{f'p = {p:.2g}' if p > 0 else f'p < {least:.2g}'} for {label(name)}"
        for name, p, least in table[["p", "least_p"]].itertuples()
    ]
    new = " with new participants and items" if "spreads" in result.tables else ""
    cells = counted(checks["cells"].sum() // len(table), "cell")
    corrected = ", with Bonferroni's correction for conditions that were apart" * (
        len(checks) > len(table)
    )
    return [
        "A posterior predictive check (Gelman, Meng & Stern 1996) set the answers, pooled by "
        f"{pooling(result.tables['cells'], label)} into {cells}, against simulated "
        f"replications{new}, by a regularised Mahalanobis distance{corrected}: "
        f"{joined(figures)}."
    ]


def _has(result: Result, site: str) -> bool:
    return bool(result.tables["parameters"]["parameter"].str.startswith(f"{site}[").any())
