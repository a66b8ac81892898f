"""Small data sets, and slow but plain calculations to check the library against."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logsumexp

import bayesphon as bp

ROOT = Path(__file__).parents[1]
EXAMPLES = Path(bp.__file__).parent / "examples"
# Results that releases 0.1.0 and 0.2.0 saved. Never regenerate them.
FORMAT_1, FORMAT_2 = (ROOT / f"tests/results/format_{version}" for version in (1, 2))
RELEASED = sorted([*FORMAT_1.iterdir(), *FORMAT_2.iterdir()])


def released_name(folder):
    return f"{folder.parent.name}-{folder.name}"


def frame(violations, frequency):
    """Tableaux from [input, candidate, constraint] violations and [input, candidate] frequencies."""
    violations = np.asarray(violations)
    inputs, candidates, constraints = violations.shape
    labels = {
        "input": np.repeat([f"in{i}" for i in range(inputs)], candidates),
        "output": np.tile([f"out{j}" for j in range(candidates)], inputs),
        "frequency": np.ravel(frequency),
    }
    return pd.DataFrame(labels | {f"C{k}": violations[..., k].ravel() for k in range(constraints)})


def two_groups():
    """Training, responses and priors. Two groups hear their patterns equally often, and learn them to 85% and 60%."""
    conditions = np.repeat(["harmony", "disharmony"], 2)
    training, responses = (
        frame([[[0, 1], [1, 0]]] * 2, counts).assign(input="in0", condition=conditions)
        for counts in ([32, 0, 0, 32], [850, 150, 400, 600])
    )
    priors = {"unbiased": bp.normal(0, 0.1), "natural": {"C0": bp.normal(0, 0.3), "C1": bp.normal(0, 0.1)}}
    return training, responses, priors


def lead(result, one, other, table="comparison"):
    """The log Bayes factor for one hypothesis over another."""
    evidence = result.tables[table].set_index("hypothesis")["log_evidence"]
    return evidence[one] - evidence[other]


def log_p(violations, weights):
    """[..., input, candidate] log probabilities for [..., constraint] weights."""
    harmony = -np.einsum("ick,...k->...ic", violations, weights)
    return harmony - logsumexp(harmony, axis=-1, keepdims=True)


def grid(*tops, points=400):
    """Midpoints of a grid over the box from 0 to `tops`, as [point, axis], and the log volume of a cell."""
    axes = [(np.arange(points) + 0.5) * top / points for top in tops]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(tops)), np.log(np.prod(tops) / points ** len(tops))


def log_half_normal(weights, sigma):
    return np.sum(np.log(2 / sigma / np.sqrt(2 * np.pi)) - (weights / sigma) ** 2 / 2, axis=-1)


SMALL_CHART = ["\tsyl\thi\tvoi", "p\t-\t0\t-", "b\t-\t0\t+", "i\t+\t+\t+", "a\t+\t-\t+"]


def small_chart(tier_length=3):
    return bp.read_features(SMALL_CHART, [f"V +syl : hi, word_boundary Grams: {tier_length}"])


def count_violations(constraint, word):
    """Straight from the definition. `word` is a sequence of segments."""
    visible = set(constraint.chart.symbols(constraint.chart.tiers[constraint.tier].members))
    symbols, classes = [s for s in ("#", *word, "#") if s in visible], constraint.segments
    windows = (symbols[i : i + len(classes)] for i in range(len(symbols) - len(classes) + 1))
    return sum(all(symbol in members for symbol, members in zip(window, classes, strict=True)) for window in windows)


def enumerate_words(chart, constraints, length):
    """Every word of a length, and its violations as [word, constraint]."""
    words = list(itertools.product(chart.segments, repeat=length))
    counts = [[count_violations(constraint, word) for constraint in constraints] for word in words]
    return [" ".join(word) for word in words], np.array(counts, float).reshape(len(words), len(constraints))


def experiment(seed, people=12, items=12, participant_sd=1.0, item_sd=0.8):
    """Tableaux and yes-or-no trials. Half the items violate `Marked`, whose weight is 1.5; `Sham` splits the people."""
    rng = np.random.default_rng(seed)
    person, item = np.divmod(np.arange(people * items), items)
    own = rng.normal([1.0, 1.5], participant_sd, (people, 2))[person]
    log_odds = own[:, 0] - own[:, 1] * (item % 2) + rng.normal(0, item_sd, items)[item]
    trials = pd.DataFrame(
        {
            "participant": [f"p{p}" for p in person],
            "item": [f"w{i}" for i in item],
            "input": [f"{i % 2}{p % 2}" for i, p in zip(item, person, strict=True)],
            "age": 20.0 + person,
            "response": np.where(rng.logistic(log_odds) > 0, "yes", "no"),
        }
    )
    rows = [row for a in (0, 1) for b in (0, 1) for row in ((f"{a}{b}", "yes", 0, a, b), (f"{a}{b}", "no", 1, 0, 0))]
    return pd.DataFrame(rows, columns=["input", "output", "Parse", "Marked", "Sham"]), trials


def spread_nodes(count):
    """Equally likely values of one spread under its prior."""
    return (0.55 * stats.t(6).ppf(0.5 + (np.arange(count) + 0.5) / count / 2)) ** 2
