"""The report on a GCM."""

from bayesphon import plot
from bayesphon.report.common import INTERVALS, diagnostics_section
from bayesphon.report.page import Picture, Section, Table
from bayesphon.results import Result

_MEANING = (
    "The similarity of a stimulus to a response is the response's bias times their closeness "
    "(b·eta). It need not be the same in both directions."
)
_SHARES = "The share of each response to each stimulus. Blank cells were not on offer."


def sections(fit: Result) -> list[Section]:
    tables = fit.tables
    caption = "The most similar pairs."
    if fit.posterior is not None:
        caption += f" {INTERVALS}"
    nearest = Picture(plot.similarities(fit), caption, "similarities")
    pairs = Table(tables["similarities"], "similarities", "Every pair")
    found = [
        Section("Similarities", [_MEANING, nearest, pairs]),
        Section("Observed and predicted", [Picture(plot.confusions(fit), _SHARES, "confusions")]),
        Section("Parameters", [Table(tables["parameters"], "parameters", folded=False)]),
    ]
    if "priors" in tables:
        priors = Table(tables["priors"], "priors", "priors.csv, for 'compare' or 'fit'")
        found.append(Section("Priors", [priors]))
    return [*found, diagnostics_section(fit)]
