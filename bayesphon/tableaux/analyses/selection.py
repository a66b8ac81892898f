"""Constraint sets compared: the result of `constraints`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pandas as pd

from bayesphon.errors import listing
from bayesphon.results.comparison import (
    PRIORS,
    RANKING,
    READING,
    SENSITIVITY,
    sensitivity_for_paper,
    sensitivity_methods,
    sensitivity_sections,
    sensitivity_sentences,
    verdict,
)
from bayesphon.results.parts import Drawing, PaperTable, Part, Section, Table, tidy
from bayesphon.results.prose import labels
from bayesphon.results.weights import prior_sentences, weights_drawing
from bayesphon.tableaux.analyses.nested import (
    DEPENDS,
    FOR,
    LEFT_OUT,
    NARROW_SIGMA,
    NEEDED,
    NOT_TESTED,
)
from bayesphon.tableaux.summary import sentences
from bayesphon.tableaux.summary.agreement import agreement, agreement_sections
from bayesphon.tableaux.summary.result import MODEL_CAPTIONS, TableauxAnalysis, variation_sections

_SAME_CRITERION = 0.01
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
_EVIDENCE = ["log_evidence", "log_evidence_se", "log_bayes_factor", "probability"]
_WIDTHS = "'Narrower' and 'wider' are log Bayes factors under other widths of its prior."


class Selection(TableauxAnalysis):
    """Constraint sets compared.

    Its tables are `comparison` and `priors`. If each constraint was left out in turn, it has
    `needed`, and the whole grammar's tables, from `weights` to `check`; otherwise `sensitivity`.
    """

    kind = "selection"
    title = "Which constraints?"
    command = "constraints"
    captions: ClassVar[Mapping[str, str]] = {
        **MODEL_CAPTIONS,
        "comparison": RANKING,
        "priors": PRIORS,
        "sensitivity": SENSITIVITY,
        "needed": (
            "The evidence for each constraint: the whole grammar against the grammar without it."
        ),
    }

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"needed_above": FOR, "narrow_sigma": NARROW_SIGMA}

    def printed(self) -> pd.DataFrame:
        """The main table, with its likelihood ratios only if they have p-values."""
        table = self.summary().drop(columns=["log_evidence_se", "aicc"], errors="ignore")
        if table["p"].isna().all():
            return table.drop(columns=["statistic", "p"])
        return table

    def findings(self) -> list[str]:
        """Sentences on which constraints are needed or which grammar wins, and on AIC and BIC."""
        table = self.tables["comparison"]
        needed = self.tables.get("needed")
        said = []
        if needed is not None and "log_bayes_factor" in needed:
            said = _needed_sentences(needed)
        elif "log_evidence" in table:
            said = [verdict(table, "data"), *sensitivity_sentences(self)]
        said += sentences.family_sentences(self)
        said += sentences.slope_sentences(self)
        said += sentences.variation_sentences(self)
        return [*said, self._criteria_sentence(), *agreement(self)]

    def methods(self) -> list[str]:
        tables = self.tables
        if "needed" in tables:
            aim = (
                "Each constraint was tested by "
                "comparing the whole grammar with the grammar without it"
            )
        else:
            aim = (
                f"We compared the sets of constraints {labels(tables['comparison']['hypothesis'])}"
            )
        said = [
            f"We fitted {sentences.family_phrase(self)}.",
            sentences.data_sentence(self),
            f"{aim}.",
        ]
        if "log_evidence" in tables["comparison"]:
            said += prior_sentences(tables["priors"]) + self.variation_methods()
            if "diagnostics" in self.facts:
                said.append("The sampling figures are those of the whole grammar.")
            said += self.inference_methods()
            if self.facts.get("levels") and "needed" in tables:
                said.append(
                    "A constraint was left out by holding the population's weight at 0, and where "
                    "the Savage–Dickey ratio was precise enough it took the place of a second fit."
                )
        if "narrower" in tables.get("needed", ()):
            said.append(
                "A constraint counts as needed if its log Bayes factor is above {needed_above:g}, "
                "also with its prior's standard deviation doubled, and with it halved or set to "
                "{narrow_sigma:g}, whichever is less.".format_map(self.constants)
            )
        said += sensitivity_methods(self)
        said.append(
            "Information criteria and likelihood ratios are at the pooled maximum likelihood, and "
            "assume independent observations."
        )
        return said

    def sections(self) -> list[Section]:
        tables = self.tables
        comparison = tables["comparison"]
        has_evidence = "log_evidence" in comparison
        bars = []
        if has_evidence:
            caption = "Each grammar against the best."
            if "needed" in tables:
                caption = "The evidence for each constraint. Bars to the right favour it."
            bars.append(Drawing("bayes_factors", caption))

        found = []
        if "needed" in tables:
            parts: list[Part] = [_NEEDED, *bars] if has_evidence else []
            parts.append(Table(self.printed(), "needed"))
            found.append(Section("Is each constraint needed?", parts))
            bars = []
        if has_evidence:
            ranking = Table(comparison[["hypothesis", *_EVIDENCE]])
            priors = Table(tables["priors"], caption="The priors")
            found.append(Section("Evidence", [READING, *bars, ranking, priors]))
        if "weights" in tables:
            weights = Table(tables["weights"], "weights")
            found.append(Section("The whole grammar", [weights_drawing(self), weights]))
        found += agreement_sections(self) + sensitivity_sections(self) + variation_sections(self)

        doubts = [_DEPENDENT] if self.facts.get("dependence") else []
        criteria = comparison.drop(columns=_EVIDENCE, errors="ignore").dropna(axis=1, how="all")
        return [*found, Section("Information criteria", [_CRITERIA, *doubts, Table(criteria)])]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        if name == "comparison":
            return self._grammars_for_paper(table)
        if name == "needed":
            widths = f" {_WIDTHS}" if "narrower" in table else ""
            return [PaperTable.tidied(name, self.captions[name] + widths, self.printed())]
        if name == "sensitivity":
            return [sensitivity_for_paper(self)]
        if name == "priors" and "weights" in self.tables:  # which has them
            return []
        return super().for_paper(name, table)

    def _grammars_for_paper(self, table: pd.DataFrame) -> list[PaperTable]:
        caption = "Information criteria and likelihood ratios, at the pooled maximum likelihood."
        if self.facts.get("dependence"):
            caption += " They assume independent answers, which these are not."
        criteria = tidy(table.drop(columns=_EVIDENCE, errors="ignore"))
        found = [PaperTable("criteria", caption, criteria)]
        if "log_evidence" in table:
            found.insert(0, PaperTable("comparison", RANKING, table[["hypothesis", *_EVIDENCE]]))
        return found

    def _criteria_sentence(self) -> str:
        sources = self.facts.get("dependence")
        if not sources:
            return f"AIC prefers {self._preferred('aic')}, and BIC {self._preferred('bic')}."
        said = (
            f"The answers differ by {' and by '.join(sources)} more than chance would have it, so "
            "AIC, BIC and p-values, which assume independent observations, give no verdict here."
        )
        if not self.facts["levels"]:
            said += " The default analysis allows for that, and this one does not."
        return said

    def _preferred(self, criterion: str) -> str:
        table = self.tables["comparison"]
        is_best = table[criterion] < table[criterion].min() + _SAME_CRITERION
        names = listing(table["hypothesis"][is_best])
        return f"{names} equally" if is_best.sum() > 1 else names


def _needed_sentences(needed: pd.DataFrame) -> list[str]:
    found = needed["verdict"]

    def names(label: str) -> str:
        return listing(needed["constraint"][found == label], 20)

    widths = " at each width of the prior that was tried" if "narrower" in needed else ""
    said = [
        f"Needed, with a log Bayes factor above 3{widths}: {names(NEEDED) or 'none'}.",
        f"Better left out, with one below -1{widths}: {names(LEFT_OUT) or 'none'}. Each was tested "
        "with all the others present, so of two that do the same work, only one may be dropped.",
    ]
    if unsure := names(DEPENDS):
        said.append(f"For {unsure} there is no verdict: it depends on the width of the prior.")
    if untested := names(NOT_TESTED):
        said.append(
            f"No competing candidates differ on {untested}, so the data say nothing either way."
        )
    return said
