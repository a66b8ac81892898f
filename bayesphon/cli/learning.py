"""The commands that weigh rival priors: `compare`, and `plan` before an experiment."""

from pathlib import Path
from typing import Annotated

import bayesphon as bp
from bayesphon.cli.app import Run, analysis
from bayesphon.cli.options import (
    PHONOTACTIC_SIGMA,
    TABLEAUX_SIGMA,
    Cells,
    Chains,
    Chart,
    Columns,
    Family,
    Observations,
    Pooled,
    Rivals,
    Sampler,
    TableauxFile,
    argument,
    numbers,
    option,
    roles,
)
from bayesphon.errors import InputError


@analysis
def compare(
    tableaux: TableauxFile,
    *,
    rivals: Rivals,
    family: Annotated[
        list[str] | None,
        option(
            "--family", "maxent|noisy-hg", "Give both to weigh the families.  [default: maxent]"
        ),
    ] = None,
    responses: Annotated[
        Path | None,
        option(
            "--responses",
            "FILE",
            "What people answered after training: choices, or judgements of words.",
        ),
    ] = None,
    test: Annotated[
        Path | None,
        option("--test", "TABLEAUX", "The candidates, if the responses are a trial file."),
    ] = None,
    column: Columns = None,
    pooled: Pooled = False,
    observations: Observations = None,
    cells: Cells = None,
    learner: Annotated[
        str, option("--learner", "map|posterior", "Keep the best grammar, or all of them.")
    ] = "map",
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon",
            "FILE",
            "A lexicon, or training words. TABLEAUX is then a phonotactic grammar.",
        ),
    ] = None,
    chart: Chart,
    method: Sampler = None,
    chains: Chains,
    run: Run,
) -> "bp.Comparison | bp.ExperimentComparison":
    """Weigh rival priors, or families, by their evidence.

    With --responses, a learner is trained on TABLEAUX under each prior, and the evidence is
    p(responses | training, prior). Without, it is p(frequencies | prior). Give two priors, two
    families, or one prior and --groups. The report says how far the ranking depends on the
    assumptions.
    """
    hypotheses = rivals.hypotheses(PHONOTACTIC_SIGMA if lexicon else TABLEAUX_SIGMA)
    options = rivals.options() | chains.options(run.seed, method)
    options |= {"responses": responses, "columns": roles(column), "pooled": pooled}
    options |= {"learner": learner, "cells": cells, "sensitivity": not run.no_report}
    if lexicon is None and not (chart.features or chart.tiers):
        options |= {"test": test, "observations": observations, "family": family or "maxent"}
        return bp.compare(tableaux, hypotheses, **options)
    if lexicon is None or test or observations or family:
        raise InputError(
            "A phonotactic comparison takes --lexicon and --features, and no --test, "
            "--observations or --family."
        )
    return bp.compare_phonotactics(chart.open(tableaux), lexicon, hypotheses, **options)


@analysis
def plan(
    training: Annotated[
        Path, argument("TRAINING", "What participants would be trained on, perhaps by condition.")
    ],
    test: Annotated[Path, argument("TEST", "The test items: tableaux, or words to be judged.")],
    *,
    rivals: Rivals,
    participants: Annotated[
        str, option("--participants", "N,N,...", "Numbers to try, per condition.")
    ] = "5,10,20,40",
    trials: Annotated[
        int, option("--trials", "N", "How often a participant answers each item.")
    ] = 1,
    participant_sd: Annotated[
        float | None,
        option("--participant-sd", "S", "How much people's log odds differ.  [default: 0.5]"),
    ] = None,
    item_sd: Annotated[
        float | None, option("--item-sd", "S", "How much items' log odds differ.  [default: 0.6]")
    ] = None,
    family: Family = "maxent",
    simulations: Annotated[
        int, option("--simulations", "N", "Experiments for each hypothesis and size.")
    ] = 400,
    run: Run,
) -> "bp.Plan":
    """Find how many participants an experiment needs.

    Experiments are simulated under each hypothesis, to see how often the evidence would pick the
    true one.
    """
    spreads = {"participant_sd": participant_sd, "item_sd": item_sd}
    options = rivals.options() | {name: sd for name, sd in spreads.items() if sd is not None}
    options |= {"participants": numbers("--participants", participants, int), "trials": trials}
    options |= {"family": family, "simulations": simulations, "seed": run.seed}
    return bp.plan(training, rivals.hypotheses(TABLEAUX_SIGMA), test, **options)
