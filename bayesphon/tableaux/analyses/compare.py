"""Weighing rival priors and families by the evidence of tableaux' own frequencies."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from bayesphon.inference import Evidence, Sampling
from bayesphon.kit.priors import WeightPrior
from bayesphon.kit.priors.binding import prior_data_model
from bayesphon.results.comparison import Comparison, sensitivity_methods
from bayesphon.results.estimate import Estimate
from bayesphon.results.hypotheses import Description, Hypothesis, Part, Variant, weigh_hypotheses
from bayesphon.results.parts import PaperTable, Section
from bayesphon.results.prose import labels
from bayesphon.results.weights import prior_sentences
from bayesphon.tableaux.analyses.fit import check_cells
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, Family
from bayesphon.tableaux.model.grammar import GrammarModel
from bayesphon.tableaux.read.proportions import require_counts
from bayesphon.tableaux.summary import description, sentences
from bayesphon.tableaux.summary.agreement import agreement, agreement_sections
from bayesphon.tableaux.summary.result import (
    MODEL_CAPTIONS,
    TableauxAnalysis,
    variation_sections,
    weighted_tableaux,
)
from bayesphon.tableaux.variation import choose_variation, data_facts


class TableauxComparison(TableauxAnalysis, Comparison):
    """A `Comparison` on tableaux, with `predictions`, `cells`, `check` and perhaps `spreads`."""

    command = "compare"
    captions: ClassVar[Mapping[str, str]] = {**Comparison.captions, **MODEL_CAPTIONS}

    def findings(self) -> list[str]:
        """Sentences on which hypothesis wins, under what assumptions, and on how well it fits."""
        said = super().findings() + sentences.family_sentences(self)
        return said + sentences.variation_sentences(self) + agreement(self)

    def methods(self) -> list[str]:
        family = sentences.family_phrase(self)
        said = [f"We compared {labels(self.ranked)} by their evidence. The model was {family}."]
        if self.facts.get("n"):
            said.append(sentences.data_sentence(self))
        said += prior_sentences(self.tables["priors"]) + self.variation_methods()
        return said + self.inference_methods() + sensitivity_methods(self)

    def fit_sections(self) -> list[Section]:
        return [*agreement_sections(self), self.weights_section(), *variation_sections(self)]

    def drawn_tableaux(self) -> list[PaperTable]:
        weights = self.tables["weights"]
        sets = [name for name in ("hypothesis", "condition") if name in weights]
        candidates = dict(list(self.tables["pooled_tableaux"].groupby(sets, sort=False)))
        found = []
        for count, (key, own) in enumerate(weights.groupby(sets, sort=False), 1):
            rows = candidates.get(key)
            if rows is None:  # its tableaux are past those that were kept
                continue
            whose = ", in the condition ".join(f"'{name}'" for name in key)
            caption = self.caption(rows, f" under {whose}")
            by_name = own.set_index("constraint")["weight"]
            rows = rows.drop(columns=sets)
            found.append(weighted_tableaux(f"tableaux-{count}", caption, rows, by_name))
        return found


class Bound(NamedTuple):
    """A hypothesis' prior, on the constraints that it uses."""

    prior: WeightPrior
    tableaux: Tableaux
    family: Family

    def among(self, whole: Tableaux, **held: float) -> WeightPrior:
        """The prior as one on all the constraints, in which the others' weights are 0."""
        if self.tableaux.constraints == whole.constraints:
            return self.prior
        positions = [whole.constraints.index(name) for name in self.tableaux.constraints]
        joint = self.prior.joint.embedded(positions, len(whole.constraints), **held)
        return replace(self.prior, joint=joint)


def compare_priors(
    tableaux: Tableaux,
    bound: Mapping[str, Bound],
    pooled: bool,
    cells: str | None,
    settings: dict[str, Any],
    sensitivity: bool | Collection[str],
    options: Sampling,
) -> TableauxComparison:
    """By the evidence of the tableaux' own frequencies."""
    require_counts(tableaux)
    check_cells(tableaux, cells)
    variation = choose_variation(tableaux, pooled=pooled)  # the same under every hypothesis
    hypotheses = {}
    for name, one in bound.items():
        prior = one.prior
        used = tableaux.select(one.tableaux.constraints)
        weights_vary = variation.groupings or one.family != MAXENT
        if weights_vary and len(used.constraints) < len(tableaux.constraints):
            # A weight may vary although the population does without it, so it stays, around 0.
            prior = one.among(tableaux)
            used = tableaux
        model = GrammarModel(used, family=one.family, variation=variation)
        model.layout.checked()  # before any rival is sampled
        parts = partial(_own_frequencies, model, prior, cells, options.get("seed", 0))
        hypotheses[name] = Hypothesis(prior, parts)
    return weigh_hypotheses(
        TableauxComparison,
        hypotheses,
        settings=settings | {"variation": variation.to_dict()},
        facts={"observations": tableaux.observations, **data_facts(tableaux, variation)},
        sensitivity=sensitivity,
        options=options,
    )


def _own_frequencies(
    model: GrammarModel, bound: WeightPrior, cells: str | None, seed: int, variant: Variant
) -> list[Part]:
    """The one part of a hypothesis that is to explain the tableaux' own frequencies."""
    prior = variant.changed(bound.joint)
    if prior is None:
        return []

    def describe(found: Estimate, _: Evidence) -> Description:
        names = pd.DataFrame({"constraint": model.tableaux.constraints})
        weights = names.join(found.site("weight", "weight"))
        weights["identified"] = model.identification.status
        others = description.other_parameters(model.layout, found)
        checked = description.checked_model_tables(model, found, seed, cells)
        tables = {"weights": weights, **checked, "parameters": others}
        return Description(tables, description.model_tree(model, found, seed))

    return [Part("", model.to_numpyro(prior), prior_data_model(prior), describe)]
