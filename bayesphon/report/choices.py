"""Reports that help to choose: constraints, priors, and the size of an experiment."""

from bayesphon import plot
from bayesphon.inference.loo import RELIABLE_K
from bayesphon.report.common import READING, agreement_sections, variation_sections, weights_picture
from bayesphon.report.comparisons import sensitivity_sections
from bayesphon.report.page import Part, Picture, Section, Table
from bayesphon.results import Result

_NEEDED = (
    "An interval under a positive prior always excludes zero, so it cannot show that a constraint "
    "is needed. The log Bayes factor here can: it sets the whole grammar against the grammar "
    "without the constraint. Above 0 favours keeping it. A wider prior lowers it, by about 0.7 for "
    "each doubling of sigma. So a verdict must also hold with that constraint's sigma narrower (1, "
    "or half the given one if that is less) and wider (twice the given one)."
)
_CRITERIA = (
    "AIC, AICc and BIC use the maximum likelihood, k constraints and the total frequency; lower is "
    "better. The likelihood-ratio statistic is against the smallest grammar that contains this "
    "one, and its p-value is from χ², which is conservative for weights that cannot be negative. "
    "All of them pool the answers, and take them to be independent."
)
_DEPENDENT = "These answers are not independent, so draw no conclusion from this table."
_PLAN = (
    "'Picked' is how often the true hypothesis has the highest evidence. 'Strong' is how often it "
    "leads by a log Bayes factor above 3, and 'misleading' how often a false one does."
)
EVIDENCE = ["log_evidence", "log_evidence_se", "log_bayes_factor", "probability"]


def selection_sections(result: Result) -> list[Section]:
    tables = result.tables
    comparison = tables["comparison"]
    has_evidence = "log_evidence" in comparison
    bars = []
    if has_evidence:
        caption = "Each grammar against the best."
        if "needed" in tables:
            caption = "The evidence for each constraint. Bars to the right favour it."
        bars.append(Picture(plot.bayes_factors(result), caption, "bayes-factors"))

    found = []
    if "needed" in tables:
        parts: list[Part] = [_NEEDED, *bars] if has_evidence else []
        parts.append(Table(result.printed(), "needed"))
        found.append(Section("Is each constraint needed?", parts))
        bars = []
    if has_evidence:
        ranking = Table(comparison[["hypothesis", *EVIDENCE]])
        priors = Table(tables["priors"], caption="The priors")
        found.append(Section("Evidence", [READING, *bars, ranking, priors]))
    if "weights" in tables:
        weights = Table(tables["weights"], "weights")
        found.append(Section("The whole grammar", [weights_picture(result), weights]))
    found += agreement_sections(result) + sensitivity_sections(result) + variation_sections(result)

    doubts = [_DEPENDENT] if result.facts.get("dependence") else []
    criteria = comparison.drop(columns=EVIDENCE, errors="ignore").dropna(axis=1, how="all")
    return [*found, Section("Information criteria", [_CRITERIA, *doubts, Table(criteria)])]


def validation_sections(result: Result) -> list[Section]:
    table = result.tables["validation"]
    parts: list[Part] = []
    if "refits" in table:
        parts.append(
            f"Where the Pareto k of a unit passed {RELIABLE_K}, the model was fitted again "
            "without it."
        )
    if len(table) > 1:
        caption = "Each prior against the best, ± 2 standard errors of the difference."
        parts.append(Picture(plot.held_out(result), caption, "held-out"))
    parts += [Table(table, "validation"), Table(result.tables["units"], "units", "Every unit")]
    return [Section("Held-out fit", parts)]


def plan_sections(result: Result) -> list[Section]:
    caption = "How often simulated experiments find the truth. The grey line marks 80%."
    picture = Picture(plot.power(result), caption, "power")
    return [Section("What the evidence would say", [_PLAN, picture, Table(result.tables["plan"])])]
