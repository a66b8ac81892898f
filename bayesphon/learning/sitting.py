"""Conditions that were run together, and so share their exposure, noise and spreads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.tree_util import register_dataclass

from bayesphon.kit.effects import sample_spreads_by_scores
from bayesphon.kit.integration import Effects, Grouping, Integral, integrate
from bayesphon.kit.responses import Responses
from bayesphon.learning.answers.base import Sites, Task
from bayesphon.learning.learners import MapLearners, PosteriorLearners
from bayesphon.runtime.compiling import compiled, compiled_thoroughly
from bayesphon.runtime.threads import in_chunks
from bayesphon.tableaux.model.layout import numbered

SPREADS = ("spread", "item_spread")  # of the participants' terms, and of the items
NOISE = ("lapse", "tau", "slope", "threshold", "cutpoint", "noise_sd")  # each is by condition
_CHUNK = 25  # draws that are integrated in one call, or predicted in one step
_CHUNK_VALUES = 50_000  # answers times draws that are predicted in one call
_MOST_STEPS = 40

Learners = MapLearners | PosteriorLearners


@register_dataclass
@dataclass(frozen=True)
class Sitting:
    """Its task, and its participants and items if those vary."""

    task: Task
    people: Grouping | None
    items: Grouping | None
    conditions: np.ndarray  # their places among the model's

    @property
    def groupings(self) -> dict[str, Grouping]:
        """By the site of their spreads."""
        present = zip(SPREADS, (self.people, self.items), strict=True)
        return {site: grouping for site, grouping in present if grouping is not None}

    def with_noise(self, factor: float) -> "Sitting":
        return replace(self, task=replace(self.task, noise_factor=factor))

    def observe(self, learned: jax.Array) -> dict[str, jax.Array]:
        """Inside a NumPyro model: add the likelihood. Gives the sitting's parameters."""
        signal = self.task.signal(learned[self.conditions])
        if not self.groupings:
            return self.task.observe(signal)
        sites = self.sample_parameters(signal)
        numpyro.factor("responses", self.integral(signal, sites).log_probability)
        return sites

    def sample_parameters(self, signal: jax.Array | None) -> dict[str, jax.Array]:
        sites = self.task.sample_noise(signal)
        if self.people is not None:
            sites["spread"] = sample_spreads_by_scores("people", self.people.shape[1])
        if self.items is not None:
            sites["item_spread"] = sample_spreads_by_scores("item", 1)[0]
        return sites

    @jax.jit  # so that it is traced once for all like sittings, under every hypothesis
    def integral(self, signal: jax.Array, sites: Sites) -> Integral:
        def answers(deviation: jax.Array) -> Responses:
            return self.task.distribution(self.task.predictor(signal, sites, deviation), sites)

        return integrate(answers, self.task.observed, self._scaled(sites))

    def new_effects(self, draws: int, rng: np.random.Generator) -> Effects:
        """Those of new people and items, with a first axis of draws."""
        return tuple(rng.standard_normal((draws, *one.shape)) for one in self.groupings.values())

    def own_effects(self, learned: np.ndarray, sites: Sites, rng: np.random.Generator) -> Effects:
        """Those of the study's own, given their answers and draws of everything else."""
        if not self.groupings:
            return ()
        modes, covariances = _for_each_draw(_given_answers, self, _CHUNK, learned, dict(sites))
        noise = self.new_effects(len(learned), rng)
        return tuple(
            mode + (np.linalg.cholesky(covariance) @ own[..., None])[..., 0]
            for mode, covariance, own in zip(modes, covariances, noise, strict=True)
        )

    def predictors(self, learned: np.ndarray, sites: Sites, effects: Effects) -> np.ndarray:
        """The task's, for each draw."""
        size = _CHUNK * max(_CHUNK_VALUES // _CHUNK // len(self.task.observed), 1)
        size = min(size, _CHUNK * _MOST_STEPS)
        return _for_each_draw(_predictors, self, size, learned, dict(sites), effects)

    def _scaled(self, sites: Sites) -> tuple[Grouping, ...]:
        return tuple(
            one.scaled(jnp.atleast_1d(sites[site])) for site, one in self.groupings.items()
        )


def experiment_model(learners: Learners, sittings: Sequence[Sitting]) -> None:
    """The NumPyro model of the responses, given the training."""
    learned = learners.sample()
    _report(sittings, [partial(sitting.observe, learned) for sitting in sittings])


def before_training(learners: Learners, sittings: Sequence[Sitting]) -> None:
    """The model for prior draws, which trains no learner."""
    learners.sample_untrained()
    _report(sittings, [partial(sitting.sample_parameters, None) for sitting in sittings])


def own_sites(sitting: Sitting, number: int, values: Sites) -> dict[str, np.ndarray]:
    """From draws of the reported sites, those of one sitting as it sampled them."""
    first = sitting.conditions[0]
    sites = {name: values[name][:, first] for name in NOISE if name in values}
    return sites | {site: values[numbered(site, number)] for site in sitting.groupings}


def _report(sittings: Sequence[Sitting], steps: Sequence[Any]) -> None:
    """Run each sitting's step with its sites hidden, and report what it gives."""
    by_condition: dict[str, list[jax.Array]] = {}
    for number, (sitting, step) in enumerate(zip(sittings, steps, strict=True)):
        with numpyro.handlers.scope(prefix=f"_{number + 1}"):
            sites = step()
        for name, value in sites.items():
            if name in SPREADS:
                numpyro.deterministic(numbered(name, number), value)
            else:
                by_condition.setdefault(name, []).extend([value] * len(sitting.conditions))
    for name, values in by_condition.items():
        numpyro.deterministic(name, jnp.stack(values))


def _for_each_draw(function: Any, sitting: Sitting, size: int, *draws: Any) -> Any:
    leaves, structure = jax.tree.flatten(draws)

    def on_chunk(*chunk: np.ndarray) -> Any:
        return function(sitting, *jax.tree.unflatten(structure, chunk))

    return in_chunks(on_chunk, *leaves, size=size)


@compiled_thoroughly
def _given_answers(sitting: Sitting, learned: jax.Array, sites: Sites) -> tuple[Effects, Effects]:
    def one(draw: tuple) -> tuple[Effects, Effects]:
        learned, sites = draw
        integral = sitting.integral(sitting.task.signal(learned[sitting.conditions]), sites)
        return integral.modes, integral.covariances

    return jax.lax.map(one, (learned, sites))


@compiled
def _predictors(sitting: Sitting, learned: jax.Array, sites: Sites, effects: Effects) -> jax.Array:
    def one(draw: tuple) -> jax.Array:
        learned, sites, effects = draw
        parts = list(map(Grouping.deviation, sitting._scaled(sites), effects))
        deviation = sum(parts[1:], parts[0]) if parts else None
        signal = sitting.task.signal(learned[sitting.conditions])
        return sitting.task.predictor(signal, sites, deviation)

    return jax.lax.map(one, (learned, sites, effects), batch_size=_CHUNK)
