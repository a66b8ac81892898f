"""A weighted phonotactic grammar, given or learned: the result, its report and its methods."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted
from bayesphon.phonotactics.analyses.baselines import (
    BASELINE_CAPTIONS,
    baseline_methods,
    baseline_sections,
)
from bayesphon.phonotactics.analyses.chart import MINUS, segments_section
from bayesphon.phonotactics.analyses.findings import phonotactic_sentences
from bayesphon.phonotactics.grammar import Constraint, Grammar
from bayesphon.phonotactics.induction.learner import DEGREES, INVIOLABLE_SIGMA
from bayesphon.phonotactics.ipa.inventory import PANPHON
from bayesphon.phonotactics.likelihood import GRAMMAR, MODEL
from bayesphon.phonotactics.read.charts import chart_from_texts
from bayesphon.phonotactics.read.grammars import read_grammar
from bayesphon.results import Result
from bayesphon.results.computation import (
    PARAMETERS,
    Inferred,
    diagnostics_section,
    estimation_sentences,
    evidence_sentences,
    fit_figures,
    parameters_sections,
)
from bayesphon.results.parts import DEFAULT_TIER, Drawing, PaperTable, Section, Table
from bayesphon.results.prose import joined, labels
from bayesphon.results.weights import (
    COMBINATIONS,
    EDIT,
    prior_sentences,
    weights_drawing,
    weights_for_paper,
)

_CRITERIA = {
    "evidence": "an approximate Bayes factor with a prior that favours short constraints",
    "gain": "the approximate gain in log-likelihood, less a charge for length",
    "accuracy": "accuracy (observed over expected violations) and then generality",
}
_COUNTS = (
    "A fitted grammar expects about as many violations as there are. The prior holds weights down, "
    "so constraints with few or no exceptions lie a little to the right of the line."
)
_GROWTH = "The fit as constraints were added and dropped."
_TESTS = (
    "The statistic is twice the log-likelihood that is lost when the constraint is removed and the "
    "other weights are fitted again. The p-value is from χ² with one degree of freedom. It is "
    "conservative for a weight that cannot be negative, but it does not allow for a constraint "
    "having been picked from many because it fits this lexicon."
)
_LISTING = "Heaviest first. 'Not' lists the segments that a class leaves out."
_BEFORE = (
    "'Expected' is under the finished grammar. 'O/E before' is observed over expected just before "
    "the constraint was added, which is the figure to cite."
)
_TIERS = (
    "A tier keeps some segments and skips the rest, so that its constraints see distant segments "
    "as neighbours. The evidence is the log Bayes factor for the tier against local patterns "
    "alone, after paying for its description. The gain is the log-likelihood that is lost when its "
    "constraints go and the other weights are fitted again. New local constraints could win part "
    "of it back."
)
_EXAMPLES = 3
_SHORT_CLASS = 5  # segments; such a class is listed even if its complement is shorter


class PhonotacticFit(Inferred):
    """A weighted phonotactic grammar, with its features and tiers.

    Its tables are `weights`, `exceptions` and `lengths`; also `tests` if any were asked for,
    and `combinations` if some weights are not identified.
    """

    kind = "phonotactics"
    title = "A phonotactic grammar"
    command = "weigh"
    captions: ClassVar[Mapping[str, str]] = {
        "weights": "Constraint weights.",
        "parameters": PARAMETERS,
        "combinations": COMBINATIONS,
        "tests": "Likelihood-ratio tests of single constraints.",
        "exceptions": "",
        "lengths": "",
    }
    text_files = ("grammar.txt", "features.txt", "tiers.txt")

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"freedom": DEGREES, "inviolable_sigma": INVIOLABLE_SIGMA}

    @cached_property
    def grammar(self) -> Grammar:
        """The constraints with their weights: the mode, or the posterior mean.

        Edits to the result's files are refused.
        """
        chart = chart_from_texts(self.texts)
        weights = self.tables["weights"]
        if weights.empty:
            return Grammar(chart, (), np.zeros(0), "the result")
        grammar = read_grammar(weights[["constraint", "tier", "weight"]], chart).named("the result")
        _check_unedited(grammar, self.texts["grammar.txt"])
        return grammar

    def printed(self) -> pd.DataFrame:
        """The weights, without diagnostics, nor a tier or a prior that they all share."""
        table = super().printed()
        hidden = ["r_hat", "ess", "expected_before", "sigma"]
        hidden += [name for name in ("tier", "prior") if table[name].nunique() == 1]
        if "inviolable" in self.facts:  # the findings describe a heavy-tailed prior
            hidden.append("prior")
        return table.drop(columns=hidden, errors="ignore")

    def findings(self) -> list[str]:
        """Sentences on how well the grammar fits, and on its tiers, weights, prior and tests."""
        return phonotactic_sentences(self)

    def methods(self) -> list[str]:
        said = [self.aim(counted(len(self.tables["weights"]), "constraint")), MODEL]
        if self.facts.get("counts") == "ignore":
            said.append("Each distinct word counted once, whatever its frequency.")
        said += self.constraint_methods()
        if "inviolable" in self.facts:
            inviolable = counted(len(self.facts["inviolable"]), "constraint")
            said.append(
                "The weights were then fitted under a half Student-t prior with "
                f"{self.constants['freedom']} degrees of freedom and an inferred scale, which was "
                f"widened to a standard deviation of {self.constants['inviolable_sigma']:g} for "
                f"{inviolable} with no exceptions."
            )
        else:
            said += prior_sentences(self.tables["weights"])
        said += estimation_sentences(self) + evidence_sentences(self)
        if "tests" in self.tables:
            said.append(
                "Single constraints were tested by likelihood ratios against χ² with one degree of "
                "freedom, which does not allow for their having been selected on the same words."
            )
        return said

    def aim(self, size: str) -> str:
        return f"We fitted {GRAMMAR} of {size} to {counted(round(self.facts['n']), 'word')}."

    def constraint_methods(self) -> list[str]:
        """Where the constraints came from."""
        return _tier_methods(self)

    def sections(self) -> list[Section]:
        tables = self.tables
        segments = [segments_section(self)] if "segments" in tables else []
        if tables["weights"].empty:
            return segments
        found = baseline_sections(self) if "evaluation" in tables else []
        if "tiers" in tables:
            found.append(Section("Tiers", [_TIERS, _tiers(self)]))
        found.append(Section("Weights", [weights_drawing(self), fit_figures(self)]))
        counts = Drawing("violations", _COUNTS)
        found.append(Section("Observed and expected violations", [counts]))
        if "history" in tables:
            growth = Drawing("growth", _GROWTH)
            steps = Table(tables["history"], "history", "Every step")
            found.append(Section("The order of learning", [growth, steps]))
        if "tests" in tables:
            tests = Table(tables["tests"], "tests", "The tests")
            found.append(Section("Likelihood-ratio tests", [_TESTS, tests]))
        caption = f"{_LISTING} {_BEFORE}" if "oe_before" in tables["weights"] else _LISTING
        listing = Section("Every constraint", [Table(_listing(self), "weights", caption, False)])
        return [*found, *parameters_sections(self), diagnostics_section(self), listing, *segments]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        return [weights_for_paper(table)] if name == "weights" else super().for_paper(name, table)


class LearnedGrammar(PhonotacticFit):
    """A `PhonotacticFit` whose constraints were learned.

    It also has the table `history`, and perhaps `tiers`, `segments`, `evaluation`, `differences`
    and `heldout`.
    """

    command = "learn"
    captions: ClassVar[Mapping[str, str]] = {
        **PhonotacticFit.captions,
        **BASELINE_CAPTIONS,
        "tiers": "The tiers that were found.",
        "segments": "The segments, with the number of words that have each.",
        "history": "",
        "heldout": "",
    }

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"features": PANPHON, "search_sigma": self.settings["sigma"]}

    def methods(self) -> list[str]:
        if "evaluation" not in self.tables:
            return super().methods()
        percent = 100 * self.settings["holdout"]
        held = f"A random {percent:g}% of the words (seed {self.settings['seed']}) was held out."
        return [*super().methods(), held, *baseline_methods(self)]

    def aim(self, size: str) -> str:
        return f"We learned {GRAMMAR} of {size} from {counted(round(self.facts['n']), 'word')}."

    def constraint_methods(self) -> list[str]:
        chart = [self.constants["features"]] if "segments" in self.tables else []
        return chart + _tier_methods(self) + _search_methods(self)


def _check_unedited(grammar: Grammar, text: str) -> None:
    """The draws and figures belong to the grammar as it was fitted, and cannot go with another."""
    try:
        written = read_grammar(text.split("\n"), grammar.chart)
        same = written.constraints == grammar.constraints
        same = same and np.allclose(written.weights, grammar.weights, atol=EDIT)
    except InputError:
        same = False
    if not same:
        raise InputError(
            "The result's grammar.txt and weights.csv no longer agree, so one has been edited. To "
            "use the edits, give that file in place of the folder, as in DIR/grammar.txt "
            "--features DIR/features.txt (and --tiers DIR/tiers.txt, if there is one). Otherwise "
            "restore it."
        )


def _tier_methods(result: Result) -> list[str]:
    named = [tier for tier in result.tables["weights"]["tier"].unique() if tier != DEFAULT_TIER]
    said = []
    if result.settings.get("learn_tiers"):
        said.append(
            "Tiers were sought by comparing the lexicon with shuffled copies that keep its trigram "
            "counts."
        )
    if named:
        said.append(f"Some constraints apply on a tier: {labels(named)}.")
    return said


def _search_methods(result: Result) -> list[str]:
    settings = result.settings
    criterion = _CRITERIA[settings["criterion"]]
    said = [
        "Constraints were added one at a time, by exact search over sequences of natural classes, "
        f"and all weights were refitted after each. They were ranked by {criterion}."
    ]
    options = []
    if settings.get("max_size"):
        options.append(f"had at most {settings['max_size']} feature matrices")
    if settings.get("complements"):
        options.append("could have one complemented class")
    if options:
        said.append(f"A constraint {joined(options)}.")
    if given := settings.get("given_constraints"):
        said.append(f"The search started from {counted(given, 'given constraint')}.")
    if sigma := result.constants["search_sigma"]:
        said.append(f"During the search, the weights' prior had a standard deviation of {sigma:g}.")
    return [*said, f"Learning stopped when {result.facts['stopped']}."]


def _tiers(fit: PhonotacticFit) -> Table:
    table = fit.tables["tiers"].round({"evidence": 0, "gain": 0})
    table = table.replace("", None).dropna(axis=1, how="all")
    table["class"] = table["class"].str.replace("-", MINUS)
    return Table(table, "tiers")


def _listing(fit: PhonotacticFit) -> pd.DataFrame:
    weights = fit.tables["weights"]
    exceptions = fit.tables["exceptions"]
    names = [name.replace("][", "]\n[").replace(" (tier", "\n(tier") for name in fit.grammar.names]
    columns = {
        "constraint": names,
        "segments": list(map(_segments, fit.grammar.constraints)),
        **weights.filter(["weight", "low", "high", "observed"]),
        "expected": weights["expected"].round(1),
        **weights.filter(["oe_before"]),
        "exceptions": list(map(_exceptions, exceptions["examples"], exceptions["words"])),
    }
    return pd.DataFrame(columns).sort_values("weight", ascending=False)


def _exceptions(examples: str, words: int) -> str:
    lines = examples.split("; ")[:_EXAMPLES]
    if words > _EXAMPLES:
        lines.append(f"({words:,} words)")
    return "\n".join(lines)


def _segments(constraint: Constraint) -> str:
    """A line for each matrix, with its segments or, if that is shorter, those that it lacks."""
    chart = constraint.chart
    everything = chart.tiers[constraint.tier].members & ~chart.boundary
    lines = []
    for members in constraint.sets:
        inside = chart.symbols(members)
        outside = chart.symbols(everything & ~members)
        if len(inside) <= max(len(outside) + 1, _SHORT_CLASS):
            listed = " ".join(inside)
        else:
            listed = "not " + " ".join(outside) if outside else "any"
        lines.append(f"{{{listed}}}")
    return "\n".join(lines)
