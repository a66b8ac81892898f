"""Planning a learning experiment: how often would the evidence pick the true hypothesis?

The model is that of `compare`. Thousands of evidences cannot be sampled, so
`learning.forecast` has quicker ways to them.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from bayesphon import limits
from bayesphon.errors import InputError, counted
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference.mode.search import check_seed
from bayesphon.kit.priors import Prior
from bayesphon.kit.priors.binding import prior_data_model
from bayesphon.learning.analyses import methods
from bayesphon.learning.analyses.findings import STRONG, plan_sentences
from bayesphon.learning.analyses.rivals import (
    Rival,
    choose_exposure,
    experiment_settings,
    learners_of,
    named_priors,
    with_free_bias,
)
from bayesphon.learning.answers.read import as_answers, read_test, rows_of
from bayesphon.learning.experiment import Block, Experiment, moves_of
from bayesphon.learning.exposure import Exposure
from bayesphon.learning.forecast import Design, Study
from bayesphon.learning.sharing import sharing_of
from bayesphon.learning.training import TableauTraining
from bayesphon.results.comparison import PRIORS, priors_for_paper
from bayesphon.results.hypotheses import check_hypotheses, prior_table
from bayesphon.results.parts import Drawing, PaperTable, Section, Table
from bayesphon.runtime import progress
from bayesphon.runtime.precision import float64
from bayesphon.tableaux.analyses.simulate import check_spread
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, FamilyLike, as_family
from bayesphon.tableaux.read.sets import ConstraintSets, read_constraint_groups
from bayesphon.tableaux.read.tables import read_tableaux
from bayesphon.tableaux.summary.result import TableauxAnalysis
from bayesphon.tableaux.summary.sentences import item_scale
from bayesphon.tableaux.variation import Grouping, Variation

# About what Linzen and Gallagher's (2017) learners show.
PARTICIPANT_SD = 0.5
ITEM_SD = 0.6
_ENOUGH = 0.8  # the share of experiments that should succeed, as is usual for a test's power
_TIE_DECIMALS = 9  # evidences that differ only by rounding tie
_PLAN = (
    "'Picked' is how often the true hypothesis has the highest evidence. 'Strong' is how often it "
    "leads by a log Bayes factor above 3, and 'misleading' how often a false one does."
)


class Plan(TableauxAnalysis):
    """How often the evidence would pick each true hypothesis, in the table `plan`."""

    kind = "plan"
    title = "Planning an experiment"
    command = "plan"
    captions: ClassVar[Mapping[str, str]] = {
        "priors": PRIORS,
        "plan": "How often simulated experiments pick the true hypothesis.",
    }

    def findings(self) -> list[str]:
        """Sentences on how many participants are enough, and on what was assumed of them."""
        return self.power_sentences("log odds") + plan_sentences(self)

    def power_sentences(self, what: str) -> list[str]:
        """`what` is that in which the simulated participants differ."""
        worst = self.tables["plan"].groupby("participants")[["picked", "strong"]].min()
        said = [
            _size_sentence(worst["picked"], "picks"),
            _size_sentence(worst["strong"], "strongly favours"),
        ]
        people = self.settings["participant_sd"]
        items = self.settings["item_sd"]
        if people or items:
            said.append(
                f"Participants' {what} are simulated with a standard deviation of {people:g}, and "
                f"items' {item_scale(self)} with {items:g}. More participants do not make up for "
                "too few items."
            )
        else:
            said.append(
                "All participants and items are simulated alike. If real ones differ, more will be "
                "needed."
            )
        return said

    def methods(self) -> list[str]:
        return methods.plan(self)

    def sections(self) -> list[Section]:
        caption = "How often simulated experiments find the truth. The grey line marks 80%."
        picture = Drawing("power", caption)
        return [
            Section("What the evidence would say", [_PLAN, picture, Table(self.tables["plan"])])
        ]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        return [priors_for_paper(table)] if name == "priors" else super().for_paper(name, table)


def _size_sentence(shares: pd.Series, verb: str) -> str:
    """From the share of successes by size: the least size that is enough, or else the largest."""
    enough = shares.index[shares >= _ENOUGH]
    size = enough[0] if len(enough) else shares.index[-1]
    percent = f"{shares[size]:.0%}"
    if percent == "100%":
        how_often = "over 99% of experiments, whichever is true"
    elif len(enough):
        how_often = f"{percent} of experiments or more, whichever is true"
    elif percent == "0%":
        how_often = "under 1% of experiments, at worst"
    else:
        how_often = f"as few as {percent} of experiments"
    people = counted(size, "participant")
    return f"With {people} a condition, the evidence {verb} the true hypothesis in {how_often}."


def plan(
    training: Source | Tableaux,
    priors: Mapping[str, Prior] | None,
    test: Source | Tableaux,
    *,
    participants: Sequence[int] = (5, 10, 20, 40),
    trials: int = 1,
    exposure: Exposure | None = None,
    apart: str | Sequence[str] = (),
    groups: ConstraintSets | None = None,
    participant_sd: float = PARTICIPANT_SD,
    item_sd: float = ITEM_SD,
    family: FamilyLike = MAXENT.name,
    simulations: int = 400,
    seed: int = 0,
) -> Plan:
    """Simulate experiments under each hypothesis in turn, and see what the evidence makes of them.

    Args:
        training: What the learners would be trained on, perhaps by `condition`.
        priors: Each hypothesis' name and prior, as `compare` takes them for the MAP learner.
        test: The test items: tableaux; or a table of words to be judged yes or no, or with `other`
            to be chosen between. Any responses in it are ignored. Without a `condition` column, all
            get the same items.
        participants: The numbers to try, in each condition.
        trials: How many times a participant answers each test item.
        exposure, apart, groups: As for `compare`. Each simulated experiment draws its exposure, its
            noise and any bias from their priors.
        participant_sd: How much participants' log odds differ, in each way that they can.
        item_sd: How much each item's log odds differ from the grammar's. Take both from a pilot's
            `spreads`.
        family: As for `fit`.
        simulations: Experiments for each hypothesis and size.
        seed: The same seed gives the same result.

    Returns:
        A `Plan`. Its table `plan` has a row for each `truth` and number of `participants`. It gives
        the shares of experiments in which the truth is `picked`, in which its log Bayes factor is
        above 3 (`strong`), and in which that is below -3 (`misleading`).
    """
    apart = as_list(apart)
    heard = read_tableaux(training, labels=apart, optional=True)
    taught = TableauTraining(heard, as_family(family))
    priors = named_priors(priors, groups)
    if groups is None:
        check_hypotheses(priors)
    sizes = sorted(set(np.atleast_1d(participants).tolist()))
    if min(*sizes, trials, simulations) < 1:
        raise InputError(
            "The numbers of participants, trials and simulations must all be at least 1."
        )
    limits.check_limit("The plan", "simulations", simulations, limits.SIMULATIONS, "Ask for fewer.")
    spreads = (check_spread("participant", participant_sd), check_spread("item", item_sd))
    design = Design(sizes, trials, *spreads)
    rivals = {str(name): Rival(taught, taught.bind(one)) for name, one in priors.items()}
    members = None if groups is None else read_constraint_groups(groups, heard)
    rivals, bias_settings = with_free_bias(rivals, members)
    for name, rival in rivals.items():
        if prior_data_model(rival.prior.joint) is not None:
            raise InputError(
                f"The prior of '{name}' has data of its own, which a plan cannot simulate from. "
                "Fit it first, and give its estimates as fixed priors."
            )

    read = read_test(taught, test, apart)
    rows = rows_of(read)
    if participant_sd:
        answers = max(sizes) * int(rows["condition"].value_counts().max())
        what = "participants × candidates"
        limits.check_limit("The plan", what, answers, limits.PLANNED_ANSWERS, "Ask for fewer.")
    sharing, parted_by = sharing_of(taught, rows, read.source, apart)
    learners = learners_of(rivals, rows["condition"].unique().tolist(), {"seed": check_seed(seed)})
    exposures, derived = choose_exposure(exposure, learners)
    moves = moves_of(list(learners.values()))
    items = next(name for name in ("item", "word", "input") if name in rows)
    variation = Variation(
        [Grouping("participant")] if participant_sd else [], items if item_sd else None
    )
    experiment = Experiment(as_answers(read, taught, moves, variation), moves)
    together = not all(one.is_fixed for one in learners.values())
    blocks = [
        experiment.map_blocks(one, one.path(exposures), sharing, exposures, together=together)
        for one in learners.values()
    ]
    evidence = _evidences(blocks, design, simulations, np.random.default_rng(seed))

    settings = {
        "training": taught.source,
        "test": read.source,
        "family": taught.family.name,
        "trials": trials,
        "participant_sd": participant_sd,
        "item_sd": item_sd,
        "exposure": list(exposures),
        "simulations": simulations,
        "seed": seed,
    }
    settings |= (
        derived
        | bias_settings
        | experiment_settings(rivals, experiment.answers, sharing, parted_by)
    )
    tables = {"plan": _plan_table(evidence, list(rivals), sizes)}
    tables["priors"] = prior_table({name: rival.prior for name, rival in rivals.items()})
    return Plan(settings, {}, tables)


@float64
def _evidences(
    blocks: list[list[Block]], design: Design, simulations: int, rng: np.random.Generator
) -> np.ndarray:
    """As [hypothesis, truth, size, simulation], from each hypothesis' blocks. Theirs add up."""
    evidence = np.zeros((len(blocks), len(blocks), len(design.sizes), simulations))
    for done, rivals in enumerate(zip(*blocks, strict=True)):
        progress.advance("simulating", done, len(blocks[0]))
        study = Study(rivals[0].seated, design)
        counts = np.stack([study.simulate(block, simulations, rng) for block in rivals])
        shared_seed = int(rng.integers(2**32))  # so that equal hypotheses tie exactly
        for hypothesis, block in enumerate(rivals):
            shared_rng = np.random.default_rng(shared_seed)
            evidence[hypothesis] += study.log_evidences(counts, block, shared_rng)
    return evidence


def _plan_table(evidence: np.ndarray, names: list[str], sizes: list[int]) -> pd.DataFrame:
    """From log evidences as [hypothesis, truth, size, simulation]."""
    rows = []
    for truth, name in enumerate(names):
        rivals = np.delete(evidence[:, truth], truth, axis=0)
        leads = evidence[truth, truth] - rivals.max(axis=0)
        for size, lead in zip(sizes, leads, strict=True):
            rows.append({"truth": name, "participants": size, **_outcomes(lead)})
    return pd.DataFrame(rows)


def _outcomes(lead: np.ndarray) -> dict[str, float]:
    """From the truth's log Bayes factor against its best rival, in each simulation."""
    sign = np.sign(lead.round(_TIE_DECIMALS))
    picked = np.mean(sign + 1) / 2  # a tie is a coin toss
    return {
        "picked": picked,
        "picked_se": np.sqrt(picked * (1 - picked) / len(lead)),
        "strong": np.mean(lead > STRONG),
        "misleading": np.mean(lead < -STRONG),
        "median_log_bayes_factor": np.median(lead),
    }
