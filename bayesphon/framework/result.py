"""The result of a model of your own."""

from collections.abc import Mapping
from typing import ClassVar

import pandas as pd

from bayesphon.errors import counted
from bayesphon.results.computation import (
    diagnostics_section,
    estimation_sentences,
    evidence_sentences,
    fit_figures,
)
from bayesphon.results.parts import INTERVALS, MOST_ROWS, Drawing, PaperTable, Part, Section, Table
from bayesphon.results.prose import label, parameters_in_words, with_error
from bayesphon.results.weights import OFF_THE_EDGE, weights_drawing
from bayesphon.tableaux.analyses.fit import groupings
from bayesphon.tableaux.summary import sentences
from bayesphon.tableaux.summary.agreement import agreement, agreement_sections
from bayesphon.tableaux.summary.result import MODEL_CAPTIONS, TableauxAnalysis, variation_sections


class ModelFit(TableauxAnalysis):
    """A model of your own, fitted by `infer`.

    As they apply, its tables are `weights` (of the site of that name), `parameters`, `slopes`,
    `spreads`, `group_weights`, `item_effects`, `effects`, and for choices `predictions` and
    `cells`.
    """

    kind = "model"
    title = "A model of your own"
    captions: ClassVar[Mapping[str, str]] = {
        **MODEL_CAPTIONS,
        "parameters": "The model's parameters.",
        "predictions": "Observed and predicted shares.",
        **dict.fromkeys(["item_effects", "effects"], ""),
    }

    def printed_tables(self) -> list[pd.DataFrame]:
        _, *others = self.tables
        shown = [self.tables[name] for name in others if name in ("parameters", "slopes")]
        return [self.printed(), *(table.drop(columns="sd", errors="ignore") for table in shown)]

    def findings(self) -> list[str]:
        """Sentences on the evidence, on what varies and on how near the predictions come."""
        facts = self.facts
        if "log_evidence" in facts:
            evidence = with_error(facts["log_evidence"], facts["log_evidence_se"])
            said = [
                f"The log evidence is {evidence}. It means something only beside another model's "
                "for the same data, and `compare` weighs them."
            ]
        elif "no_evidence" in facts:
            said = [f"The fit has converged, but there is no log evidence. {facts['no_evidence']}"]
        else:
            said = [f"The log-likelihood at the mode is {facts['log_likelihood']:.3f}."]
        if facts.get("modes", 1) > 1:
            said.append(
                f"The search found {counted(facts['modes'], 'mode')}, and this is the best."
            )
        if facts.get("undetermined"):
            said.append(
                f"The data do not determine {parameters_in_words(facts['undetermined'])}: other "
                "values fit exactly as well."
            )
        said += sentences.family_sentences(self)
        if facts.get("levels"):
            said += sentences.variation_sentences(self)
        if people := facts.get("unmodelled_participants"):
            said.append(
                f"The data have {people:,} participants. Unless your model lets them differ, its "
                "intervals are too narrow and its evidence misleads: see `sample_speakers`."
            )
        said += agreement(self)
        if "predictions" in self.tables and self.tables.keys() & {"item_effects", "effects"}:
            said[-1] += " Those predictions include the fitted effects, which can hide a miss."
        return said

    def methods(self) -> list[str]:
        settings = self.settings
        said = [f"We fitted a model of our own, {label(settings['model'])}, written in NumPyro."]
        if "family" in settings or "families" in settings:
            said.append(
                f"It was built on {sentences.family_phrase(self).replace('; or ', '; and on ')}."
            )
        said += self.constants["model"]
        if "variation" in settings:
            said += [one for one in self.variation_methods() if one != self.constants["pooled"]]
        return said + estimation_sentences(self) + evidence_sentences(self)

    def sections(self) -> list[Section]:
        tables = self.tables
        found = []
        if "weights" in tables:
            found.append(
                Section("Weights", [weights_drawing(self), Table(tables["weights"], "weights")])
            )
        if "parameters" in tables:
            parts: list[Part] = [Table(tables["parameters"], "parameters")]
            if self.posterior is not None and len(tables["parameters"]):
                caption = (
                    f"Each parameter before and after seeing the data. {INTERVALS} {OFF_THE_EDGE}"
                )
                if len(tables["parameters"]) > MOST_ROWS:
                    caption += f" Only the first {MOST_ROWS} are drawn."
                parts.insert(0, Drawing("parameters", caption))
            found.append(Section("Parameters", parts))
        found += agreement_sections(self) + variation_sections(self)
        return [*found, Section("The model", [fit_figures(self)]), diagnostics_section(self)]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        is_pooled = "cells" in self.tables and len(self.tables["cells"]) < len(table)
        if name in groupings(self).values() or (name == "predictions" and is_pooled):
            return []
        return super().for_paper(name, table)
