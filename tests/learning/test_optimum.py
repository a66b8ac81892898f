import jax
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import minimize

import bayesphon as bp
from bayesphon.learning.learners import Path
from bayesphon.learning.optimum import Normals, Problem, learn
from bayesphon.learning.training import TableauTraining
from tests.helpers import frame, log_p

solve = jax.jit(learn)


def problem(seed):
    rng = np.random.default_rng(seed)
    violations, counts = rng.integers(0, 3, (3, 3, 6)), rng.integers(0, 4, (3, 3)).astype(float)
    violations[:, 0, 0] = 3 + np.arange(3)
    # By chance, a column may look like row numbers.
    declared = frame(violations, counts).rename(columns={f"C{k}": f"C{k} (constraint)" for k in range(6)})
    heard = TableauTraining(bp.read_tableaux(declared)).log_likelihood
    return violations, counts, heard, rng.choice([0.0, 0.0, 5.0], 6), np.exp(rng.uniform(-4, 1, 6))


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.sampled_from([0.01, 1, 100, 1e5]))
def test_the_learner_finds_the_map_grammar(seed, exposure):
    violations, counts, heard, mu, sigma = problem(seed)

    def cost(w):
        return np.sum(((w - mu) / sigma) ** 2) / 2 - exposure * np.sum(counts * log_p(violations, w))

    with jax.enable_x64(True):
        ours = np.asarray(solve(Problem(heard, exposure * counts.ravel(), mu, sigma, np.zeros(6)), mu))
    assert ours.min() >= 0
    polished = minimize(cost, ours, method="L-BFGS-B", bounds=[(0, None)] * 6, tol=1e-15)
    assert cost(ours) <= polished.fun + 1e-8 * (1 + polished.fun)


def test_gradients_agree_with_finite_differences_also_on_the_bound():
    on_bound = 0

    @jax.jit
    def weights(theta, heard, counts):
        return learn(Problem(heard, theta[0] * counts, theta[1:7], theta[7:], np.zeros(6)), theta[1:7])

    jacobian = jax.jit(jax.jacrev(weights))
    for seed in range(8):
        _, counts, heard, mu, sigma = problem(seed)
        theta, rest = np.concatenate([[20.0], mu, sigma]), (heard, counts.ravel())
        with jax.enable_x64(True):
            steps = [(weights(theta + h, *rest) - weights(theta - h, *rest)) / 2e-6 for h in 1e-6 * np.eye(13)]
            assert np.asarray(jacobian(theta, *rest)) == pytest.approx(np.transpose(steps), rel=2e-3, abs=2e-4)
            on_bound += int(np.sum(np.asarray(weights(theta, *rest)) == 0))
    assert on_bound >= 3


def test_second_derivatives_agree_with_finite_differences():
    _, counts, heard, mu, sigma = problem(1)

    def size(sigma):
        weights = learn(Problem(heard, 20 * counts.ravel(), mu, sigma, np.zeros(6)), mu)
        return weights @ weights

    @jax.jit
    def derivatives(sigma):
        return jax.grad(size)(sigma), jax.hessian(size)(sigma)

    def gradient(sigma):
        return np.asarray(derivatives(sigma)[0])

    with jax.enable_x64(True):
        steps = [(gradient(sigma + h) - gradient(sigma - h)) / 2e-6 for h in 1e-6 * np.eye(6)]
        np.testing.assert_allclose(derivatives(sigma)[1], steps, rtol=2e-3, atol=2e-4)


def test_weights_between_the_solved_exposures_are_the_learners_own():
    violations, counts, heard, mu, sigma = problem(1)
    training = TableauTraining(bp.read_tableaux(frame(violations, counts)))
    logs = np.random.default_rng(0).uniform(0, np.log(1e4), 50)
    with jax.enable_x64(True):
        path = Path.of(training, np.array([0]), Normals(mu, sigma, np.zeros(6)), (1, 1e4))
        looked_up = jax.vmap(path.at)(logs[:, None])[:, 0]
        solved = [solve(Problem(heard, counts.ravel() * np.exp(log), mu, sigma, np.zeros(6)), mu) for log in logs]
    errors = np.abs(np.subtract(looked_up, solved))
    assert np.quantile(errors, 0.95) < 1e-4
    assert errors.max() < 0.01  # where a weight leaves its bound, the path has a corner
