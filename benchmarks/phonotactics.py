"""Hayes and White's 160 constraints and 18,033 words, beside a dense trigram tensor."""

import jax
import jax.numpy as jnp
import numpy as np

import bayesphon as bp
from bayesphon.phonotactics.automaton.partition import log_normaliser
from bayesphon.phonotactics.automaton.states import build
from benchmarks.measure import DATA, WORK, call, command, out

FOLDER = DATA / "hayes_white"
FEATURES = ["--features", FOLDER / "features.txt"]


def dense(classes: jax.Array, weights: jax.Array, by_length: jax.Array) -> jax.Array:
    """Σ count · log Z from a [symbol, symbol, symbol] tensor. `classes` is [position, constraint, symbol]."""
    edges = jnp.exp(-jnp.einsum("k,ka,kb,kc->abc", weights, *classes))
    segments = jnp.ones(len(edges)).at[-2:].set(0)  # the last two symbols are # and "before the word"

    def step(alpha: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        flow = jnp.einsum("ab,abc->bc", alpha, edges)
        return flow * segments, jnp.log(flow[:, -2].sum())

    return by_length @ jax.lax.scan(step, jnp.zeros(edges.shape[:2]).at[-1, -2].set(1), length=len(by_length))[1]


def gradients(grammar: bp.Grammar) -> None:
    by_length = bp.read_lexicon(FOLDER / "lexicon.txt", grammar.chart).by_length
    classes = np.ones((3, len(grammar), len(grammar.chart.segments) + 2))
    for k, constraint in enumerate(grammar.constraints):
        classes[-len(constraint.sets) :, k] = np.pad(grammar.chart.matrix(constraint.sets), ((0, 0), (0, 1)))
    results = []
    with jax.enable_x64(True):
        for label, fn, data in (
            ("automaton", log_normaliser, build(grammar.chart, grammar.constraints).for_jax()),
            ("dense", dense, classes),
        ):
            gradient, arguments = jax.jit(jax.grad(fn, 1)), jax.device_put((data, grammar.weights, by_length))
            call(f"gradient, {label}", lambda f=gradient, a=arguments: f(*a).block_until_ready(), 101)  # type: ignore[misc]
            results.append(np.asarray(gradient(*arguments)))
    print("largest difference in the gradient:", np.ptp(results, axis=0).max())


def main() -> None:
    grammar, lexicon = FOLDER / "grammar.txt", FOLDER / "lexicon.txt"
    (WORK / "tenfold.txt").write_text(lexicon.read_text() * 10)
    command("weigh, map", "weigh", grammar, lexicon, *FEATURES, "--method", "map", *out("map"))
    command(
        "weigh, map, ten times the lexicon",
        "weigh",
        grammar,
        WORK / "tenfold.txt",
        *FEATURES,
        "--method",
        "map",
        *out("map"),
    )
    command("weigh, sampled", "weigh", grammar, lexicon, *FEATURES, *out("sampled"))
    command("generate 100,000 words", "generate", WORK / "map", "--count", 100_000, "--no-report", *out("words"))
    (WORK / "words.txt").write_text("\n".join(bp.load(WORK / "words").summary()["word"]))
    command("score 100,000 words", "score", grammar, WORK / "words.txt", *FEATURES, "--no-report", *out("scores"))
    command(
        "score 100,000 words, with intervals",
        "score",
        WORK / "sampled",
        WORK / "words.txt",
        "--no-report",
        *out("scores"),
    )
    hobble = ["--groups", FOLDER / "groups.csv", "--hobble", "unnatural"]
    command(
        "ratings, 4,640 trials",
        "ratings",
        FOLDER / "trial_ratings.csv",
        "--grammar",
        grammar,
        *FEATURES,
        *hobble,
        *out("r"),
    )
    gradients(bp.read_grammar(grammar, bp.read_features(FOLDER / "features.txt")))


if __name__ == "__main__":
    main()
