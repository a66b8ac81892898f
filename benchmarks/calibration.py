"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018) of each built-in model.

Parameters are drawn from the prior and data from them, by plain NumPy. If the posterior is right, the share of its
draws that lie below a true value is uniform. Give names, such as `pooled gcm`, to run only those.
"""

import sys
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

import bayesphon as bp
from benchmarks.simulations import SIMULATIONS, Simulated

RUNS = 100


def calibrate(name: str, simulate: Callable[[np.random.Generator], Simulated]) -> None:
    ranks = []
    samplers: Counter[str] = Counter()
    for seed in range(RUNS):
        model, truth = simulate(np.random.default_rng([seed, *name.encode()]))
        try:
            posterior = bp.sample(model, seed=seed)
        except bp.ConvergenceError:
            samplers["refused"] += 1
            continue
        samplers[posterior.sampler] += 1
        ranks.append(np.concatenate([(posterior.draws(site) < truth[site]).mean(axis=0).ravel() for site in truth]))
    table = pd.DataFrame(ranks)
    least_p = min(min(stats.kstest(table[column], "uniform").pvalue for column in table) * table.shape[1], 1)
    covered = (np.abs(table - 0.5) < 0.475).to_numpy().mean()
    figures = f"{table.shape[1]:2} parameters, least corrected p {least_p:.2f}, 95% intervals cover {covered:.1%}"
    print(f"{name:20} {figures}  {dict(samplers)}", flush=True)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or SIMULATIONS:
        calibrate(chosen, SIMULATIONS[chosen])
