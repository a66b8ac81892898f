"""What each condition's learner hears: tableaux, or words under a phonotactic grammar."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.tree_util import Partial

from bayesphon import limits
from bayesphon.errors import InputError, counted, suggestion
from bayesphon.files import Source
from bayesphon.files.columns import find_column, present_columns
from bayesphon.kit.priors import Prior, WeightPrior, bind
from bayesphon.learning.optimum import LogLikelihood
from bayesphon.phonotactics.automaton.partition import log_normaliser
from bayesphon.phonotactics.automaton.states import Automaton, build
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.likelihood import DEFAULT_SIGMA
from bayesphon.phonotactics.read.word_lists import read_counts, word_table
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words, encode, read_lexicon
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.design import Design, Parameters
from bayesphon.tableaux.model.family import MAXENT, Family, Harmonic
from bayesphon.tableaux.model.grammar import bind_to, require_frequencies
from bayesphon.tableaux.model.layout import Layout

ONLY_CONDITION = "all"
_CHEAP_TERMS = 200_000

Place = Callable[[int], str]  # where in its file a word stands


class Described(NamedTuple):
    """Tested words. A word's score is log(P / chance): the `Baseline`'s, less these weighted."""

    violations: np.ndarray  # [word, constraint], beyond the baseline's
    heard: np.ndarray  # whether its condition's training has it


class Baseline(NamedTuple):
    """For each condition, the counts of one word to measure the others from."""

    counts: np.ndarray
    chance: np.ndarray  # its log probability when every weight is 0


class Training(ABC):
    """The training of every condition.

    Attributes:
        labels: A table with the column `condition`, and any others that label the training.
        counts: For each condition, all that `log_likelihood` needs of what was heard.
        sizes: How many tokens each condition heard.
        is_costly: Whether training a learner takes over a few milliseconds.
    """

    source: str
    constraints: Sequence[str]
    labels: pd.DataFrame
    log_likelihood: LogLikelihood
    counts: np.ndarray
    sizes: np.ndarray
    names_conditions: bool
    family: Family = MAXENT
    has_hidden = False
    is_costly = False

    @property
    def conditions(self) -> list[str]:
        return self.labels["condition"].unique().tolist()

    def numbers(self, conditions: Sequence[str] | pd.Series) -> np.ndarray:
        """The places of these conditions among its own."""
        return pd.Index(self.conditions).get_indexer(conditions)

    @abstractmethod
    def bind(self, prior: Prior) -> WeightPrior:
        """Match a prior to the constraints."""

    @abstractmethod
    def described(self, words: np.ndarray, conditions: np.ndarray, place: Place) -> Described:
        """Some tested words, each in its condition. One that cannot be scored is refused."""

    @abstractmethod
    def baseline(self) -> Baseline: ...


class TableauTraining(Training):
    """For judgements of words, a condition has one tableau, whose candidates are all the words."""

    def __init__(self, tableaux: Tableaux, family: Family = MAXENT) -> None:
        require_frequencies(tableaux)
        if not isinstance(family, Harmonic):
            raise InputError(
                f"A simulated learner needs MaxEnt or Noisy HG: in the family '{family.name}' its "
                "best grammar may not be unique. Write the learner as a model for `infer`."
            )
        self.names_conditions = "condition" in tableaux.rows
        if not self.names_conditions:
            tableaux = replace(tableaux, rows=tableaux.rows.assign(condition=ONLY_CONDITION))
        self.tableaux = tableaux
        self.source = tableaux.source
        self.constraints = tableaux.constraints
        self.family = family
        self.has_hidden = tableaux.has_hidden
        self.labels = tableaux.outcomes()
        self._layout = Layout(tableaux, family=family).checked()
        self.log_likelihood = Partial(_of_tableaux, self._layout.design)
        self.counts = self._counted(tableaux.frequency)
        self.sizes = self.counts.sum(axis=1)

    def bind(self, prior: Prior) -> WeightPrior:
        return bind_to(self.tableaux, prior, self.family)

    def described(self, words: np.ndarray, conditions: np.ndarray, place: Place) -> Described:
        self._require_word_lists()
        rows = self.labels.assign(output=self.labels["output"].str.split().str.join(" "))
        candidates = rows.groupby(["condition", "output"], sort=False)["frequency"]
        firsts = candidates.head(1).index.to_numpy()
        heard = candidates.sum()
        found = heard.index.get_indexer(pd.MultiIndex.from_arrays([conditions, words]))
        if (found < 0).any():
            trial = int(found.argmin())
            hint = suggestion(words[trial], heard[conditions[trial]].index)
            raise InputError(
                f"{place(trial)}: '{words[trial]}' is not a candidate in the training "
                f"({self.source}), so the learner cannot score it. {hint} A word that was never "
                "heard needs a row there too, with a frequency of 0."
            )
        own = self.tableaux.violations[firsts[found]]
        reference = self.tableaux.violations[self._firsts()[self.numbers(pd.Series(conditions))]]
        return Described(own - reference, heard.to_numpy()[found] > 0)

    def baseline(self) -> Baseline:
        is_first = np.isin(np.arange(len(self.labels)), self._firsts())
        options = np.bincount(self.tableaux.outcome_tableau)
        return Baseline(
            counts=self._counted(1.0 * is_first),
            chance=-np.log(options[self.tableaux.outcome_tableau[self._firsts()]]),
        )

    def _firsts(self) -> np.ndarray:
        """Each condition's first outcome."""
        return self.labels.drop_duplicates("condition").index.to_numpy()

    def _counted(self, frequency: np.ndarray) -> np.ndarray:
        """[condition, outcome of the design] totals."""
        counts = np.zeros((len(self.conditions), len(self._layout.counts)))
        np.add.at(
            counts, (self.numbers(self.labels["condition"]), self._layout.position), frequency
        )
        return counts

    def _require_word_lists(self) -> None:
        if self.family != MAXENT or self.has_hidden:
            raise InputError(
                f"{self.source}: judgements of words need a MaxEnt grammar without hidden "
                "structure. Leave out --family, and the column 'hidden'."
            )
        distinct = self._layout.design.outcome_tableau[self._layout.position]
        tableaux = self.labels.assign(tableau=distinct).groupby("condition")["tableau"].nunique()
        if tableaux.max() > 1:
            where = f" in the condition '{tableaux.idxmax()}'" if self.names_conditions else ""
            raise InputError(
                f"{self.source}: has {tableaux.max()} tableaux{where}, but the responses judge "
                "words. Give one tableau, whose candidates are all the words. If people chose "
                "among an input's candidates, give trials with 'input' and 'response', and --test."
            )


class WordTraining(Training):
    """Hayes and Wilson's (2008) learner, for which a word competes with all others of its length.

    A tested word of any length is scored by its penalty, against words of the training's lengths.
    """

    def __init__(
        self, grammar: Grammar, lexicon: Source | Words, labels: Sequence[str] = ()
    ) -> None:
        self._grammar = grammar
        words, self.labels = _read_words(lexicon, grammar, ["condition", *labels])
        self.names_conditions = "condition" in self.labels
        if not self.names_conditions:
            self.labels["condition"] = ONLY_CONDITION
        self.source = words.source
        self.constraints = grammar.names
        automaton = build(grammar.chart, grammar.constraints).for_jax()
        terms = automaton.start.size * len(grammar.chart.segments) * len(grammar)
        terms *= int(words.lengths.max())
        limits.check_limit(
            grammar.source,
            "automaton states × segments × longest training word × constraints, for a learner",
            terms,
            limits.LEARNER_TERMS,
            "Keep the constraints and the segments that the experiment is about.",
        )
        self.is_costly = terms > _CHEAP_TERMS
        self.log_likelihood = Partial(_of_words, automaton)

        condition = self.numbers(self.labels["condition"])
        heard = (condition == np.arange(len(self.conditions))[:, None]) * words.counts
        self._by_length = np.array([np.bincount(words.lengths, counts) for counts in heard])
        self.counts = np.hstack([heard @ violations(grammar.constraints, words), self._by_length])
        self.sizes = heard.sum(axis=1)
        pairs = pd.MultiIndex.from_arrays([self.labels["condition"], words.spellings])
        self._heard = pairs[words.counts > 0]

    def bind(self, prior: Prior) -> WeightPrior:
        return bind(prior, self.constraints, sigma=DEFAULT_SIGMA, lookup=self._grammar.position)

    def described(self, words: np.ndarray, conditions: np.ndarray, place: Place) -> Described:
        encoded = encode(words, self._grammar.chart, self.source, place)
        heard = pd.MultiIndex.from_arrays([conditions, encoded.spellings]).isin(self._heard)
        return Described(violations(self._grammar.constraints, encoded).toarray(), heard)

    def baseline(self) -> Baseline:
        """A word that violates nothing, with the lengths of all the training."""
        shares = self._by_length.sum(axis=0) / self.sizes.sum()
        counts = np.append(np.zeros(len(self.constraints)), shares)
        chance = -(shares @ np.arange(len(shares))) * np.log(len(self._grammar.chart.segments))
        conditions = len(self.conditions)
        return Baseline(np.tile(counts, (conditions, 1)), np.full(conditions, chance))


def _read_words(
    source: Source | Words, grammar: Grammar, labels: Sequence[str]
) -> tuple[Words, pd.DataFrame]:
    """A row for each of the file's, with those of the label columns that it has."""
    chart = grammar.chart
    if isinstance(source, Words):
        words = read_lexicon(source, chart)
        return words, pd.DataFrame(index=range(len(words)))
    table = word_table(source, chart.segments, counted=True, ipa=chart.ipa, labels=labels)
    counts = read_counts(table)
    if not counts.any():
        raise InputError(f"{table.grid.name}: every count is 0, so there is nothing to learn from.")
    spellings = table.text("word", required=True)
    words = encode(spellings, chart, table.grid.name, table.place, counts=counts)
    found = {}
    columns = {name: find_column(table, name, "column") for name in present_columns(table, labels)}
    for name, column in columns.items():
        table.text(column, required=True)
        found[name.casefold()] = table.names(column)
    contents = f"{counted(len(words), 'word')}, with a total count of {counts.sum():,.10g}"
    table.announce(contents, ("word", "count", *columns.values()))
    return words, pd.DataFrame(found, range(len(words)))


def _of_tableaux(design: Design, weights: jax.Array, counts: Any) -> jax.Array:
    return counts @ design.log_probabilities(Parameters(weights))


def _of_words(automaton: Automaton, weights: jax.Array, counts: Any) -> jax.Array:
    """The counts are each constraint's violations, and then the words of each length."""
    observed = counts[: len(weights)]
    by_length = counts[len(weights) :]
    # The normaliser has no derivative by the counts, so their size is kept outside it.
    size = by_length.sum() + jnp.finfo(weights.dtype).tiny
    shares = jax.lax.stop_gradient(by_length / size)
    return -(observed @ weights) - size * log_normaliser(automaton, weights, shares)
