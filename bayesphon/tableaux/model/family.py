"""Families of grammar: how weights and violations become candidates' probabilities."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import register_dataclass

from bayesphon.errors import InputError, suggestion
from bayesphon.kit.misuse import explained
from bayesphon.kit.model import static
from bayesphon.runtime.compiling import compiled, compiled_hastily
from bayesphon.runtime.precision import anew, float64, own_precision
from bayesphon.tableaux.model import noisy
from bayesphon.tableaux.model.packing import NEVER, Candidates

if TYPE_CHECKING:
    from bayesphon.tableaux.model.design import Design, Parameters

FAMILIES: dict[str, type["Family"]] = {}
_PROBES = 8  # sets of weights at which a family's derivatives are taken
_TOTAL_ERROR = 0.01  # in the log of a tableau's total, which a numerical integral may have


class Family:
    """How a grammar's weights give each candidate a probability.

    A subclass sets the three attributes, and writes `log_probabilities` for one tableau. It can
    then be given as `family=`, by itself or by its name, to the parts and to every analysis of
    tableaux but a learning experiment. An item's effect is on its candidates' log odds.

    Attributes:
        name: For `family=`, and for saved results. To predict from one, import the class again.
        title: For findings, such as "Stochastic OT".
        description: For the methods, after "We fitted".
    """

    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    item_scale: ClassVar[str] = "log odds"

    def __init_subclass__(cls) -> None:
        name = vars(cls).get("name")
        if name is None:
            return
        if name in FAMILIES and FAMILIES[name].__module__ == __name__:
            raise InputError(f"The family '{name}' is bayesphon's own. Give yours another name.")
        FAMILIES[name] = cls

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def log_probabilities(self, violations: jax.Array, weights: jax.Array) -> jax.Array:
        """One tableau's log probabilities, written with `jax.numpy`.

        Args:
            violations: [candidate, constraint], less the fewest that any candidate has.
            weights: [constraint], with any participant's own deviations.

        Returns:
            A log probability for each candidate, which is minus infinity if it cannot win.
        """
        raise InputError(
            f"{type(self).__name__} needs a method log_probabilities(violations, weights)."
        )

    def described(self) -> dict[str, str]:
        """What a result keeps of the family."""
        title = getattr(self, "title", self.name)
        description = getattr(self, "description", f"a grammar of the family {title}")
        return {"title": title, "description": description, "item_scale": self.item_scale}

    def prepared(self, candidates: Candidates) -> Candidates:
        """The candidates, with anything that the family works out from their violations alone."""
        return _BySize.of(candidates, self)

    def of_rows(self, design: "Design", parameters: "Parameters") -> Any:
        """log P(row | input), as a JAX vector or a NumPy [row, draw] array."""
        candidates = design.candidates
        assert isinstance(candidates, _BySize)
        weights = design.own_weights(parameters)
        log_p: Any
        if weights.ndim == 2:
            log_p = _by_tableau(candidates, weights)
        else:
            log_p = _each_draw(candidates, weights)
        if parameters.item_effects is not None:
            log_p = log_p + parameters.item_effects[design.rows.item_candidate]
        return log_p - candidates.tableaux.repeated(candidates.tableaux.logsumexp(log_p))


class Harmonic(Family):
    """A family that needs only the harmonies, and computes all tableaux at once in JAX or NumPy."""

    def prepared(self, candidates: Candidates) -> Candidates:
        return candidates

    def of_rows(self, design: "Design", parameters: "Parameters") -> Any:
        return self.of_harmonies(design.candidates, design.harmonies(parameters))

    def of_harmonies(self, candidates: Candidates, harmony: Any) -> Any:
        raise NotImplementedError


class MaxEnt(Harmonic):
    """P(row | input) ∝ exp(harmony) (Goldwater and Johnson 2003)."""

    name = "maxent"
    title = "MaxEnt"
    description = (
        "a maximum entropy grammar (Goldwater & Johnson 2003), in which a candidate's probability "
        "is proportional to the exponential of minus its weighted violations"
    )

    def of_harmonies(self, candidates: Candidates, harmony: Any) -> Any:
        tableaux = candidates.tableaux
        return harmony - tableaux.repeated(tableaux.logsumexp(harmony))


class NoisyHG(Harmonic):
    """Exact where two candidates can win, and with up to ten within 0.005."""

    name = "noisy-hg"
    title = noisy.TITLE
    description = (
        "a Noisy Harmonic Grammar (Boersma & Pater 2016), in which each weight gets standard "
        "normal noise and the candidate with the least weighted violations wins"
    )
    item_scale = "harmony differences"

    def prepared(self, candidates: Candidates) -> Candidates:
        return noisy.hulls(candidates)

    def of_harmonies(self, candidates: Candidates, harmony: Any) -> Any:
        return noisy.log_probabilities(candidates, harmony)


MAXENT = MaxEnt()
FamilyLike = str | Family | type[Family]


def as_family(family: FamilyLike) -> Family:
    """A family, from itself, its class or its name."""
    if isinstance(family, str):
        if family not in FAMILIES:
            raise InputError(
                f"Unknown family '{family}'. {suggestion(family, FAMILIES)} A family of your own "
                "is known once its class is imported."
            )
        return FAMILIES[family]()
    kind = family if isinstance(family, type) else type(family)
    if not issubclass(kind, Family) or "name" not in vars(kind):
        raise InputError(
            f"{kind.__name__} is no family. Give a name such as 'maxent', or a subclass of "
            "bayesphon.Family with a `name` of its own."
        )
    if kind.__init__ is not object.__init__:
        raise InputError(
            f"The family '{kind.name}' has an __init__, but a saved result knows it by name alone. "
            "Make its settings class attributes, with a subclass for each choice of them."
        )
    FAMILIES[kind.name] = kind
    return kind()


@register_dataclass
@dataclass(frozen=True)
class _BySize(Candidates):
    """Tableaux of one size are stacked, so that a family can be written for a single one."""

    stacks: tuple[np.ndarray, ...]  # each is [tableau, candidate] rows
    order: np.ndarray  # takes the stacks' rows, end to end, back to their places
    family: Family = static()

    @classmethod
    def of(cls, candidates: Candidates, family: Family) -> "_BySize":
        runs = candidates.tableaux
        sizes = np.bincount(runs.index)
        stacks = tuple(
            runs.starts[sizes == size, None] + np.arange(size) for size in np.unique(sizes)
        )
        order = np.argsort(np.concatenate(stacks, axis=None))
        return cls(candidates.violations, runs, candidates.outcomes, stacks, order, family)

    def part(self, rows: slice) -> "_BySize":
        return self.of(super().part(rows), self.family)

    @property
    def possible(self) -> np.ndarray:
        log_p = _each_draw(self, self._probes())
        totals = self.tableaux.logsumexp(log_p)
        if not np.abs(totals).max() < _TOTAL_ERROR:
            worst = np.exp(totals.flat[np.argmax(np.nan_to_num(np.abs(totals), nan=np.inf))])
            raise InputError(
                f"The family '{self.family.name}' gives a tableau probabilities that add up to "
                f"{worst:.3g}. Its log_probabilities must be the logs of ones that add up to 1."
            )
        return log_p.max(axis=1) > NEVER

    @float64
    def gradients(self) -> np.ndarray:
        """[row, probe, constraint] derivatives of the probabilities by the weights."""
        return np.asarray(_gradients(jax.tree.map(anew, self), self._probes()[0].T)).swapaxes(0, 1)

    def _probes(self) -> np.ndarray:
        shape = (1, self.violations.shape[1], _PROBES)
        return np.random.default_rng(0).uniform(0.5, 2, shape)


def _by_tableau(candidates: _BySize, weights: Any) -> jax.Array:
    """From [row, constraint] weights, which may have one row for all."""
    family = candidates.family
    violations = jnp.asarray(candidates.violations, float)
    weights = jnp.broadcast_to(weights, violations.shape)

    def one(violations: jax.Array, weights: jax.Array) -> jax.Array:
        if len(violations) == 1:
            return jnp.zeros(1)
        with own_precision(), explained(f"The family '{family.name}'"):
            log_p = jnp.asarray(family.log_probabilities(violations, weights))
        if log_p.shape != (len(violations),):
            raise InputError(
                f"The family '{family.name}' gives a shape of {log_p.shape} for a tableau of "
                f"{len(violations)} candidates. Return one log probability for each."
            )
        return jnp.maximum(log_p, NEVER)

    parts = [jax.vmap(one)(violations[rows], weights[rows[:, 0]]) for rows in candidates.stacks]
    return jnp.concatenate([part.ravel() for part in parts])[candidates.order]


@float64
def _each_draw(candidates: _BySize, weights: np.ndarray) -> np.ndarray:
    return np.asarray(_by_draw(jax.tree.map(anew, candidates), weights))


@compiled
def _by_draw(candidates: _BySize, weights: jax.Array) -> jax.Array:
    by_draw = jnp.moveaxis(weights, -1, 0)
    return jax.lax.map(lambda own: _by_tableau(candidates, own), by_draw).T


@compiled_hastily
def _gradients(candidates: _BySize, probes: jax.Array) -> jax.Array:
    return jax.lax.map(jax.jacfwd(lambda own: jnp.exp(_by_tableau(candidates, own))), probes)
