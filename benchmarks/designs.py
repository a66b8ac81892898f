"""Simulated learning experiments, in which people differ in how much they learn, guess and generalise, and items vary.

They are made with NumPy and SciPy alone. People differ in other ways than bayesphon's model has them: each has an
exposure and a rate of guessing of their own, and noise on every weight.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

PEOPLE = 24  # a group
SIGMA = 0.1
EXPOSURE_SD = 0.7  # of its logarithm
WEIGHT_SD = 0.4
ITEM_SD = 0.5
GUESSING = (1, 9)


class Study(NamedTuple):
    """The arguments of `compare`. The group 'natural' has `ratio` times the others' sigma."""

    training: pd.DataFrame
    options: dict[str, Any]


def learned(violations: np.ndarray, counts: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """The MAP weights, for [input, candidate, constraint] violations."""

    def cost(z: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(-violations @ (z * sigmas), axis=1)
        surplus = counts - counts.sum(axis=1, keepdims=True) * np.exp(log_p)
        return z @ z / 2 - np.sum(counts * log_p), z + sigmas * np.einsum("ic,ick->k", surplus, violations)

    start = np.zeros(len(sigmas))
    return sigmas * minimize(cost, start, jac=True, bounds=[(0, None)] * len(sigmas), tol=1e-12).x


def own_weights(
    rng: np.random.Generator, violations: np.ndarray, counts: np.ndarray, sigmas: np.ndarray, exposure: float
) -> np.ndarray:
    own = counts * exposure * rng.lognormal(0, EXPOSURE_SD)
    return learned(violations, own, sigmas) + rng.normal(0, WEIGHT_SD, len(sigmas))


def tableaux(violations: np.ndarray, counts: np.ndarray, names: list[str]) -> pd.DataFrame:
    inputs, candidates = np.indices(counts.shape).reshape(2, -1)
    labels = {"input": [f"in{i}" for i in inputs], "output": [f"out{c}" for c in candidates]}
    columns = dict(zip(names, violations.reshape(-1, len(names)).T, strict=True))
    return pd.DataFrame(labels | {"frequency": counts.ravel()} | columns)


def choices(
    rng: np.random.Generator,
    ratio: float,
    violations: np.ndarray,
    heard: dict[str, np.ndarray],
    exposure: float,
    items: int = 24,
) -> Study:
    """The first constraint is the natural one. Every group answers the same items, which take the inputs in turn."""
    inputs, candidates, constraints = violations.shape
    names = [f"C{k}" for k in range(constraints)]
    sigmas = SIGMA * np.append(ratio, np.ones(constraints - 1))
    asked = np.arange(items) % inputs
    item_effects = rng.normal(0, ITEM_SD / np.sqrt(2), (items, candidates))
    rows = []
    for (condition, counts), person in itertools.product(heard.items(), range(PEOPLE)):
        weights = own_weights(rng, violations, counts, sigmas, exposure)
        lapse = rng.beta(*GUESSING)
        p = (1 - lapse) * softmax(item_effects - violations[asked] @ weights, axis=1) + lapse / candidates
        for item, answer in enumerate(rng.multinomial(1, p).argmax(axis=1)):
            rows.append((f"{condition}{person}", condition, f"item{item}", f"in{asked[item]}", f"out{answer}"))
    trials = pd.DataFrame(rows, columns=["participant", "condition", "item", "input", "response"])
    training = pd.concat(tableaux(violations, counts, names).assign(condition=name) for name, counts in heard.items())
    test = tableaux(violations, np.zeros((inputs, candidates)), names)
    return Study(training, {"responses": trials, "test": test, "groups": {"natural": names[:1]}})


def between(rng: np.random.Generator, ratio: float) -> Study:
    """One group hears harmony, and the other disharmony. With no bias both reach about 65%."""
    violations = np.array([[[0, 1], [1, 0]]])
    heard = {"harmony": np.array([[32, 0]]), "disharmony": np.array([[0, 32]])}
    return choices(rng, ratio, violations, heard, exposure=7)


def within(rng: np.random.Generator, ratio: float) -> Study:
    """One group hears two patterns, equally often."""
    violations = np.array([[[0, 0], [1, 0]], [[0, 0], [0, 1]]])
    return choices(rng, ratio, violations, {"both": np.array([[32, 0], [32, 0]])}, exposure=7)


def three_candidates(rng: np.random.Generator, ratio: float) -> Study:
    """Two groups hear the two repairs of a marked form, and are also tested on an input that neither heard."""
    first, second, third, fourth = np.eye(4)
    violations = np.array([[second, first, third + fourth], [second + fourth, first + fourth, third]])
    heard = {"one": np.array([[24, 0, 0], [0, 0, 0]]), "two": np.array([[0, 24, 0], [0, 0, 0]])}
    return choices(rng, ratio, violations, heard, exposure=12)


def words(rng: np.random.Generator, ratio: float, task: str) -> Study:
    """One group hears words that avoid two marked sequences. It judges words that have neither, or one."""
    marked = np.array(list(itertools.product((0, 1), repeat=2))).repeat(12, axis=0)  # 48 words
    violations = np.column_stack([marked, np.tile([0, 1], 24)])[None]
    counts = (2.0 * (marked.sum(axis=1) == 0) * (np.arange(48) % 12 < 6))[None]
    sigmas = SIGMA * np.array([ratio, 1, 1])
    effects = rng.normal(0, ITEM_SD, 36)
    rows = []
    for person in range(PEOPLE):
        weights = own_weights(rng, violations, counts, sigmas, exposure=8)
        goodness = rng.normal(1, 0.7) - violations[0, :36] @ weights + effects
        guesses = rng.random(36) < rng.beta(*GUESSING)
        goodness = np.where(guesses, 0, goodness)
        trials = pd.DataFrame({"participant": f"p{person}", "word": [f"out{word}" for word in range(36)]})
        if task == "yes or no":
            trials["response"] = np.where(rng.logistic(goodness) > 0, "yes", "no")
        elif task == "ratings":
            trials["rating"] = 1 + np.searchsorted([-2, -0.7, 0.7, 2], rng.logistic(goodness))
        else:
            legal = np.concatenate([rng.permutation(12), rng.permutation(12)])
            sides = rng.permuted(np.column_stack([legal, np.arange(12, 36)]), axis=1)
            is_first = rng.random(24) < expit(goodness[sides[:, 0]] - goodness[sides[:, 1]])
            word, other = trials["word"].to_numpy()[sides].T
            trials = trials[:24].assign(word=word, other=other, response=np.where(is_first, word, other))
        rows.append(trials)
    training = tableaux(violations, counts, ["C0", "C1", "C2"])
    return Study(training, {"responses": pd.concat(rows), "groups": {"natural": ["C0"]}})


DESIGNS: dict[str, Callable[[np.random.Generator, float], Study]] = {
    "between": between,
    "within": within,
    "three-candidates": three_candidates,
    "yes-or-no": lambda rng, ratio: words(rng, ratio, "yes or no"),
    "ratings": lambda rng, ratio: words(rng, ratio, "ratings"),
    "pairs": lambda rng, ratio: words(rng, ratio, "pairs"),
}
