"""Learning a phonotactic grammar from a lexicon."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from bayesphon import limits, progress
from bayesphon.analyses.weighing import PhonotacticFit, WordSource, assemble
from bayesphon.errors import InputError, check_choice
from bayesphon.files import Source
from bayesphon.induction.checkpoints import read_checkpoint, write_checkpoint
from bayesphon.induction.criteria import stages
from bayesphon.induction.learner import Learner
from bayesphon.induction.spaces import TierSpace
from bayesphon.model import fingerprint
from bayesphon.phonotactics import Chart, Constraint, Grammar, read_grammar, read_lexicon
from bayesphon.phonotactics.chart_files import chart_texts
from bayesphon.phonotactics.grammar_files import read_limitation
from bayesphon.phonotactics.models import DEFAULT_SIGMA, Likelihood
from bayesphon.priors import normal
from bayesphon.priors.named import describe

CRITERIA = ("evidence", "gain", "accuracy")


def learn(
    lexicon: WordSource,
    chart: Chart,
    *,
    criterion: str = "evidence",
    max_constraints: int | None = None,
    max_size: int | None = None,
    complements: bool = False,
    start: Source | Grammar | None = None,
    limitation: Source | None = None,
    cost: Callable[[Constraint], float] | None = None,
    sigma: float = DEFAULT_SIGMA,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> PhonotacticFit:
    """Find constraints one at a time, each the best of all candidates on all tiers, and weigh them by MAP.

    Args:
        lexicon: From `read_lexicon`, or anything that it reads.
        chart: From `read_features`, with any tiers.
        criterion: "evidence", "gain" or "accuracy". docs/phonotactics.md defines them.
        max_constraints: Stop when the grammar has this many, those of `start` included.
        max_size: The most matrices in a constraint. By default 3, or what a tier asks for.
        complements: Allow one class of the form [^F] in a constraint.
        start: Constraints to begin with. They are never dropped.
        limitation: The UCLA learner's file: a trigram on the default tier must contain one of these classes.
        cost: A prior over constraints, as nats (0 or more) that a candidate's score must also pay. Infinity forbids.
        sigma: Each weight's prior is `normal(0, sigma)`.
        checkpoint: A file in which the state is kept after every step.
        resume: Go on from that file, if it exists. Give the same `cost` as before; all else is checked.
    """
    check_choice("criterion", criterion, CRITERIA)
    prior = normal(0.0, sigma)
    if np.isinf(sigma) or any(size is not None and size < 1 for size in (max_constraints, max_size)):
        raise InputError("Learning needs a finite sigma, and at least 1 as the most constraints and the most matrices.")
    limits.check_limit("The request", "matrices", max_size or 0, limits.CONSTRAINT_LENGTH, "Lower --max-size.")
    words = read_lexicon(lexicon, chart)
    if criterion == "evidence":
        words.require_counts()
    given = (
        () if start is None else read_grammar(start.names if isinstance(start, Grammar) else start, chart).constraints
    )
    listed = None if limitation is None else sorted(read_limitation(limitation, chart))
    spaces = [space for tier in chart.tiers if (space := TierSpace(words, tier, max_size, complements, listed)).sets]
    learner = Learner(words, spaces, stages(criterion, sigma), sigma, cost)

    settings = {"criterion": criterion, "max_size": max_size, "complements": complements, "sigma": sigma}
    run = fingerprint(settings, words.observations(), chart_texts(chart), list(map(str, given)), listed, cost is None)
    path = None if checkpoint is None else Path(checkpoint)
    saved = read_checkpoint(path, chart, run if resume else None) if path and path.exists() else None
    state, most = saved or learner.start(given), min(max_constraints or limits.CONSTRAINTS, limits.CONSTRAINTS)
    stopped = f"the grammar had reached {most} constraints"
    while len(state.constraints) < most:
        latest = f", the latest {state.constraints[-1]}" if state.constraints else ""
        progress.advance(f"{len(state.constraints)} constraints{latest}", len(state.constraints), max_constraints)
        if (following := learner.step(state)) is None:
            stopped = f"no candidate met the criterion '{criterion}'"
            break
        state = following
        if path:
            write_checkpoint(path, state, run)

    grammar = Grammar(chart, state.constraints, learner.finish(state).weights, "the learned grammar")
    weights = pd.DataFrame({"constraint": grammar.names, "weight": grammar.weights, "prior": describe(prior)})
    history = pd.DataFrame(state.history).rename_axis("step").reset_index()
    settings |= {"max_constraints": max_constraints, "given_constraints": len(given), "method": "map"}
    return assemble(Likelihood(grammar, words), weights, settings, {"stopped": stopped}, {"history": history})
