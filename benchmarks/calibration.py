"""Do 95% intervals cover simulated parameters 95% of the time? This is too slow for the tests."""

import itertools

import numpy as np
import pandas as pd

import bayesphon as bp

RUNS = 40


def report(label: str, covered: list[bool]) -> None:
    print(f"{label:30} {sum(covered)} of {len(covered)} ({np.mean(covered):.1%})", flush=True)


def gcm(rng: np.random.Generator) -> None:
    """Parameters are drawn from the default priors."""
    labels, covered = list("abcde"), []
    stimuli = pd.DataFrame({"x": [0, 0, 1, 1, 0.5], "y": [0.0, 2, 1, 3, 5]}, labels)
    x = ((stimuli - stimuli.mean()) / stimuli.std(ddof=0)).to_numpy()
    for seed in range(RUNS):
        scale, attention, bias = rng.lognormal(np.log(2), 1), rng.dirichlet([2] * 2), rng.dirichlet([2] * 5)
        p = bias * np.exp(-scale * np.sqrt((x[:, None] - x) ** 2 @ attention))
        counts = pd.DataFrame(rng.multinomial(100, p / p.sum(axis=1, keepdims=True)), labels, labels)
        table = bp.fit_gcm(bp.GCM(counts, stimuli), seed=seed, draws=400).tables["parameters"]
        truth = [*attention, *bias, scale]
        covered += list((table["low"] < truth) & (truth < table["high"]))
    report("GCM parameters", covered)


def ratings(rng: np.random.Generator, scale: str) -> None:
    """The factor is drawn from its prior; 15 participants rate 32 words."""
    chart = bp.read_features(["\tsyllabic", "t\t-", "a\t+"])
    grammar = bp.read_grammar(["*[-syllabic][-syllabic] 1", "*[+syllabic][+syllabic] 1"], chart)
    words = [" ".join(word) for word in itertools.product("ta", repeat=5)]
    plain, hobbled = (bp.score(grammar.with_weights(w), words).summary()["penalty"].to_numpy() for w in np.eye(2))
    covered = []
    for seed in range(RUNS):
        factor = rng.uniform()
        eta = 1.5 - (plain + factor * hobbled) + rng.normal(0, 0.3, 32) + rng.normal(0, 0.5, (15, 1))
        y = eta + (rng.normal(size=eta.shape) if scale == "continuous" else rng.logistic(size=eta.shape))
        if scale != "continuous":
            y = np.digitize(y, [0] if scale == "binary" else [-2, -1, 0, 1.5])
        table = pd.DataFrame({"participant": np.repeat(range(15), 32), "word": words * 15, "rating": y.ravel()})
        found = bp.fit_ratings(table, grammar, hobble={"hiatus": grammar.names[1:]}, seed=seed, draws=300).summary()
        covered.append(bool(found["low"][0] < factor < found["high"][0]))
    report(f"factor, {scale} ratings", covered)


if __name__ == "__main__":
    gcm(np.random.default_rng(0))
    generator = np.random.default_rng(1)
    for kind in ("continuous", "ordinal", "binary"):
        ratings(generator, kind)
