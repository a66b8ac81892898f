import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import integrate, optimize, stats
from scipy.special import softmax

import bayesphon as bp
from bayesphon.phonotactics.induction import search
from bayesphon.phonotactics.induction.criteria import Accuracy, Evidence, Gain, Setting, stages
from bayesphon.phonotactics.induction.learner import Learner
from bayesphon.phonotactics.induction.spaces import TierSpace
from benchmarks.lexicons import local_words, spelled, with_zipf_counts
from tests.helpers import EXAMPLES, enumerate_words, small_chart

CHART = small_chart(tier_length=4)


def brute_force(spaces, words):
    """Every candidate with its tier's space and classes, and its violations in each word as [word, candidate]."""
    found, columns = [], []
    for space in spaces:
        visible, member = CHART.symbols(CHART.tiers[space.tier].members), CHART.matrix(space.sets)
        numbers = [
            [[*CHART.segments, "#"].index(s) for s in ("#", *word.split(), "#") if s in visible] for word in words
        ]
        for length in range(1, space.longest + 1):
            grams = [(i, row[j : j + length]) for i, row in enumerate(numbers) for j in range(len(row) - length + 1)]
            owner, grams = np.array([i for i, _ in grams]), np.array([gram for _, gram in grams])
            for classes in map(list, itertools.product(range(len(space.sets)), repeat=length)):
                if space.is_complement[classes].sum() <= 1 and (length < 3 or space.listed[classes].any()):
                    found.append((space, classes))
                    columns.append(np.bincount(owner, member[classes, grams].all(axis=1), len(words)))
    return found, np.transpose(columns)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["evidence", "gain", "accuracy"]), st.booleans())
def test_each_step_picks_what_a_brute_force_search_picks(seed, name, limited):
    rng, words = np.random.default_rng(seed), enumerate_words(CHART, [], 4)[0]
    counts = rng.multinomial(2000, rng.dirichlet(np.full(len(words), 0.05)))
    lexicon = bp.read_lexicon([f"{word}\t{count}" for word, count in zip(words, counts, strict=True)], CHART)
    limitation = [CHART.values["+syl"]] if limited else None
    spaces, criteria = [TierSpace(lexicon, tier, None, True, limitation) for tier in CHART.tiers], stages(name, 1.0)

    def cost(constraint):
        return 0.3 * constraint.n_features * limited

    candidates, matrix = brute_force(spaces, words)
    constraints = [space.constraint(classes) for space, classes in candidates]
    lengths, extra = np.array([len(c.sets) for c in constraints]), np.array(list(map(cost, constraints)))
    by_class = np.array([criteria[0].class_costs(space)[classes].sum() for space, classes in candidates])

    learner = Learner(lexicon, spaces, criteria, 1.0, cost)
    state = learner.start([])
    for _ in range(6):
        p = softmax(-enumerate_words(CHART, state.constraints, 4)[1] @ state.solution.weights)
        setting = Setting(2, len(state.constraints))
        by_length = {(s, n): criteria[0].length_cost(s, n, setting) for s in spaces for n in range(1, 5)}
        costs = extra + by_class + [by_length[space, len(classes)] for space, classes in candidates]
        for criterion in criteria[state.stage :]:
            scores = criterion.merit(counts @ matrix, 2000 * p @ matrix) - costs
            scores[[constraints.index(c) for c in (*state.constraints, *state.dropped)]] = -np.inf
            if (enough := scores > criterion.enough).any():
                break
        following = learner.step(state)
        assert (following is not None) == enough.any()
        if following is None:
            break
        if criterion.shortest_first:
            scores[lengths > lengths[enough].min()] = -np.inf
        added = following.history[len(state.history)]
        picked = bp.read_grammar([f"{added['constraint']} (tier={added['tier']})"], CHART).constraints[0]
        assert scores[constraints.index(picked)] == pytest.approx(scores.max(), abs=1e-6)
        state = following


@given(st.floats(0, 1e4), st.floats(0, 1e4), st.floats(0, 1e4), st.floats(0, 1e4))
def test_the_bound_holds_for_unions(o1, e1, o2, e2):
    observed, expected = np.array([o1, o2, o1 + o2]), np.array([e1, e2, e1 + e2])
    bound = Gain().bound(observed, expected)
    assert Evidence(1.0).merit(observed, expected)[2] <= Gain().merit(observed, expected)[2] <= bound[2] + 1e-9
    assert bound[2] <= bound[0] + bound[1] + 1e-9


@given(st.integers(0, 10**6), st.sampled_from([Gain(), Accuracy(0.2)]))
def test_a_bound_rises_no_further_than_its_drift_allows(seed, criterion):
    rng = np.random.default_rng(seed)
    observed, before = rng.gamma(0.5, 20, (2, 500, 4))
    after = before * rng.lognormal(0, rng.choice([0.01, 1]), before.shape)
    old, new = (criterion.bound(observed.sum(axis=1), expected.sum(axis=1)) for expected in (before, after))
    assert (new <= criterion.widened(old, criterion.drift(before, after).sum(axis=1)) + 1e-9).all()


def test_what_the_search_remembers_changes_no_choice(monkeypatch):
    """Each search from scratch, on one thread, against searches that carry their bounds on and share the work."""
    arguments = (spelled(local_words(np.random.default_rng(0), 4000)),)
    monkeypatch.setattr(search, "_WORTH_THREADS", 10)
    remembering = bp.learn(*arguments, criterion="gain", max_constraints=60)
    monkeypatch.setattr(search, "cores", lambda: 1)
    monkeypatch.setattr(Gain, "widened", lambda _, bound, drift: np.full_like(bound, np.inf))
    afresh = bp.learn(*arguments, criterion="gain", max_constraints=60)
    assert remembering.tables["history"].equals(afresh.tables["history"])
    assert sum(len(constraint.sets) == 3 for constraint in afresh.grammar.constraints) > 10


@pytest.mark.parametrize(("observed", "expected"), [(0, 30), (5, 40), (900, 1100)])
def test_the_evidence_criterion_is_the_integral_it_claims_to_be(observed, expected):
    exact = integrate.quad(
        lambda w: np.exp(-expected * np.expm1(-w) - observed * w) * stats.halfnorm.pdf(w), 0, 12, points=[0.2]
    )
    assert Evidence(1.0).merit(np.array([observed]), np.array([expected]))[0] == pytest.approx(
        np.log(exact[0]), abs=0.05
    )


def test_a_known_grammar_is_recovered():
    truth = bp.read_grammar(["*[-syl][-syl] 2.5", "*[-voi][+word_boundary] 3", "*[+hi][-hi] (tier=V) 2"], CHART)
    learned = bp.learn(bp.generate(truth, 6000, length=[3, 4, 5]).summary()["word"].tolist(), CHART)
    words = enumerate_words(CHART, [], 5)[0]
    true, ours = (bp.score(grammar, words).summary()["log_probability"] for grammar in (truth, learned))
    assert np.exp(true) @ (true - ours) < 0.003
    assert set(learned.grammar.constraints) >= set(truth.constraints)
    assert len(learned.grammar) <= 5


def test_random_strings_teach_nothing(toy_grammar, tmp_path):
    rng = np.random.default_rng(0)
    learned = bp.learn([" ".join(rng.choice(toy_grammar.chart.segments, 5)) for _ in range(3000)], toy_grammar.chart)
    assert len(learned.grammar) == 0
    assert bp.score(bp.load(bp.save(learned, tmp_path / "out")), ["p a"]).summary()["penalty"][0] == 0
    with pytest.raises(bp.InputError, match="nothing to weigh"):
        bp.weigh(learned, ["p a"])


def test_token_frequencies_teach_nothing_unless_they_are_asked_to(toy_grammar):
    rng, chart = np.random.default_rng(0), toy_grammar.chart
    words = with_zipf_counts(rng, spelled([rng.choice(chart.segments, size) for size in rng.integers(2, 7, 1500)]))
    learned = bp.learn(words, chart)
    assert len(learned.grammar) == 0
    assert "read as token frequencies" in learned.findings()[-1]
    forced = bp.learn(words, chart, counts="use", max_constraints=20)
    assert len(forced.grammar) == 20
    assert "But words repeat" in forced.findings()[-1]


def test_weigh_keeps_a_learned_grammars_prior_and_its_reading_of_the_counts(toy_grammar):
    lexicon = bp.read_lexicon(EXAMPLES / "phonotactics/lexicon.txt", toy_grammar.chart)
    words = with_zipf_counts(np.random.default_rng(0), list(lexicon.spellings))
    learned = bp.learn(words, toy_grammar.chart)
    assert learned.grammar.names == bp.learn(lexicon, toy_grammar.chart).grammar.names
    assert bp.weigh(learned, words, method="map").grammar.weights == pytest.approx(learned.grammar.weights, abs=1e-3)
    assert bp.weigh(learned, words, method="map", counts="use").facts["n"] == sum(words.values())


def test_the_final_weights_are_the_mode_under_a_students_t():
    """With the scale at its own best value too, given one imagined weight of 3."""
    truth = bp.read_grammar(["*[-syl][-syl] 2.5", "*[-voi][+word_boundary] 3", "*[+hi][-hi] (tier=V) 1"], CHART)
    table = bp.learn(bp.generate(truth, 2000, length=[3, 4, 5]).summary()["word"].tolist(), CHART).summary()

    def log_prior(weights, scale):
        return stats.t.logpdf(weights, 3, scale=scale).sum() + stats.norm.logpdf(3, scale=scale)

    scale = optimize.minimize_scalar(lambda s: -log_prior(table["weight"], s), bounds=(0.1, 10)).x
    pull = optimize.approx_fprime(table["weight"].to_numpy(), log_prior, 1e-6, scale)
    np.testing.assert_allclose(table["expected"] - table["observed"], -pull, rtol=0.01)


def test_a_general_constraint_with_no_exceptions_is_all_but_inviolable():
    words = bp.generate(bp.read_grammar(["*[-syl][-syl] 30"], CHART), 1000, length=5).summary()["word"].tolist()
    learned, plain = bp.learn(words, CHART), bp.learn(words, CHART, sigma=3.0)
    assert learned.facts["inviolable"] == plain.grammar.names == ["*[-syl][-syl]"]
    assert learned.grammar.weights[0] > plain.grammar.weights[0] + 3
    first = learned.summary().iloc[0]
    assert (first["expected_before"], first["oe_before"]) == (pytest.approx(1000 * 4 / 4), 0)


def test_a_resumed_run_ends_as_an_unbroken_one(toy_grammar, tmp_path):
    arguments, checkpoint = (EXAMPLES / "phonotactics/lexicon.txt", toy_grammar.chart), tmp_path / "state"

    def interrupt(_, done, __):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), bp.watch(interrupt):
        bp.learn(*arguments, checkpoint=checkpoint)
    with pytest.raises(bp.InputError, match="other files or settings"):
        bp.learn(*arguments, criterion="gain", checkpoint=checkpoint, resume=True)
    steps = []
    with bp.watch(lambda _, done, __: steps.append(done)):
        resumed = bp.learn(*arguments, checkpoint=checkpoint, resume=True)
    whole = bp.learn(*arguments)
    assert steps[0] == 5
    assert all(resumed.tables[name].equals(table) for name, table in whole.tables.items())


def test_given_constraints_stay_and_costs_forbid(toy_grammar):
    given = ["*[+low][+low][+low]"]
    learned = bp.learn(
        EXAMPLES / "phonotactics/lexicon.txt",
        toy_grammar.chart,
        start=given,
        max_constraints=6,
        cost=lambda constraint: np.inf if "syllabic" in constraint.text else 0.0,
    )
    assert len(learned.grammar) == 6
    assert learned.grammar.names[0] == given[0]
    assert "syllabic" not in "".join(learned.grammar.names)


def test_too_many_classes_are_refused_at_once(shared):
    chart = bp.read_features(shared / "hayes_white/features.txt")
    with pytest.raises(bp.InputError, match=r"617 classes.*--max-size"):
        bp.learn(["B AH1"], chart, max_size=4)


def test_english_onsets_predict_scholes_ratings(shared):
    folder = shared / "ucla/onsets"
    chart = bp.read_features(folder / "EnglishFeatures.txt")
    for limitation in (None, folder / "EnglishTrigramLimitation.txt"):
        learned = bp.learn(
            folder / "EnglishLearningData.txt", chart, criterion="accuracy", complements=True, limitation=limitation
        )
        table = bp.score(learned, folder / "scholes_ratings.csv").summary()
        assert learned.facts["counts"] == "use"
        assert np.exp(-table["penalty"] / 7.4).corr(table["rating"].astype(float)) >= 0.94


def test_shona_learns_height_harmony(shared):
    folder = shared / "ucla/shona"
    chart = bp.read_features(folder / "Features.txt", folder / "Projections.txt")
    learned = bp.learn(folder / "LearningData.txt", chart)
    pairs = [
        ("ee", "ei"),
        ("oe", "oi"),
        ("oo", "ou"),
        ("ii", "ie"),
        ("ui", "ue"),
        ("ai", "ae"),
        ("au", "ao"),
        ("uu", "uo"),
    ]
    for frame in ("b {} r {} k a", "t {} n d {} r a"):
        kept, broken = (
            bp.score(learned, [frame.format(*v) for v in side]).summary()["penalty"]
            for side in zip(*pairs, strict=True)
        )
        assert (broken > kept).all()


def test_the_stress_pattern_is_learned(shared):
    folder = shared / "ucla/stress"
    chart = bp.read_features(folder / "StressFeatures.txt", folder / "StressProjections.txt")
    lexicon = bp.read_lexicon(folder / "StressLearningData.txt", chart)
    table = bp.score(bp.learn(lexicon, chart), enumerate_words(chart, [], 4)[0]).summary()
    legal = table["word"].isin(lexicon.spellings)
    assert table["penalty"][legal].max() < table["penalty"][~legal].min() - 2


def test_wargamay_runs(shared):
    folder = shared / "ucla/wargamay"
    learned = bp.learn(
        folder / "WargamayLearningData.txt", bp.read_features(folder / "WargamayFeatures.txt"), max_constraints=15
    )
    assert -learned.facts["log_likelihood"] / learned.facts["n"] < 0.7 * learned.facts["uniform_cost"]
