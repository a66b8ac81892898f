"""The generalized context model (Nosofsky 1986), as in Wilson's (2006) equations 1 to 3."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
from scipy.special import gammaln

from bayesphon.errors import InputError, check_choice, listing, suggestion
from bayesphon.files import Source
from bayesphon.model import Model, fingerprint
from bayesphon.perception.reading import Confusions, Stimuli, read_confusions, read_stimuli

DECAYS = ("exponential", "gaussian")
_CONCENTRATION = 2.0  # nearly flat on a simplex, but with its mode inside
_SCALE = (np.log(2.0), 1.0)  # sounds one standard deviation apart are confused a tenth as often as they are recognised
_UNTESTED_BIAS_SD = 0.75  # the spread of the log of one element of that Dirichlet
_ROUNDING = 1e-4  # the tip of the distance is rounded off over this length, so that it has a gradient
_STARTS = 20  # positions can be ordered in many ways, and each may be a mode


class Similarities(Mapping[tuple[str, str], Any]):
    """b·eta by (stimulus, response)."""

    def __init__(self, matrix: jax.Array, items: list[str]) -> None:
        self._matrix, self._index = matrix, {item: i for i, item in enumerate(items)}

    def __getitem__(self, pair: tuple[str, str]) -> jax.Array:
        return self._matrix[self._index[pair[0]], self._index[pair[1]]]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((a, b) for a in self._index for b in self._index)

    def __len__(self) -> int:
        return len(self._index) ** 2


class GCM:
    """A model of a confusion matrix.

        distance(i, j) = scale · (Σ attention · |x_i - x_j|^r)^(1/r)
        eta(i, j) = exp(-distance), or exp(-distance²) with Gaussian decay
        P(response j | stimulus i) ∝ bias_j · eta(i, j), among the responses on offer

    Each dimension is standardised by its known values, so its unit does not matter.

    Args:
        confusions: A path, a DataFrame, or what `read_confusions` returned.
        stimuli: Likewise for the dimensions. Blanks are estimated. Without it, all dimensions are latent.
        dimensions: How many latent dimensions there are without `stimuli`; by default 2.
        r: 2 for Euclidean distance, 1 for city-block.
        decay: "exponential" or "gaussian".
        priors: Replacements for the distributions of `scale`, `attention`, `bias` and (standardised) `position`.
            A wholly blank dimension's name may map to a NumPyro function that returns each stimulus' position.
    """

    def __init__(
        self,
        confusions: Source | Confusions,
        stimuli: Source | Stimuli | None = None,
        *,
        dimensions: int | None = None,
        r: int = 2,
        decay: str = "exponential",
        priors: Mapping[str, dist.Distribution | Callable[[], Mapping[str, Any]]] | None = None,
    ) -> None:
        check_choice("decay", decay, DECAYS)
        if r not in (1, 2):
            raise InputError(f"The Minkowski r is {r}. Give 1 (city-block) or 2 (Euclidean).")
        self.confusions, self.r, self.decay = read_confusions(confusions), r, decay
        self.stimuli = _stimuli_for(self.confusions, stimuli, dimensions)
        positions = self.stimuli.positions
        self.items, self.dimensions = positions.index.tolist(), positions.columns.tolist()
        self.responses = [item for item in self.items if item in self.confusions.counts.columns]
        self.counts = self.confusions.counts.reindex(index=self.items, columns=self.items).to_numpy(float)
        self._centre, spread = positions.mean().fillna(0).to_numpy(), positions.std(ddof=0).to_numpy()
        self._anchored = positions.nunique().to_numpy() > 1  # else positions can shift or reflect unseen
        self._spread = np.where(self._anchored, spread, 1.0)
        self._known = (positions.to_numpy(float) - self._centre) / self._spread

        latent = [name for name in self.dimensions if positions[name].isna().all()]
        self.priors: dict[str, Any] = {
            "scale": dist.LogNormal(*_SCALE),
            "attention": dist.Dirichlet(np.full(len(self.dimensions), _CONCENTRATION)),
            "bias": dist.Dirichlet(np.full(len(self.responses), _CONCENTRATION)),
            "position": dist.Normal(0.0, 1.0),
        }
        self._functions = {}
        for name, prior in (priors or {}).items():
            check_choice("GCM prior", name, [*self.priors, *latent])
            if not isinstance(prior, dist.Distribution) and name in latent:
                self._functions[name] = prior
            elif (
                isinstance(prior, dist.Distribution)
                and name in self.priors
                and prior.shape() == self.priors[name].shape()
            ):
                self.priors[name] = prior
            else:
                wanted = f"a distribution of shape {self.priors[name].shape()}" if name in self.priors else "a function"
                raise InputError(f"The GCM prior '{name}' must be {wanted}.")
        self._interchangeable = [self.dimensions.index(name) for name in latent if name not in self._functions]
        self._symmetric = "position" not in (priors or {})
        self.n_blocks, self._block = _blocks(~np.isnan(self.counts))
        self._blank = np.argwhere(np.isnan(self._known) & ~positions.columns.isin(self._functions))

    def __repr__(self) -> str:
        lines = [f"GCM of {self.confusions.source}: r = {self.r}, {self.decay} decay, on {', '.join(self.dimensions)}"]
        return "\n".join(lines + [f"  {name}: {text}" for name, text in self.describe_priors().items()])

    def describe_priors(self) -> dict[str, str]:
        def text(prior: dist.Distribution) -> str:
            values = (np.unique(np.round(getattr(prior, name), 3)) for name in prior.arg_constraints)
            return f"{type(prior).__name__}({', '.join(' '.join(f'{x:g}' for x in value) for value in values)})"

        functions = {name: f"from {getattr(fn, '__name__', 'a function')}" for name, fn in self._functions.items()}
        return {name: text(prior) for name, prior in self.priors.items()} | functions

    def model(self, fn: Callable[..., Any] | None = None) -> Model:
        """The labelled model of the confusions; or of `fn`, a prior function that calls `similarities`."""
        pairs = ["stimulus", "response"]
        dims = {
            "attention": ["dimension"],
            "bias": ["offered"],
            "position": ["blank"],
            "similarity": pairs,
            "distance": pairs,
        }
        blanks = [f"{self.items[i]} {self.dimensions[m]}" for i, m in self._blank if self._anchored[m]]
        coords = {"dimension": self.dimensions, "offered": self.responses, "blank": blanks} | dict.fromkeys(
            pairs, self.items
        )
        starts = _STARTS if len(self._blank) else 1
        return Model(fn or self.similarities, dims, coords, starts, fingerprint(self.items, self.counts))

    def similarities(self) -> Similarities:
        """Inside a NumPyro model: sample the parameters, observe the confusions, and return b·eta."""
        scale = numpyro.sample("scale", self.priors["scale"])
        attention, log_bias, x = self._attention(), self._log_bias(), self._positions()
        gaps = x[:, None] - x[None]
        if self.r == 1:
            distance = scale * ((jnp.hypot(gaps, _ROUNDING) - _ROUNDING) @ attention)
        else:
            distance = scale * (jnp.sqrt(gaps**2 @ attention + _ROUNDING**2) - _ROUNDING)
        distance = numpyro.deterministic("distance", jnp.where(np.eye(len(x), dtype=bool), 0.0, distance))
        log_similarity = log_bias - (distance if self.decay == "exponential" else distance**2)
        log_p = jax.nn.log_softmax(jnp.where(self.offered(), log_similarity, -1e30), axis=1)
        numpyro.factor("confusions", jnp.vdot(np.nan_to_num(self.counts), log_p) + self.log_coefficient())
        return Similarities(numpyro.deterministic("similarity", jnp.exp(log_similarity)), self.items)

    def offered(self) -> np.ndarray:
        """Which responses compete, as [stimulus, response]. For a stimulus that was never tested, all do."""
        offered = ~np.isnan(self.counts)
        return offered | ~offered.any(axis=1, keepdims=True)

    def log_coefficient(self) -> float:
        """The log of the rows' multinomial coefficients."""
        counts = np.nan_to_num(self.counts)
        return float(gammaln(counts.sum(axis=1) + 1).sum() - gammaln(counts + 1).sum())

    def _attention(self) -> jax.Array:
        attention = numpyro.sample("_attention", self.priors["attention"]) if len(self.dimensions) > 1 else jnp.ones(1)
        # Latent dimensions can trade places unseen, so they are reported from the most attended to the least.
        swappable = np.array(self._interchangeable, int)
        numpyro.deterministic("attention", attention.at[swappable].set(-jnp.sort(-attention[swappable])))
        return attention

    def _log_bias(self) -> jax.Array:
        values = dict(zip(self.responses, jnp.log(numpyro.sample("bias", self.priors["bias"])), strict=True))
        if others := [item for item in self.items if item not in values and item not in self.stimuli.bias_like]:
            typical = dist.Normal(-np.log(len(values)), _UNTESTED_BIAS_SD).expand([len(others)]).to_event(1)
            values |= dict(zip(others, numpyro.sample("_untested_bias", typical), strict=True))
        return jnp.array([values[self.stimuli.bias_like.get(item, item)] for item in self.items])

    def _positions(self) -> jax.Array:
        x = jnp.asarray(np.nan_to_num(self._known))
        if len(self._blank):
            rows, columns = self._blank.T
            values = numpyro.sample("_position", self.priors["position"].expand([len(rows)]).to_event(1))
            x = x.at[rows, columns].set(values)
            if (shown := self._anchored[columns]).any():
                numpyro.deterministic("position", (self._centre[columns] + self._spread[columns] * values)[shown])
        if self.n_blocks > 1 and self._interchangeable and self._symmetric:
            # Each block can be mirrored on a latent dimension without changing anything that was observed. Chains
            # cannot cross between mirror images, so a coin that is free to flip chooses among them.
            coins = dist.Normal().expand([self.n_blocks, len(self._interchangeable)]).to_event(2)
            signs = jnp.where(numpyro.sample("_mirror", coins) < 0, -1.0, 1.0)
            x = x.at[:, self._interchangeable].multiply(jnp.where(self._block[:, None] < 0, 1.0, signs[self._block]))
        for name, function in self._functions.items():
            placed = function()
            if missing := [item for item in self.items if item not in placed]:
                raise InputError(f"The function for '{name}' gives no position for {listing(missing)}. Return all.")
            x = x.at[:, self.dimensions.index(name)].set(jnp.array([placed[item] for item in self.items]))
        return x


def _blocks(offered: np.ndarray) -> tuple[int, np.ndarray]:
    """How many sets of sounds were only ever tested among themselves, and each sound's set (-1 if untested)."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    tested = offered.any(axis=0) | offered.any(axis=1)
    block = np.full(len(offered), -1)
    count, block[tested] = connected_components(offered[np.ix_(tested, tested)], directed=False)
    return int(count), block


def _stimuli_for(confusions: Confusions, source: Source | Stimuli | None, dimensions: int | None) -> Stimuli:
    labels = list(dict.fromkeys([*confusions.counts.index, *confusions.counts.columns]))
    if source is None:
        count = min(2, len(labels) - 1) if dimensions is None else dimensions
        if not 1 <= count < len(labels):
            raise InputError(f"{len(labels)} sounds can lie in 1 to {len(labels) - 1} dimensions, not {count}.")
        deaf = [name for name in confusions.counts.index if name not in confusions.counts.columns]
        unused = [name for name in confusions.counts.columns if name not in confusions.counts.index]
        if deaf and unused:
            raise InputError(
                f"{confusions.source}: the stimulus '{deaf[0]}' has no column, and the response '{unused[0]}' no row. "
                "If they are one sound, label them alike; if not, list both in a stimuli file."
            )
        return Stimuli(pd.DataFrame(np.nan, labels, [f"latent {m + 1}" for m in range(count)]), {}, "")
    if dimensions is not None:
        raise InputError("With a stimuli file, add a blank column for each latent dimension instead of a number.")
    stimuli = read_stimuli(source)
    known = stimuli.positions.index.tolist()
    for label in labels:
        if label not in known:
            raise InputError(
                f"{confusions.source}: '{label}' has no row in {stimuli.source}. "
                f"{suggestion(label, [name for name in known if name not in labels] or known)}"
            )
    for item, like in stimuli.bias_like.items():
        if item in confusions.counts.columns or like not in confusions.counts.columns:
            raise InputError(
                f"{stimuli.source}: '{item}' cannot take its bias from '{like}'. 'bias_like' is for a sound that was "
                "never a response, and names one that was."
            )
    return stimuli
