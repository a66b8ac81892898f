"""For each built-in model, parameters drawn from its prior, and the model of data that were simulated from them."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import bayesphon as bp
from bayesphon.kit.carried import Carried
from bayesphon.learning.answers.choices import ChoiceAnswers
from bayesphon.learning.answers.read import matched_tableaux
from bayesphon.learning.experiment import Experiment, Learner, moves_of
from bayesphon.learning.sharing import all_apart
from bayesphon.learning.training import TableauTraining
from bayesphon.phonotactics.likelihood import Likelihood
from bayesphon.ratings.design import RatingsDesign
from bayesphon.ratings.penalties import Hobbled
from bayesphon.ratings.read import read_ratings
from bayesphon.runtime.precision import float64
from bayesphon.tableaux.analyses.predict import as_fit, lexicon_of
from bayesphon.tableaux.model.departures import Departure
from bayesphon.tableaux.model.layout import POOLED
from bayesphon.tableaux.variation import Grouping, Variation

SIGMA = 1.5
NAMES = ["A", "B", "C"]
VIOLATIONS = np.random.default_rng(0).integers(0, 3, (8, 3, 3))  # [input, candidate, constraint]
WORDS = [" ".join(word) for word in itertools.product("ta", repeat=5)]
CLASHES = np.array([[sum(word[i : i + 3] == pair for i in range(7)) for pair in ("t t", "a a")] for word in WORDS])
LOGIT_UNIT = np.pi / np.sqrt(3)


class Simulated(NamedTuple):
    model: bp.Model
    truth: dict[str, Any]  # by site


def _table(counts: np.ndarray, violations: np.ndarray = VIOLATIONS) -> pd.DataFrame:
    inputs, candidates, _ = violations.shape
    labels = {"input": np.repeat([f"in{i}" for i in range(inputs)], candidates)}
    labels["output"] = np.tile([f"out{j}" for j in range(candidates)], inputs)
    marked = [f"{name} (constraint)" for name in NAMES]
    return pd.DataFrame(labels | {"frequency": counts.ravel()}).join(
        pd.DataFrame(violations.reshape(-1, len(NAMES)), columns=marked)
    )


def _weights(rng: np.random.Generator) -> np.ndarray:
    return np.abs(rng.normal(0, SIGMA, len(NAMES)))


def _spreads(rng: np.random.Generator, count: int) -> np.ndarray:
    return (0.55 * rng.normal(size=count)) ** 2 / (rng.chisquare(6) / 6)


def _grammar(table: pd.DataFrame, variation: Variation) -> bp.Model:
    return bp.GrammarModel(table, bp.normal(0, SIGMA), variation=variation).to_numpyro()


def pooled(rng: np.random.Generator) -> Simulated:
    weights = _weights(rng)
    counts = rng.multinomial(20, softmax(-VIOLATIONS @ weights, axis=1))
    return Simulated(_grammar(_table(counts), Variation()), {"weight": weights})


def dirichlet_items(rng: np.random.Generator) -> Simulated:
    weights = _weights(rng)
    (spread,) = _spreads(rng, 1)
    rates = [rng.dirichlet(4 / spread**2 * p) for p in softmax(-VIOLATIONS @ weights, axis=1)]
    model = _grammar(_table(rng.multinomial(40, rates)), Variation(items="input", dirichlet=True))
    return Simulated(model, {"weight": weights, "item_spread": spread})


def participants_and_items(rng: np.random.Generator, people: int) -> Simulated:
    weights = _weights(rng)
    spreads = _spreads(rng, len(NAMES))
    (item_spread,) = _spreads(rng, 1)
    item_effects = rng.normal(0, item_spread / np.sqrt(2), VIOLATIONS.shape[:2])
    tables = []
    for person in range(people):
        counts = rng.multinomial(4, softmax(item_effects - VIOLATIONS @ rng.normal(weights, spreads), axis=1))
        tables.append(_table(counts).assign(participant=f"p{person}"))
    model = _grammar(pd.concat(tables), Variation([Grouping("participant")], items="input"))
    return Simulated(model, {"weight": weights, "spread": spreads, "item_spread": item_spread})


def hidden_structure(rng: np.random.Generator) -> Simulated:
    """The first two candidates are parses of one output."""
    weights = _weights(rng)
    counts = rng.multinomial(20, softmax(-VIOLATIONS @ weights, axis=1))
    counts[:, :2] = np.column_stack([counts[:, :2].sum(axis=1), np.zeros(len(counts))])
    table = _table(counts)
    table.insert(2, "hidden", table["output"])
    table["output"] = table["output"].replace("out1", "out0")
    return Simulated(_grammar(table, Variation()), {"weight": weights})


def wug_test(rng: np.random.Generator) -> Simulated:
    grammar = np.array([1.0, 0.5, 2.0])
    temperature = rng.lognormal()
    weights = grammar / temperature + rng.normal(0, 2, len(NAMES))
    speakers = bp.GrammarModel(_table(rng.multinomial(20, softmax(-VIOLATIONS @ weights, axis=1))), pooled=True)
    lexicon = lexicon_of(as_fit(dict(zip(NAMES, grammar, strict=True))))
    model = Departure(lexicon, tempered=True, members=np.eye(len(NAMES))).model(speakers)
    return Simulated(model, {"weight": weights, "temperature": temperature})


@float64
def learner(rng: np.random.Generator) -> Simulated:
    """The MAP learner, with an exposure between 1 and 1,000 and with lapses."""
    sigma = 0.1
    taught = np.eye(3)[(VIOLATIONS @ [2.0, 1.0, 0.5]).argmin(axis=1)]
    exposure = 1000 ** rng.uniform()
    lapse = rng.beta(1, 9)

    def cost(w: np.ndarray) -> float:
        return w @ w / sigma**2 / 2 / exposure - np.sum(taught * log_softmax(-VIOLATIONS @ w, axis=1))

    weights = minimize(cost, np.zeros(len(NAMES)), bounds=[(0, None)] * len(NAMES), tol=1e-12).x
    counts = rng.multinomial(20, (1 - lapse) * softmax(-VIOLATIONS @ weights, axis=1) + lapse / 3)
    training = TableauTraining(bp.read_tableaux(_table(taught)))
    responses = matched_tableaux(training, bp.read_tableaux(_table(counts)))
    trained = Learner(training, training.conditions, training.bind(bp.normal(0, sigma)).joint, {})
    experiment = Experiment(ChoiceAnswers(responses, training.family, POOLED), moves_of([trained]))
    (block,) = experiment.map_blocks(trained, trained.path((1, 1000)), all_apart(training.conditions), (1, 1000))
    return Simulated(block.model, {"exposure": exposure, "lapse": lapse})


def phonotactics(rng: np.random.Generator) -> Simulated:
    chart = bp.read_features(["\tsyllabic", "t\t-", "a\t+"])
    grammar = bp.read_grammar(["*[-syllabic][-syllabic]", "*[+syllabic][+syllabic]"], chart)
    weights = np.abs(rng.normal(size=2))
    words = rng.choice(WORDS, 30, p=softmax(-CLASHES @ weights)).tolist()
    likelihood = Likelihood(grammar, bp.read_lexicon(words, chart))
    return Simulated(likelihood.model(likelihood.bind(None).joint), {"weight": weights})


def gcm(rng: np.random.Generator) -> Simulated:
    labels = list("abcde")
    stimuli = pd.DataFrame({"x": [0, 0, 1, 1, 0.5], "y": [0.0, 2, 1, 3, 5]}, labels)
    x = ((stimuli - stimuli.mean()) / stimuli.std(ddof=0)).to_numpy()
    truth: dict[str, Any] = {
        "scale": rng.lognormal(np.log(2)),
        "attention": rng.dirichlet([2] * 2),
        "bias": rng.dirichlet([2] * 5),
    }
    p = truth["bias"] * np.exp(-truth["scale"] * np.sqrt((x[:, None] - x) ** 2 @ truth["attention"]))
    counts = pd.DataFrame(rng.multinomial(100, p / p.sum(axis=1, keepdims=True)), labels, labels)
    return Simulated(bp.GCM(counts, stimuli).model(), truth)


def ratings(rng: np.random.Generator, scale: str, people: int = 10) -> Simulated:
    """Continuous ratings have priors that are scaled by the data, so for them only the factor's rank is taken.

    Data that leave a level of the scale unused are drawn again, which leaves the ranks uniform.
    """
    word = np.tile(np.arange(len(WORDS)), people)
    person = np.repeat(np.arange(people), len(WORDS))
    factor = rng.uniform()
    slope = abs(rng.normal(0, 2.5 * LOGIT_UNIT / CLASHES.sum(axis=1).std()))
    person_sd, item_sd = (LOGIT_UNIT * _spreads(rng, 1)[0] for _ in range(2))
    eta = rng.normal(0, 2.5 * LOGIT_UNIT) - slope * (CLASHES @ [1, factor] - CLASHES.sum(axis=1).mean())[word]
    eta += rng.normal(0, person_sd, people)[person] + rng.normal(0, item_sd, len(WORDS))[word]
    truth = {"factor": factor, "slope": slope, "participant_sd": person_sd, "item_sd": item_sd}
    if scale == "continuous":
        y = rng.normal(eta, LOGIT_UNIT)
        truth = {"factor": factor}
    else:
        cuts = np.cumsum([0, *np.abs(rng.normal(0, 2 * LOGIT_UNIT, 2 if scale == "ordinal" else 0))])
        y = np.digitize(rng.logistic(eta), cuts - cuts.mean())
        if np.bincount(y, minlength=len(cuts) + 1).min() < 2:
            return ratings(rng, scale, people)
    table = pd.DataFrame({"participant": [f"p{p}" for p in person], "word": np.array(WORDS)[word], "rating": y})
    parts = {"penalty": CLASHES[:, 0], "group": CLASHES[:, 1]}
    design = RatingsDesign(read_ratings(table, [], scale, None), word, parts, slopes=False)
    penalties = Hobbled(Carried.of(np.ones((1, 2))), CLASHES.astype(float), np.eye(2), 1.0, True)
    return Simulated(design.model(penalties, ["group"]), truth)


SIMULATIONS: dict[str, Callable[[np.random.Generator], Simulated]] = {
    "pooled": pooled,
    "dirichlet": dirichlet_items,
    "3 participants": partial(participants_and_items, people=3),
    "90 participants": partial(participants_and_items, people=90),
    "hidden": hidden_structure,
    "wug": wug_test,
    "learner": learner,
    "phonotactics": phonotactics,
    "gcm": gcm,
    **{scale: partial(ratings, scale=scale) for scale in ("continuous", "ordinal", "binary")},
}
