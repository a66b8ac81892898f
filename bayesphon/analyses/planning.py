"""Planning a learning experiment: how often would the evidence pick the true hypothesis?

The model is that of `compare` for counts. Thousands of evidences cannot be sampled, so
`behavior.forecasting` has quicker ways to them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesphon import limits, progress
from bayesphon.analyses.comparing import split_by_condition, weights_after
from bayesphon.analyses.describing import item_scale
from bayesphon.analyses.evidence_table import check_hypotheses, prior_table
from bayesphon.analyses.predicting import check_spread
from bayesphon.behavior.experiment import ANY_EXPOSURE, Exposure, check_exposure, match_conditions
from bayesphon.behavior.forecasting import Study
from bayesphon.errors import InputError, counted
from bayesphon.files import Source
from bayesphon.inference.mode import check_seed
from bayesphon.priors import Prior
from bayesphon.results import Result
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.family import MAXENT, as_family
from bayesphon.tableaux.model import bind_to, require_frequencies

STRONG = 3.0  # a log Bayes factor
# About what Linzen and Gallagher's (2017) learners show.
PARTICIPANT_SD = 0.5
ITEM_SD = 0.6
_EXPOSURE_STEP = 0.02  # in log exposure
_ENOUGH = 0.8  # the share of experiments that should succeed, as is usual for a test's power
_TIE_DECIMALS = 9  # evidences that differ only by rounding tie


class Plan(Result):
    """How often the evidence would pick each true hypothesis, in the table `plan`."""

    kind = "plan"

    def findings(self) -> list[str]:
        """Sentences on how many participants are enough, and on what was assumed of them."""
        worst = self.tables["plan"].groupby("participants")[["picked", "strong"]].min()
        said = [
            _size_sentence(worst["picked"], "picks"),
            _size_sentence(worst["strong"], "strongly favours"),
        ]
        people = self.settings.get("participant_sd", 0)
        items = self.settings.get("item_sd", 0)
        if people or items:
            said.append(
                f"Participants' weights are simulated with a standard deviation of {people:g}, and "
                f"items' {item_scale(self)} with {items:g}. More participants do not make up for "
                "too few items."
            )
        else:
            said.append(
                "All participants and items are simulated alike. If real ones differ, more will be "
                "needed."
            )
        return said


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
    priors: Mapping[str, Prior],
    test: Source | Tableaux,
    *,
    participants: Sequence[int] = (5, 10, 20, 40),
    trials: int = 1,
    exposure: Exposure = ANY_EXPOSURE,
    participant_sd: float = PARTICIPANT_SD,
    item_sd: float = ITEM_SD,
    family: str = MAXENT.name,
    simulations: int = 400,
    seed: int = 0,
) -> Plan:
    """Simulate experiments under each hypothesis in turn, and see what the evidence makes of them.

    Args:
        training: What the learners would be trained on, perhaps by `condition`.
        priors: Each hypothesis' name and prior: normals, for the MAP learner.
        test: The test items. Any responses in it are ignored. Without a `condition` column, all get
            the same items.
        participants: The numbers to try, in each condition.
        trials: How many times a participant answers each test item.
        exposure: As for `compare`. From a range, each simulated condition draws its own, as it does
            its lapse rate.
        participant_sd: How much each participant's weights differ from their condition's.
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
    training = read_tableaux(training)
    test = read_tableaux(test)
    require_frequencies(training)
    check_hypotheses(priors)
    sizes = sorted(set(np.atleast_1d(participants).tolist()))
    if min(*sizes, trials, simulations) < 1:
        raise InputError(
            "The numbers of participants, trials and simulations must all be at least 1."
        )
    limits.check_limit("The plan", "simulations", simulations, limits.SIMULATIONS, "Ask for fewer.")
    check_spread("participant", participant_sd)
    check_spread("item", item_sd)
    exposures = _exposure_grid(exposure)
    rng = np.random.default_rng(check_seed(seed))
    aligned = test.aligned(training.constraints, training.abbreviations, "the training")
    conditions = _conditions(training, aligned)
    grammar_family = as_family(family)

    # [hypothesis, truth, size, simulation]. The conditions are independent, so theirs add up.
    evidence = np.zeros((len(priors), len(priors), len(sizes), simulations))
    for done, (seen, asked) in enumerate(conditions):
        progress.advance("simulating", done, len(conditions))
        study = Study(asked, sizes, trials, participant_sd, item_sd, grammar_family)
        paths = [weights_after(seen, prior, exposures, grammar_family) for prior in priors.values()]
        counts = np.stack([study.simulate(path, simulations, rng) for path in paths])
        shared_seed = int(rng.integers(2**32))  # so that equal hypotheses tie exactly
        for hypothesis, path in enumerate(paths):
            shared_rng = np.random.default_rng(shared_seed)
            evidence[hypothesis] += study.log_evidences(counts, path, shared_rng)

    settings = {
        "training": training.source,
        "test": test.source,
        "family": family,
        "trials": trials,
        "participant_sd": participant_sd,
        "item_sd": item_sd,
        "exposure": list(check_exposure(exposure)),
        "simulations": simulations,
        "seed": seed,
    }
    tables = {"plan": _plan_table(evidence, list(priors), sizes)}
    tables["priors"] = prior_table({name: bind_to(training, one) for name, one in priors.items()})
    return Plan(settings, {}, tables)


def _exposure_grid(exposure: Exposure) -> np.ndarray:
    """The midpoints of equal steps in log exposure."""
    low, high = np.log(check_exposure(exposure))
    width = high - low
    steps = max(int(np.ceil(width / _EXPOSURE_STEP)), 1)
    midpoints = np.arange(steps) + 0.5
    return np.exp(low + width * midpoints / steps)


def _conditions(training: Tableaux, test: Tableaux) -> list[tuple[Tableaux, Tableaux]]:
    """Each condition's training and test."""
    if "condition" in training.rows and "condition" not in test.rows:
        _, names = training.levels("condition")
        return [(training.subset(condition=name), test) for name in names]
    training, test = match_conditions(training, test)
    return split_by_condition(training, test)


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
