"""Learning a phonotactic grammar from a lexicon."""

import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bayesphon import limits
from bayesphon.errors import InputError, check_choice, counted
from bayesphon.files import Source
from bayesphon.kit.model import fingerprint
from bayesphon.kit.priors import normal
from bayesphon.kit.priors.named import describe
from bayesphon.phonotactics.analyses.evaluate import evaluation_tables, hold_out
from bayesphon.phonotactics.analyses.result import LearnedGrammar
from bayesphon.phonotactics.analyses.tiers import tier_table
from bayesphon.phonotactics.analyses.weigh import WordSource, assemble
from bayesphon.phonotactics.chart import DEFAULT_TIER, Chart
from bayesphon.phonotactics.frequencies import read_counts_as
from bayesphon.phonotactics.grammar import Constraint, Grammar
from bayesphon.phonotactics.induction.checkpoints import is_due, read_checkpoint, write_checkpoint
from bayesphon.phonotactics.induction.criteria import USUAL_SIGMAS, stages
from bayesphon.phonotactics.induction.learner import Learner, State, largest_grammar
from bayesphon.phonotactics.induction.spaces import TierSpace
from bayesphon.phonotactics.induction.tiers import FoundTier, find_tiers
from bayesphon.phonotactics.likelihood import Likelihood
from bayesphon.phonotactics.read.charts import chart_texts
from bayesphon.phonotactics.read.grammars import read_grammar, read_limitation
from bayesphon.phonotactics.words import Words, read_ipa_lexicon, read_lexicon
from bayesphon.runtime import progress

_SOURCE = "the learned grammar"


class _Lexicon(NamedTuple):
    """The words, and what reading them adds to a result."""

    words: Words
    facts: dict[str, Any]
    tables: dict[str, pd.DataFrame]


class _Projected(NamedTuple):
    """The words over a chart that has the tiers to be searched, and each tier's candidates."""

    words: Words
    spaces: list[TierSpace]
    found: list[FoundTier]


def learn(
    lexicon: WordSource,
    chart: Chart | None = None,
    *,
    learn_tiers: bool | None = None,
    counts: str = "auto",
    holdout: float | None = None,
    criterion: str = "evidence",
    max_constraints: int | None = None,
    max_size: int | None = None,
    complements: bool = False,
    start: Source | Grammar | None = None,
    limitation: Source | None = None,
    cost: Callable[[Constraint], float] | None = None,
    sigma: float | None = None,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> LearnedGrammar:
    """Learn a phonotactic grammar from a list of words.

    It finds tiers; then constraints one at a time, each the best of all candidates on all tiers;
    and weighs them by MAP.

    Args:
        lexicon: From `read_lexicon`, or anything that it reads.
        chart: From `read_features`, with any tiers. Without one, the words must be IPA, and a chart
            is built for them.
        learn_tiers: Whether to look for tiers. By default, only if none is given.
        counts: "use" takes them as numbers of different words, and "ignore" counts each word once,
            as is right for token frequencies. "auto" tells which they are by how much the words
            repeat.
        holdout: A share of the words to keep back, on which the grammar is then evaluated beside
            n-grams.
        criterion: "evidence", "gain" or "accuracy". docs/phonotactics.md defines them.
        max_constraints: Stop when the grammar has this many, those of `start` included.
        max_size: The most matrices in a constraint. By default 3, or what a tier asks for.
        complements: Allow one class of the form [^F] in a constraint.
        start: Constraints to begin with. They are never dropped. A `Grammar` brings its chart and
            tiers.
        limitation: The UCLA learner's file: a trigram on the default tier must contain one of these
            classes.
        cost: A prior over constraints, as nats (0 or more) that a candidate's score must also pay.
            Infinity forbids.
        sigma: Each weight's prior is `normal(0, sigma)`. By default 1; but "evidence" searches with
            3, and then gives the weights a heavy-tailed prior whose scale it infers.
        seed: Chooses the words that are held out.
        checkpoint: A file in which the state is kept as learning goes.
        resume: Go on from that file, if it exists. Give the same `cost` as before; all else is
            checked.

    Returns:
        A `LearnedGrammar`, to pass to `score`, `weigh` and the like. Its `grammar` is the weighted
        `Grammar`. The table `weights` has a row for each constraint, `exceptions` the words that
        violate each, `history` each step of the search, and `tiers` any that were given or found.
        `holdout` adds `evaluation`, `differences` and `heldout`.

    Example, after `bayesphon example phonotactics phonotactics`:
        >>> chart = bp.read_features("phonotactics/features.txt")
        >>> learned = bp.learn("phonotactics/lexicon.txt", chart, max_constraints=2, max_size=2)
        >>> learned.grammar.names
        ['*[-sonorant][-syllabic]', '*[+syllabic][+syllabic]']
    """
    check_choice("criterion", criterion, USUAL_SIGMAS)
    heavy_tails = sigma is None and criterion == "evidence"
    if sigma is None:
        sigma = USUAL_SIGMAS[criterion]
    _check_request(sigma, max_constraints, max_size)

    words, facts, tables = _read(lexicon, _chart_with_start(chart, start), counts)
    if criterion == "evidence":
        words.require_counts()
    held_out = None
    if holdout is not None:
        words, held_out = hold_out(words, holdout, seed)
    listed = None if limitation is None else sorted(read_limitation(limitation, words.chart))
    if learn_tiers is None:
        learn_tiers = len(words.chart.tiers) == 1  # just the default tier
    # These are the settings that a checkpoint must share.
    settings = {
        "criterion": criterion,
        "max_size": max_size,
        "complements": complements,
        "sigma": sigma,
        "learn_tiers": learn_tiers,
        "counts": counts,
        "holdout": holdout,
    }

    # The matrices are small, and the search has threads of its own.
    with threadpool_limits(1, "blas"):
        words, spaces, found = _with_tiers(words, learn_tiers, max_size, complements, listed)
        given = _given(start, words.chart)
        learner = Learner(words, spaces, stages(criterion, sigma), sigma, cost)
        inputs = (words.observations(), chart_texts(words.chart), given.names, listed)
        run = fingerprint(settings, *inputs, cost is None)
        state = _grow(learner, given, max_constraints, checkpoint, run, resume)
        progress.advance("fitting the final weights")
        finished = learner.finish(state, heavy_tails=heavy_tails)
        gains = learner.gains(state)
        tiers = tier_table(words.chart, found, state.constraints, gains, state.closed)

    grammar = _grammar(state.constraints, finished.weights, words.chart, found)
    words = read_lexicon(words, grammar.chart)
    settings |= {
        "max_constraints": max_constraints,
        "given_constraints": len(given),
        "method": "map",
    }
    facts["stopped"] = _why_stopped(state, criterion, max_constraints)
    tables["history"] = pd.DataFrame(state.history).rename_axis("step").reset_index()
    if len(tiers):
        tables["tiers"] = tiers
    if heavy_tails:
        facts["inviolable"] = list(itertools.compress(grammar.names, finished.inviolable))
    if held_out is not None:
        settings["seed"] = seed
        tables |= _held_out_tables(grammar, held_out, words, seed)
    return _result(Likelihood(grammar, words), finished.sigmas, settings, facts, tables)


def _check_request(sigma: float, max_constraints: int | None, max_size: int | None) -> None:
    normal(0.0, sigma)  # refuses a sigma that no prior can have
    sizes = [size for size in (max_constraints, max_size) if size is not None]
    if np.isinf(sigma) or any(size < 1 for size in sizes):
        raise InputError(
            "Learning needs a finite sigma, and at least 1 as the most constraints and the most "
            "matrices."
        )
    limits.check_limit(
        "The request", "matrices", max_size or 0, limits.CONSTRAINT_LENGTH, "Lower --max-size."
    )


def _chart_with_start(chart: Chart | None, start: Source | Grammar | None) -> Chart | None:
    """The chart, with the tiers that a starting grammar over the same features uses."""
    if not isinstance(start, Grammar):
        return chart
    if chart is None:
        return start.chart
    if not isinstance(chart, Chart):
        return chart  # for the lexicon's reader to refuse
    if chart.segments != start.chart.segments or chart.values != start.chart.values:
        return chart
    used = dict.fromkeys(constraint.tier for constraint in start.constraints)
    missing = [start.chart.tiers[name] for name in used if name not in chart.tiers]
    return chart.with_tiers(missing)


def _read(lexicon: WordSource, chart: Chart | None, counts: str) -> _Lexicon:
    if chart is None and isinstance(lexicon, Words):
        chart = lexicon.chart
    if chart is not None:
        words, facts = read_counts_as(read_lexicon(lexicon, chart), counts)
        return _Lexicon(words, facts, tables={})
    words, inventory = read_ipa_lexicon(lexicon)
    words, facts = read_counts_as(words, counts)
    facts = facts | {"chart_notes": inventory.notes}
    return _Lexicon(words, facts, tables={"segments": inventory.segments})


def _with_tiers(
    words: Words,
    learn_tiers: bool,
    max_size: int | None,
    complements: bool,
    limitation: list[int] | None,
) -> _Projected:
    def spaces_of(words: Words) -> list[TierSpace]:
        tiers = words.chart.tiers
        every = [TierSpace(words, tier, max_size, complements, limitation) for tier in tiers]
        return [space for space in every if space.sets]

    spaces = spaces_of(words)
    found = []
    if learn_tiers and spaces[0].longest > 1:  # a constraint of one matrix needs no tier
        found = find_tiers(words, spaces)
    if not found:
        return _Projected(words, spaces, found)
    affordable = [one.tier for one in found if one.affordable]
    words = read_lexicon(words, words.chart.with_tiers(affordable))
    return _Projected(words, spaces_of(words), found)


def _given(start: Source | Grammar | None, chart: Chart) -> Grammar:
    """The constraints to begin with, over this chart."""
    if start is None or (isinstance(start, Grammar) and not len(start)):
        return Grammar(chart, (), np.zeros(0), _SOURCE)
    source = start.names if isinstance(start, Grammar) else start
    return read_grammar(source, chart)


def _grow(
    learner: Learner,
    given: Grammar,
    most: int | None,
    checkpoint: str | os.PathLike[str] | None,
    run: str,
    resume: bool,
) -> State:
    """Take the learner's steps. `run` identifies the inputs and settings in the checkpoint."""
    path = None if checkpoint is None else Path(checkpoint)
    saved = None
    if path and path.exists():
        saved = read_checkpoint(path, given.chart, run if resume else None)
    state = saved or learner.start(given.constraints)
    for following in learner.steps(state, most):
        state = following
        if path and is_due(state):
            write_checkpoint(path, state, run)
    return state


def _grammar(
    constraints: Sequence[Constraint], weights: np.ndarray, chart: Chart, found: Sequence[FoundTier]
) -> Grammar:
    """The learned grammar, over a chart without the tiers that were found and never used."""
    used = {constraint.tier for constraint in constraints}
    unused = {one.tier.name for one in found} - used
    kept = {name: tier for name, tier in chart.tiers.items() if name not in unused}
    chart = replace(chart, tiers=kept)
    over_chart = tuple(replace(constraint, chart=chart) for constraint in constraints)
    return Grammar(chart, over_chart, weights, _SOURCE)


def _why_stopped(state: State, criterion: str, max_constraints: int | None) -> str:
    most = largest_grammar(max_constraints)
    if len(state.constraints) >= most:
        return f"the grammar had reached {counted(most, 'constraint')}"
    if DEFAULT_TIER in state.closed:
        return "the automaton had reached its limit"
    return f"no candidate met the criterion '{criterion}'"


def _held_out_tables(
    grammar: Grammar, held_out: Words, training: Words, seed: int
) -> dict[str, pd.DataFrame]:
    tested = read_lexicon(held_out, grammar.chart)
    tables = evaluation_tables(grammar, tested, training, measures={}, seed=seed)
    tables["heldout"] = pd.DataFrame({"word": held_out.spellings, "count": held_out.counts})
    return tables


def _result(
    likelihood: Likelihood,
    sigmas: np.ndarray,
    settings: dict[str, Any],
    facts: dict[str, Any],
    tables: dict[str, pd.DataFrame],
) -> LearnedGrammar:
    grammar = likelihood.grammar
    priors = [describe(normal(0.0, sigma)) for sigma in sigmas]
    columns = {"constraint": grammar.names, "weight": grammar.weights, "prior": priors}
    result = assemble(LearnedGrammar, likelihood, pd.DataFrame(columns), settings, facts, tables)
    weights = result.tables["weights"]
    _add_first_counts(weights, tables["history"])
    weights["sigma"] = sigmas
    result.texts.setdefault("tiers.txt", "")
    return result


def _add_first_counts(weights: pd.DataFrame, history: pd.DataFrame) -> None:
    """Each constraint's expected violations just before it was added, and observed over those."""
    added = history[history["action"] == "added"]
    names = weights[["constraint", "tier"]].astype(str)
    before = names.merge(added, how="left")["expected"].astype(float)
    place = weights.columns.get_loc("prior")
    weights.insert(place, "expected_before", before)
    weights.insert(place + 1, "oe_before", weights["observed"] / before)
