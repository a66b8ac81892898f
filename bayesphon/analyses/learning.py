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

from bayesphon import limits, progress
from bayesphon.analyses.evaluating import evaluation_tables, hold_out
from bayesphon.analyses.tier_findings import tier_table
from bayesphon.analyses.weighing import PhonotacticFit, WordSource, assemble
from bayesphon.errors import InputError, check_choice
from bayesphon.files import Source
from bayesphon.induction.checkpoints import is_due, read_checkpoint, write_checkpoint
from bayesphon.induction.criteria import USUAL_SIGMAS, stages
from bayesphon.induction.learner import Learner, State, largest_grammar
from bayesphon.induction.spaces import TierSpace
from bayesphon.induction.tiers import FoundTier, find_tiers
from bayesphon.model import fingerprint
from bayesphon.phonotactics import Chart, Constraint, Grammar, Words, read_grammar, read_lexicon
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.phonotactics.chart_files import chart_texts
from bayesphon.phonotactics.frequencies import read_counts_as
from bayesphon.phonotactics.grammar_files import read_limitation
from bayesphon.phonotactics.models import Likelihood
from bayesphon.phonotactics.words import read_ipa_lexicon
from bayesphon.priors import normal
from bayesphon.priors.named import describe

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
) -> PhonotacticFit:
    """Find tiers; then constraints one at a time, each the best of all candidates on all tiers; and weigh them by MAP.

    Args:
        lexicon: From `read_lexicon`, or anything that it reads.
        chart: From `read_features`, with any tiers. Without one, the words must be IPA, and a chart is built for them.
        learn_tiers: Whether to look for tiers. By default, only if none is given.
        counts: "use" takes them as numbers of different words, and "ignore" counts each word once, as is right for
            token frequencies. "auto" tells which they are by how much the words repeat.
        holdout: A share of the words to keep back, on which the grammar is then evaluated beside n-grams.
        criterion: "evidence", "gain" or "accuracy". docs/phonotactics.md defines them.
        max_constraints: Stop when the grammar has this many, those of `start` included.
        max_size: The most matrices in a constraint. By default 3, or what a tier asks for.
        complements: Allow one class of the form [^F] in a constraint.
        start: Constraints to begin with. They are never dropped. A `Grammar` brings its chart and tiers.
        limitation: The UCLA learner's file: a trigram on the default tier must contain one of these classes.
        cost: A prior over constraints, as nats (0 or more) that a candidate's score must also pay. Infinity forbids.
        sigma: Each weight's prior is `normal(0, sigma)`. By default 1; but "evidence" searches with 3, and then
            gives the weights a heavy-tailed prior whose scale it infers.
        seed: Chooses the words that are held out.
        checkpoint: A file in which the state is kept as learning goes.
        resume: Go on from that file, if it exists. Give the same `cost` as before; all else is checked.
    """
    check_choice("criterion", criterion, USUAL_SIGMAS)
    heavy_tails = sigma is None and criterion == "evidence"
    sigma = USUAL_SIGMAS[criterion] if sigma is None else sigma
    normal(0.0, sigma)  # refuses a sigma that no prior can have
    if np.isinf(sigma) or any(size is not None and size < 1 for size in (max_constraints, max_size)):
        raise InputError("Learning needs a finite sigma, and at least 1 as the most constraints and the most matrices.")
    limits.check_limit("The request", "matrices", max_size or 0, limits.CONSTRAINT_LENGTH, "Lower --max-size.")
    words, facts, tables = _read(lexicon, _chart_with_start(chart, start), counts)
    if criterion == "evidence":
        words.require_counts()
    words, held_out = (words, None) if holdout is None else hold_out(words, holdout, seed)
    listed = None if limitation is None else sorted(read_limitation(limitation, words.chart))
    learn_tiers = len(words.chart.tiers) == 1 if learn_tiers is None else learn_tiers
    settings = {"criterion": criterion, "max_size": max_size, "complements": complements, "sigma": sigma}
    settings |= {"learn_tiers": learn_tiers, "counts": counts, "holdout": holdout}

    with threadpool_limits(1, "blas"):  # the matrices are small, and the search has threads of its own
        words, spaces, found = _with_tiers(words, learn_tiers, max_size, complements, listed)
        given = _given(start, words.chart)
        learner = Learner(words, spaces, stages(criterion, sigma), sigma, cost)
        run = fingerprint(settings, words.observations(), chart_texts(words.chart), given.names, listed, cost is None)
        state = _grow(learner, given, max_constraints, checkpoint, run, resume)
        progress.advance("fitting the final weights")
        finished = learner.finish(state, heavy_tails=heavy_tails)
        tiers = tier_table(words.chart, found, state.constraints, learner.gains(state), state.closed)

    grammar = _grammar(state.constraints, finished.weights, words.chart, found)
    words = read_lexicon(words, grammar.chart)
    settings |= {"max_constraints": max_constraints, "given_constraints": len(given), "method": "map"}
    facts["stopped"] = _why_stopped(state, criterion, max_constraints)
    tables["history"] = pd.DataFrame(state.history).rename_axis("step").reset_index()
    if len(tiers):
        tables["tiers"] = tiers
    if heavy_tails:
        facts["inviolable"] = list(itertools.compress(grammar.names, finished.inviolable))
    if held_out is not None:
        settings["seed"] = seed
        tables |= evaluation_tables(grammar, read_lexicon(held_out, grammar.chart), words, {}, seed)
        tables["heldout"] = pd.DataFrame({"word": held_out.spellings, "count": held_out.counts})
    priors = [describe(normal(0.0, one)) for one in finished.sigmas]
    weights = pd.DataFrame({"constraint": grammar.names, "weight": grammar.weights, "prior": priors})
    result = assemble(Likelihood(grammar, words), weights, settings, facts, tables)
    _add_first_counts(result.tables["weights"], tables["history"])
    result.tables["weights"]["sigma"] = finished.sigmas
    result.texts.setdefault("tiers.txt", "")
    return result


def _with_tiers(
    words: Words, learn_tiers: bool, max_size: int | None, complements: bool, limitation: list[int] | None
) -> _Projected:
    def spaces_of(words: Words) -> list[TierSpace]:
        every = [TierSpace(words, tier, max_size, complements, limitation) for tier in words.chart.tiers]
        return [space for space in every if space.sets]

    spaces = spaces_of(words)
    found = find_tiers(words, spaces) if learn_tiers and spaces[0].longest > 1 else []
    if not found:
        return _Projected(words, spaces, found)
    words = read_lexicon(words, words.chart.with_tiers(one.tier for one in found if one.affordable))
    return _Projected(words, spaces_of(words), found)


def _grow(
    learner: Learner,
    given: Grammar,
    most: int | None,
    checkpoint: str | os.PathLike[str] | None,
    run: str,
    resume: bool,
) -> State:
    """`run` identifies the inputs and settings in the checkpoint."""
    path = None if checkpoint is None else Path(checkpoint)
    saved = read_checkpoint(path, given.chart, run if resume else None) if path and path.exists() else None
    state = saved or learner.start(given.constraints)
    for following in learner.steps(state, most):
        state = following
        if path and is_due(state):
            write_checkpoint(path, state, run)
    return state


def _chart_with_start(chart: Chart | None, start: Source | Grammar | None) -> Chart | None:
    if not isinstance(start, Grammar):
        return chart
    if chart is None:
        return start.chart
    if not isinstance(chart, Chart) or (chart.segments, chart.values) != (start.chart.segments, start.chart.values):
        return chart
    used = dict.fromkeys(constraint.tier for constraint in start.constraints)
    return chart.with_tiers(start.chart.tiers[name] for name in used if name not in chart.tiers)


def _read(lexicon: WordSource, chart: Chart | None, counts: str) -> _Lexicon:
    if chart is None and isinstance(lexicon, Words):
        chart = lexicon.chart
    if chart is not None:
        return _Lexicon(*read_counts_as(read_lexicon(lexicon, chart), counts), {})
    words, inventory = read_ipa_lexicon(lexicon)
    words, facts = read_counts_as(words, counts)
    return _Lexicon(words, facts | {"chart_notes": inventory.notes}, {"segments": inventory.segments})


def _given(start: Source | Grammar | None, chart: Chart) -> Grammar:
    if start is None or (isinstance(start, Grammar) and not len(start)):
        return Grammar(chart, (), np.zeros(0), _SOURCE)
    return read_grammar(start.names if isinstance(start, Grammar) else start, chart)


def _grammar(
    constraints: Sequence[Constraint], weights: np.ndarray, chart: Chart, found: Sequence[FoundTier]
) -> Grammar:
    """Without the tiers that were found and never used."""
    unused = {one.tier.name for one in found} - {constraint.tier for constraint in constraints}
    chart = replace(chart, tiers={name: tier for name, tier in chart.tiers.items() if name not in unused})
    return Grammar(chart, tuple(replace(one, chart=chart) for one in constraints), weights, _SOURCE)


def _why_stopped(state: State, criterion: str, max_constraints: int | None) -> str:
    most = largest_grammar(max_constraints)
    if len(state.constraints) >= most:
        return f"the grammar had reached {most} constraints"
    if DEFAULT_TIER in state.closed:
        return "the automaton had reached its limit"
    return f"no candidate met the criterion '{criterion}'"


def _add_first_counts(weights: pd.DataFrame, history: pd.DataFrame) -> None:
    """Each learned constraint's expected violations just before it was added, and observed over those."""
    added = history[history["action"] == "added"]
    before = weights[["constraint", "tier"]].astype(str).merge(added, how="left")["expected"].astype(float)
    weights.insert(len(weights.columns) - 1, "expected_before", before)
    weights.insert(len(weights.columns) - 1, "oe_before", weights["observed"] / before)
