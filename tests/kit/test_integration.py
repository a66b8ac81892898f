"""Laplace's approximation over participants and items, against closed forms and quadrature."""

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from bayesphon.kit.integration import Grouping, integrate
from bayesphon.kit.responses import ContinuousRatings, YesNo


def grouping(level, loadings):
    """With one member and one slot, from [term, unit] loadings."""
    return Grouping(level[None], np.asarray(loadings, float)[None, None], levels=int(level.max()) + 1)


@pytest.mark.parametrize("items", [8, 40])
def test_crossed_normal_effects_have_the_multivariate_normals_density_and_gradient(items):
    """With many items, the determinant leaves out what they share with the participants."""
    rng = np.random.default_rng(0)
    person, item = np.divmod(np.flatnonzero(rng.random(10 * items) < 0.8), items)
    slope = rng.normal(size=items)[item]
    same_person = person[:, None] == person

    def exact(spreads):
        covariance = same_person * (spreads[0] ** 2 + spreads[1] ** 2 * np.outer(slope, slope))
        return stats.multivariate_normal(cov=covariance + spreads[2] ** 2 * (item[:, None] == item) + np.eye(len(item)))

    spreads = np.array([0.5, 0.3, 0.4])
    ratings = exact(spreads).rvs(random_state=rng)

    def left_out(spreads):
        people = np.eye(10)[person]
        design = np.hstack(
            [spreads[0] * people, spreads[1] * people * slope[:, None], spreads[2] * np.eye(items)[item]]
        )
        precision = np.eye(20 + items) + design.T @ design
        whole, *blocks = (np.linalg.slogdet(one)[1] for one in (precision, precision[:20, :20], precision[20:, 20:]))
        return (sum(blocks) - whole) / 2 if items > 16 else 0

    def expected(spreads):
        return exact(spreads).logpdf(ratings) - left_out(spreads)

    def ours(spreads):
        people = grouping(person, [np.ones(len(item)), slope]).scaled(spreads[:2])
        words = grouping(item, [np.ones(len(item))]).scaled(spreads[2:])
        return integrate(lambda deviation: ContinuousRatings(deviation[0], 1.0), ratings, (people, words))[0]

    with jax.enable_x64(True):
        value, gradient = jax.device_get(jax.jit(jax.value_and_grad(ours))(spreads))
    assert value == pytest.approx(expected(spreads), abs=0.02)
    assert 0 <= left_out(spreads) < 1
    steps = [(expected(spreads + h) - expected(spreads - h)) / 2e-5 for h in 1e-5 * np.eye(3)]
    assert gradient == pytest.approx(steps, abs=0.1)


def test_yes_or_no_is_close_to_quadrature():
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(24), 24)
    yes = 1.0 * (rng.logistic(0.7 + rng.normal(size=24)[person]) > 0)
    z, mass = np.polynomial.hermite_e.hermegauss(60)
    counts = np.bincount(person, yes)[:, None]
    exact = np.log(expit(0.7 + z) ** counts * expit(-0.7 - z) ** (24 - counts) @ mass / mass.sum()).sum()
    people = grouping(person, [np.ones(len(person))])
    with jax.enable_x64(True):
        ours = float(jax.jit(lambda: integrate(lambda deviation: YesNo(0.7 + deviation[0]), yes, (people,))[0])())
    assert ours == pytest.approx(exact, abs=0.2)
