"""Applying a grammar to new tableaux."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias, Unpack

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted
from bayesphon.files import Source, read_grid
from bayesphon.files.objects import as_pairs
from bayesphon.inference import Sampling
from bayesphon.results import Result
from bayesphon.results.computation import diagnostics_section, parameters_sections
from bayesphon.results.estimate import check_keywords, estimate
from bayesphon.results.parts import PaperTable, Section, Table
from bayesphon.results.weights import weights_for_paper
from bayesphon.tableaux.analyses.fit import Fit, check_cells, check_temperature
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.departures import TEMPERATURE_SD, Departure, Lexicon
from bayesphon.tableaux.model.family import FAMILIES, MAXENT, FamilyLike, as_family
from bayesphon.tableaux.model.grammar import GrammarModel
from bayesphon.tableaux.read.proportions import require_counts, with_observations
from bayesphon.tableaux.summary import description, sentences
from bayesphon.tableaux.summary.agreement import agreement, agreement_sections
from bayesphon.tableaux.summary.check import unchecked_tables
from bayesphon.tableaux.summary.result import MODEL_CAPTIONS, TableauxAnalysis, variation_sections
from bayesphon.tableaux.variation import Variation, data_facts

GrammarSource: TypeAlias = Fit | Mapping[str, float] | Source
INFER = "infer"


class Prediction(TableauxAnalysis):
    """A grammar's probabilities for new tableaux.

    Its tables are `predictions`, `weights`, `pooled_tableaux` and, given answers, `cells`. An
    inferred temperature adds `parameters`, `check` and perhaps `spreads`.
    """

    kind = "prediction"
    title = "Predictions"
    command = "predict"
    captions: ClassVar[Mapping[str, str]] = MODEL_CAPTIONS

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"temperature_sd": TEMPERATURE_SD}

    def findings(self) -> list[str]:
        said = sentences.family_sentences(self) + self.departure_findings()
        said += sentences.slope_sentences(self) + sentences.variation_sentences(self)
        return said + agreement(self)

    def departure_findings(self) -> list[str]:
        """How the speakers depart from the grammar, if that was inferred."""
        if self.posterior is None:
            return []
        row = self.tables["parameters"].set_index("parameter").loc["temperature"]
        return [
            f"The temperature is {row['value']:.2f} (95% interval {row['low']:.2f} to "
            f"{row['high']:.2f}). Above 1, responses are more even than the grammar predicts."
        ]

    def methods(self) -> list[str]:
        weights = self.tables["weights"]
        size = counted(len(weights), "constraint")
        said = [f"We applied {sentences.family_phrase(self)}. It had {size}."]
        if "low" in weights:
            said.append("The uncertainty of its fitted weights was carried through.")
        if self.posterior is None:
            temperature = self.settings["temperature"]
            if temperature != 1:
                said.append(f"Every harmony was divided by a temperature of {temperature:g}.")
            return said
        if "n" in self.facts:
            said.append(sentences.data_sentence(self))
        sd = self.constants["temperature_sd"]
        said += self.departure_methods(
            f"divided by a temperature with a LogNormal(0, {sd:g}) prior"
        )
        return said + self.variation_methods() + self.inference_methods()

    def departure_methods(self, tempered: str) -> list[str]:
        return [f"Every harmony was {tempered}."]

    def sections(self) -> list[Section]:
        found = agreement_sections(self) + variation_sections(self) + parameters_sections(self)
        found.append(Section("The grammar", [Table(self.tables["weights"], "weights")]))
        return found if self.posterior is None else [*found, diagnostics_section(self)]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        if name == "weights":
            return [weights_for_paper(table, "They are those of the grammar that was applied.")]
        return super().for_paper(name, table)

    def applied_weights(self) -> pd.Series:
        if self.posterior is None:
            return super().applied_weights() / self.settings["temperature"]
        return self.posterior["posterior/weight"].mean(["chain", "draw"]).to_series()

    def weights_notes(self) -> list[str]:
        if self.posterior is not None:
            return ["The weights are the speakers', after the temperature and any shifts."]
        is_tempered = self.settings["temperature"] != 1
        return ["The weights are divided by the temperature."] if is_tempered else []


def predict(
    grammar: GrammarSource,
    tableaux: Source | Tableaux,
    *,
    temperature: float | str = 1.0,
    responses: Source | None = None,
    columns: Mapping[str, str] | None = None,
    pooled: bool = False,
    observations: float | None = None,
    cells: str | None = None,
    family: FamilyLike | None = None,
    **options: Unpack[Sampling],
) -> Prediction:
    """Apply a grammar to tableaux.

    Args:
        grammar: A `Fit`; or weights of your own, as a mapping or a table with `constraint` and
            `weight`.
        tableaux: The candidates. Their frequencies, if any, are set beside the predictions.
        temperature: What every harmony is divided by; or "infer", to fit it to the frequencies
            under LogNormal(0, 1).
        responses: A trial file, which takes the place of the tableaux' frequencies.
        columns, observations, cells: As for `fit`.
        family: As for `fit`, of weights of your own. A `Fit` has its own, and another is refused.
        pooled: Infer the temperature without allowing for differences between participants and
            between items.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `Prediction`, whose `summary()` has each candidate's `predicted` probability.

    Example:
        >>> tableaux = ["input,output,*Coda,Max", "pak,pak,1,0", "pak,pa,0,1"]
        >>> prediction = bp.predict({"*Coda": 2, "Max": 1}, tableaux)
        >>> prediction.summary()["predicted"].round(2).tolist()
        [0.27, 0.73]
    """
    check_keywords(predict, options)
    grammar = as_fit(grammar, family)
    seed = options.get("seed", 0)
    tableaux = with_observations(grammar.align(tableaux, responses, columns, cells), observations)
    check_cells(tableaux, cells)
    settings: dict[str, Any] = {"tableaux": tableaux.source, "family": grammar.family.name}
    settings |= {"temperature": temperature, **options}

    if temperature != INFER:
        table = grammar.predict(tableaux, temperature=check_temperature(temperature), seed=seed)
        tables = {"predictions": table, "weights": grammar.summary()}
        tables |= unchecked_tables(tableaux, table["predicted"].to_numpy(), cells)
        return Prediction(settings, description.impossible_facts(tableaux, grammar.family), tables)

    require_counts(tableaux)
    model = GrammarModel(tableaux, pooled=pooled, family=grammar.family)
    tempered = Departure(lexicon_of(grammar), tempered=True)
    found = estimate(tempered.model(model), "auto", options)
    tables = description.checked_model_tables(model, found, seed, cells, free_weights=False)
    tables["weights"] = grammar.summary()
    tables["parameters"] = description.other_parameters(model.layout, found, "grammar_weight")
    facts = data_facts(tableaux, model.variation) | found.facts
    tree = description.model_tree(model, found, seed)
    return Prediction(model.settings() | settings, facts, tables, tree)


def as_fit(grammar: GrammarSource, family: FamilyLike | None = None) -> Fit:
    """Weights of the user's own become a fit with nothing else in it.

    A family that is asked for must be theirs.
    """
    found = grammar if isinstance(grammar, Fit) else _own_weights(grammar, family or MAXENT.name)
    if family is not None and as_family(family) != found.family:
        asked = as_family(family).name
        raise InputError(
            f"These weights are for the family '{found.family.name}', and would mean something "
            f"else in '{asked}'. Leave out --family, or fit again with --family {asked}."
        )
    return found


def _own_weights(grammar: GrammarSource, family: FamilyLike) -> Fit:
    if isinstance(grammar, Result):
        raise InputError(
            f"A result of the kind '{grammar.kind}' is no grammar for tableaux. Give one from "
            "`fit`."
        )
    columns = ["constraint", "weight"]
    aliases = {"constraint": ["name"], "weight": ["weights"]}
    table = read_grid(as_pairs(grammar, columns)).table(columns, aliases)
    names = table.text("constraint", required=True)
    weights = table.number("weight")
    missing = np.isnan(weights)
    table.refuse(missing, "weight", "the weight is missing. Write 0 to switch a constraint off.")
    repeated = pd.Series(names).duplicated().to_numpy()
    table.refuse(repeated, "constraint", "'{}' already has a weight. Keep one.")
    if "family" in table:
        written = table.text("family", required=True)
        family = written[0]
        unknown = ~np.isin(written, list(FAMILIES))
        table.refuse(unknown, "family", f"'{{}}' is no family. Write {' or '.join(FAMILIES)}.")
        mixed = f"'{{}}' is not the first row's '{family}'. A grammar has one family."
        table.refuse(written != family, "family", mixed)
    table.announce(counted(len(names), "weight"), [*columns, "family"])
    chosen = as_family(family)
    own = description.with_family(pd.DataFrame({"constraint": names, "weight": weights}), chosen)
    settings = {"abbreviations": list(names), "family": chosen.name}
    return Fit(settings | {"variation": Variation().to_dict()}, {}, {"weights": own})


def lexicon_of(grammar: Fit) -> Lexicon:
    """What is known of a grammar's weights before the speakers are heard."""
    draws = grammar.weight_draws()
    return Lexicon.of(draws, grammar.model() if "log_evidence" in grammar.facts else None)
