"""Planning a learning experiment: how often would the evidence pick the true hypothesis?

The model is that of `compare` for counts. Each condition has only two unknowns, its exposure and its lapse rate, so
the thousands of evidences are integrated on a grid instead of being sampled.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import betaln, expit, logsumexp

from bayesphon import limits, progress
from bayesphon.analyses.comparing import learned_probabilities
from bayesphon.analyses.evidence_table import check_hypotheses
from bayesphon.behavior.experiment import Exposure, check_exposure, match_conditions
from bayesphon.behavior.responses import LAPSE, count_options
from bayesphon.errors import InputError
from bayesphon.files import Source
from bayesphon.inference.mode import check_seed
from bayesphon.priors import Prior
from bayesphon.results import Result
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.models import require_frequencies
from bayesphon.tableaux.prediction import draw_frequencies

STRONG = 3.0  # a log Bayes factor
_EXPOSURE_STEP = 0.02  # in log exposure
_LOGITS = np.arange(-14, 3, 0.1)  # of the lapse rate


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
                f"With {size} participants a condition, the evidence {what} in {'' if len(enough) else 'as few as '}"
                f"{worst[column][size]:.0%} of experiments{' or more, whichever is true' if len(enough) else ''}."
            )
        return [*said, "All participants of a condition are simulated alike. If real ones differ, more will be needed."]


def plan(
    training: Source | Tableaux,
    priors: Mapping[str, Prior],
    test: Source | Tableaux,
    *,
    participants: Sequence[int] = (5, 10, 20, 40),
    trials: int = 1,
    exposure: Exposure = 1.0,
    simulations: int = 400,
    seed: int = 0,
) -> Plan:
    """Simulate experiments under each hypothesis in turn, and see what the evidence makes of them.

    Args:
        training: What the learners would be trained on, perhaps by `condition`.
        priors: Each hypothesis' name and prior: normals, for the MAP learner.
        test: The test items. Any responses in it are ignored. Without a `condition` column, all get the same items.
        participants: The numbers to try, in each condition.
        trials: How many times a participant answers each test item.
        exposure: As for `compare`. From a range, each simulated condition draws its own, as it does its lapse rate.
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
    low, high = np.log(check_exposure(exposure))
    nodes = max(int(np.ceil((high - low) / _EXPOSURE_STEP)), 1)
    exposures = np.exp(low + (high - low) * (np.arange(nodes) + 0.5) / nodes)
    rng = np.random.default_rng(check_seed(seed))
    evidence = np.zeros((len(priors), len(priors), len(sizes), simulations))  # [hypothesis, truth, ...]
    conditions = _conditions(training, test.aligned(training.constraints, training.abbreviations, "the training"))
    for done, (seen, asked) in enumerate(conditions):
        progress.advance("simulating", done, len(conditions))
        curves = [learned_probabilities(seen, prior, asked, exposures) for prior in priors.values()]
        guess = 1 / count_options(asked)[:, None]
        for truth, curve in enumerate(curves):
            lapse = rng.beta(*LAPSE, simulations)
            p = (1 - lapse) * curve[:, rng.integers(nodes, size=simulations)] + lapse * guess
            counts = np.hstack([draw_frequencies(asked, p, np.full(len(p), size * trials), rng) for size in sizes])
            evidence[:, truth] += np.reshape(
                [log_evidences(counts, c, guess) for c in curves], evidence[:, truth].shape
            )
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
        "trials": trials,
        "exposure": list(check_exposure(exposure)),
    }
    return Plan(
        settings | {"simulations": simulations, "seed": seed}, {}, {"plan": pd.DataFrame(rows, columns=columns)}
    )


def log_evidences(counts: np.ndarray, curve: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The log evidence for each column of counts, given probabilities as [outcome, equally likely exposure]."""
    lapses = expit(_LOGITS)
    masses = LAPSE[0] * np.log(lapses) + LAPSE[1] * np.log1p(-lapses) - betaln(*LAPSE) + np.log(_LOGITS[1] - _LOGITS[0])
    parts = []
    for lapse in lapses:
        fits = counts.T @ np.log((1 - lapse) * curve + lapse * guess)
        top = fits.max(axis=1)
        parts.append(top + np.log(np.exp(np.maximum(fits - top[:, None], -50)).mean(axis=1)))
    return logsumexp(np.array(parts) + masses[:, None], axis=0)


def _conditions(training: Tableaux, test: Tableaux) -> list[tuple[Tableaux, Tableaux]]:
    if "condition" in training.rows and "condition" not in test.rows:
        return [(training.subset(condition=name), test) for name in training.levels("condition")[1]]
    training, test = match_conditions(training, test)
    return [(training.subset(condition=name), test.subset(condition=name)) for name in test.levels("condition")[1]]
