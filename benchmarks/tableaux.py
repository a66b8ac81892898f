"""MAP fits to 2,000 and 20,000 inputs of 10 candidates and 50 constraints, beside SciPy's L-BFGS-B."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax

import bayesphon as bp
from benchmarks.measure import WORK, call, command, out


def simulate(inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Write tableaux with 20 tokens an input, from a grammar in which a fifth of the weights are 0."""
    rng = np.random.default_rng(0)
    violations, weights = rng.poisson(0.3, (inputs, 10, 50)), rng.exponential(0.7, 50) * (np.arange(50) % 5 > 0)
    counts = rng.multinomial(20, np.exp(log_softmax(-violations @ weights, axis=1)))
    rows = {"input": np.repeat(range(inputs), 10), "output": np.tile(range(10), inputs), "frequency": counts.ravel()}
    table = pd.DataFrame(rows).join(pd.DataFrame(violations.reshape(-1, 50)).add_prefix("C"))
    table.to_csv(WORK / f"{inputs}.csv", index=False)
    return violations.reshape(-1, 50).astype(float), counts


def baseline(violations: np.ndarray, counts: np.ndarray) -> np.ndarray:
    def cost(w: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(-(violations @ w).reshape(counts.shape), axis=1)
        surplus = counts - counts.sum(axis=1, keepdims=True) * np.exp(log_p)
        return w @ w / 200 - np.sum(counts * log_p), w / 100 + surplus.ravel() @ violations

    return minimize(cost, np.ones(50), jac=True, method="L-BFGS-B", bounds=[(0, None)] * 50, tol=1e-13).x


def main() -> None:
    arrays = simulate(2000)
    command("--help", "--help")
    for inputs in (2000, 20_000):
        simulate(inputs)
        command(
            f"fit, {inputs} inputs, map", "fit", WORK / f"{inputs}.csv", "--method", "map", "--no-report", *out("fit")
        )
    tableaux = bp.read_tableaux(WORK / "2000.csv")
    call("repeated MAP fit", lambda: bp.fit(tableaux, method="map"), 9)
    call("NumPy and SciPy, weights only", lambda: baseline(*arrays))
    print(
        "largest difference in a weight:",
        np.abs(bp.fit(tableaux, method="map").summary()["weight"] - baseline(*arrays)).max(),
    )


if __name__ == "__main__":
    main()
