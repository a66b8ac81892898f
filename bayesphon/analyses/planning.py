"""Planning a learning experiment: how often would the evidence pick the true hypothesis?

The model is that of `compare` for counts. Thousands of evidences cannot be sampled, so `behavior.forecasting` has
quicker ways to them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesphon import limits, progress
from bayesphon.analyses.comparing import weights_after
from bayesphon.analyses.describing import item_scale
from bayesphon.analyses.evidence_table import check_hypotheses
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
from bayesphon.tableaux.model import require_frequencies

STRONG = 3.0  # a log Bayes factor
# About what Linzen and Gallagher's (2017) learners show.
PARTICIPANT_SD = 0.5
ITEM_SD = 0.6
_EXPOSURE_STEP = 0.02  # in log exposure


class Plan(Result):
    """How often the evidence would pick each true hypothesis, in the table `plan`."""

    kind = "plan"

    def findings(self) -> list[str]:
        worst = self.tables["plan"].groupby("participants")[["picked", "strong"]].min()
        said = []
        for column, what in (
            ("picked", "picks the true hypothesis"),
            ("strong", "strongly favours the true hypothesis"),
        ):
            enough = worst.index[worst[column] >= 0.8]
            size = enough[0] if len(enough) else worst.index[-1]
            said.append(
                f"With {counted(size, 'participant')} a condition, the evidence {what} in "
                f"{'' if len(enough) else 'as few as '}"
                f"{worst[column][size]:.0%} of experiments{' or more, whichever is true' if len(enough) else ''}."
            )
        people = self.settings.get("participant_sd", 0)
        items = self.settings.get("item_sd", 0)
        if not (people or items):
            return [*said, "All participants and items are simulated alike. If real ones differ, more will be needed."]
        return [
            *said,
            f"Participants' weights are simulated with a standard deviation of {people:g}, and items' "
            f"{item_scale(self)} with {items:g}. More participants do not make up for too few items.",
        ]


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
    """Simulate experiments under each hypothesis in turn, and return what the evidence makes of them, as `plan`.

    Args:
        training: What the learners would be trained on, perhaps by `condition`.
        priors: Each hypothesis' name and prior: normals, for the MAP learner.
        test: The test items. Any responses in it are ignored. Without a `condition` column, all get the same items.
        participants: The numbers to try, in each condition.
        trials: How many times a participant answers each test item.
        exposure: As for `compare`. From a range, each simulated condition draws its own, as it does its lapse rate.
        participant_sd: How much each participant's weights differ from their condition's.
        item_sd: How much each item's log odds differ from the grammar's. Take both from a pilot's `spreads`.
        family: As for `fit`.
        simulations: Experiments for each hypothesis and size.
        seed: The same seed gives the same result.
    """
    training, test = read_tableaux(training), read_tableaux(test)
    require_frequencies(training)
    check_hypotheses(priors)
    sizes = sorted(set(np.atleast_1d(participants).tolist()))
    if min(*sizes, trials, simulations) < 1:
        raise InputError("The numbers of participants, trials and simulations must all be at least 1.")
    limits.check_limit("The plan", "simulations", simulations, limits.SIMULATIONS, "Ask for fewer.")
    check_spread("participant", participant_sd)
    check_spread("item", item_sd)
    low, high = np.log(check_exposure(exposure))
    nodes = max(int(np.ceil((high - low) / _EXPOSURE_STEP)), 1)
    exposures = np.exp(low + (high - low) * (np.arange(nodes) + 0.5) / nodes)
    rng = np.random.default_rng(check_seed(seed))
    evidence = np.zeros((len(priors), len(priors), len(sizes), simulations))  # [hypothesis, truth, ...]
    conditions = _conditions(training, test.aligned(training.constraints, training.abbreviations, "the training"))
    for done, (seen, asked) in enumerate(conditions):
        progress.advance("simulating", done, len(conditions))
        study = Study(asked, sizes, trials, participant_sd, item_sd, as_family(family))
        paths = [weights_after(seen, prior, exposures, as_family(family)) for prior in priors.values()]
        counts = np.stack([study.simulate(path, simulations, rng) for path in paths])
        shared_seed = int(rng.integers(2**32))  # so that equal hypotheses tie exactly
        for hypothesis, path in enumerate(paths):
            evidence[hypothesis] += study.log_evidences(counts, path, np.random.default_rng(shared_seed))
    rows = []
    for truth, name in enumerate(priors):
        for size, lead in zip(
            sizes, evidence[truth, truth] - np.delete(evidence[:, truth], truth, 0).max(0), strict=True
        ):
            picked = np.mean(np.sign(lead.round(9)) + 1) / 2  # a tie is a coin toss
            error = np.sqrt(picked * (1 - picked) / simulations)
            rows.append((name, size, picked, error, np.mean(lead > STRONG), np.mean(lead < -STRONG), np.median(lead)))
    columns = ["truth", "participants", "picked", "picked_se", "strong", "misleading", "median_log_bayes_factor"]
    settings = {
        "training": training.source,
        "test": test.source,
        "family": family,
        "trials": trials,
        "participant_sd": participant_sd,
        "item_sd": item_sd,
        "exposure": list(check_exposure(exposure)),
    }
    return Plan(
        settings | {"simulations": simulations, "seed": seed}, {}, {"plan": pd.DataFrame(rows, columns=columns)}
    )


def _conditions(training: Tableaux, test: Tableaux) -> list[tuple[Tableaux, Tableaux]]:
    if "condition" in training.rows and "condition" not in test.rows:
        return [(training.subset(condition=name), test) for name in training.levels("condition")[1]]
    training, test = match_conditions(training, test)
    return [(training.subset(condition=name), test.subset(condition=name)) for name in test.levels("condition")[1]]
