"""How speakers' weights may depart from a lexicon's grammar: by a temperature, and by shifts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.tree_util import register_dataclass

from bayesphon.kit.carried import Carried
from bayesphon.kit.model import Model, static
from bayesphon.tableaux.model.grammar import GrammarModel

# A constraint is expected to be over- or under-learned by up to a few units of weight.
SHIFT_SD = 2.0
TEMPERATURE_SD = 1.0  # of its log


@register_dataclass
@dataclass(frozen=True)
class Lexicon:
    """A grammar's weights, with their uncertainty.

    Speakers can pull a weight far beyond any draw of its posterior, where only the lexicon's own
    likelihood says how much that costs. So its whole model is run again if it is at hand, and the
    evidence is then for both sets of data.
    """

    carried: Carried
    refitted: Callable[[], jax.Array] | None  # the lexicon's whole model
    starts: int = static()

    @classmethod
    def of(cls, draws: np.ndarray, model: GrammarModel | None) -> "Lexicon":
        if model is None:
            return cls(Carried.of(draws), refitted=None, starts=1)
        joint = model.to_numpyro()
        return cls(Carried.of(draws), refitted=joint.fn, starts=joint.starts)

    @property
    def fixed(self) -> bool:
        """Whether the weights have no uncertainty."""
        uncertain_directions = self.carried.root.shape[1]
        return self.refitted is None and uncertain_directions == 0

    def sample(self) -> jax.Array:
        if self.refitted is None:
            return self.carried.sample()
        with numpyro.handlers.scope(prefix="_lexicon"):
            return self.refitted()


@register_dataclass
@dataclass(frozen=True)
class Departure:
    """Speakers' weights are the lexicon's, perhaps divided by a temperature, plus any shifts.

    A temperature or a shift that applies to nothing changes no evidence, and lets the accounts
    share a compilation.
    """

    lexicon: Lexicon
    tempered: bool
    members: np.ndarray | None = None  # [shift, constraint]: 1 where a shift applies

    def sample(self) -> jax.Array:
        weights = numpyro.deterministic("grammar_weight", self.lexicon.sample())
        temperature = numpyro.sample("temperature", dist.LogNormal(0.0, TEMPERATURE_SD))
        weights = weights / jnp.where(self.tempered, temperature, 1.0)
        if self.members is not None:
            prior = dist.Normal(0.0, SHIFT_SD).expand([len(self.members)]).to_event(1)
            shifts = numpyro.sample("_shift", prior, infer={"effects": False})
            weights = weights + shifts @ self.members
        return numpyro.deterministic("weight", weights)

    def label(self, model: Model) -> Model:
        dims = {**model.dims, "grammar_weight": ["constraint"]}
        return replace(model, dims=dims, starts=max(model.starts, self.lexicon.starts))

    def model(self, speakers: GrammarModel) -> Model:
        """Its prior draws are of what is known after the lexicon, and before the speakers."""
        carried_only = replace(self.lexicon, refitted=None)
        before = replace(self, lexicon=carried_only)
        joint = speakers.to_numpyro(self)
        return replace(joint, prior=speakers.to_numpyro(before).fn)
