"""The generalized context model (Nosofsky 1986), as in Wilson's (2006) equations 1 to 3."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy.special import gammaln, log_softmax

from bayesphon.errors import InputError, check_choice, listing
from bayesphon.files import Source
from bayesphon.kit.model import Model, fingerprint
from bayesphon.kit.responses import Choices, Menus, Observations
from bayesphon.kit.responses.base import library_of
from bayesphon.perception.read import Confusions, Stimuli, read_confusions, stimuli_for

DECAYS = ("exponential", "gaussian")
_CONCENTRATION = 2.0  # nearly flat on a simplex, but with its mode inside
# A log-normal's parameters. At its median, sounds one standard deviation apart are confused a tenth
# as often as they are recognised.
_SCALE = (np.log(2.0), 1.0)
_UNTESTED_BIAS_SD = 0.75  # the spread of the log of one element of the biases' Dirichlet
_ROUNDING = 1e-4  # the tip of the distance is rounded off over this length, to give it a gradient
_STARTS = 20  # positions can be ordered in many ways, and each may be a mode
_NOT_ON_OFFER = -1e30  # a log similarity. It is finite, so that a count of 0 times it is 0
_UNTESTED = -1  # the block of a sound that was neither a stimulus nor a response


class Similarities(Mapping[tuple[str, str], Any]):
    """b·eta by (stimulus, response)."""

    def __init__(self, matrix: jax.Array, items: list[str]) -> None:
        self._matrix = matrix
        self._index = {item: i for i, item in enumerate(items)}

    def __getitem__(self, pair: tuple[str, str]) -> jax.Array:
        return self._matrix[self._index[pair[0]], self._index[pair[1]]]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return product(self._index, self._index)

    def __len__(self) -> int:
        return len(self._index) ** 2


class ConfusionCounts(Choices):
    """Responses to stimuli by Luce's choice rule. The value is the confusions' `frequency`.

    Args:
        confusions: From `read_confusions`.
        log_similarity: [stimulus, response], in the order of the confusions' `counts`. A response
            is chosen in proportion to its similarity, among those on offer.
    """

    sentence = (
        "Each stimulus' responses were multinomial, in proportion to their similarity to it, among "
        "those on offer."
    )
    pytree_aux_fields = ("confusions",)

    def __init__(self, confusions: Confusions, log_similarity: Any) -> None:
        if not isinstance(confusions, Confusions):
            raise InputError("ConfusionCounts takes what read_confusions gave, and then a matrix.")
        shape = confusions.counts.shape
        if np.shape(log_similarity)[-2:] != shape:
            raise InputError(
                f"ConfusionCounts needs a log similarity for each stimulus and response, {shape}, "
                f"and got the shape {np.shape(log_similarity)}."
            )
        self.confusions = confusions
        xp = library_of(log_similarity)
        competing = xp.where(confusions.offered, log_similarity, _NOT_ON_OFFER)
        log_p = (jax.nn.log_softmax if xp is jnp else log_softmax)(competing, axis=-1)
        menus = Menus.of(np.repeat(np.arange(shape[0]), shape[1]), confusions.frequency)
        super().__init__(menus, log_p.reshape(*log_p.shape[:-2], -1))

    def observations(self, value: np.ndarray) -> Observations:
        """A tested stimulus is one. It is summed up by its right responses, or else its first's."""
        counts = self.confusions.counts
        heard, answered = (np.array(axis, str) for axis in (counts.index, counts.columns))
        kept = np.flatnonzero(self.menus.totals > 0)
        preferred = self.confusions.offered * (1 + (heard[:, None] == answered))
        cells = kept * len(answered) + preferred.argmax(axis=1)[kept]
        every = {"heard": heard.repeat(len(answered)), "answered": np.tile(answered, len(heard))}
        labels = {name: column[cells] for name, column in every.items()}
        return Observations("tested", labels, kept, lambda one: one[..., cells], every)

    def fingerprint(self, value: np.ndarray) -> str:
        counts = self.confusions.counts
        return fingerprint(list(counts.index), list(counts.columns), value)


class GCM:
    """A model of a confusion matrix.

        distance(i, j) = scale · (Σ attention · |x_i - x_j|^r)^(1/r)
        eta(i, j) = exp(-distance), or exp(-distance²) with Gaussian decay
        P(response j | stimulus i) ∝ bias_j · eta(i, j), among the responses on offer

    Each dimension is standardised by its known values, so its unit does not matter.

    Args:
        confusions: A path, a DataFrame, or what `read_confusions` returned.
        stimuli: Likewise for the dimensions. Blanks are estimated. Without it, all dimensions are
            latent.
        dimensions: How many latent dimensions there are without `stimuli`; by default 2.
        r: 2 for Euclidean distance, 1 for city-block.
        decay: "exponential" or "gaussian".
        priors: Replacements for the distributions of `scale`, `attention`, `bias` and
            (standardised) `position`. A wholly blank dimension's name may map to a NumPyro function
            that returns each stimulus' position.

    Attributes:
        items: The labels of all the sounds.
        responses: Those that were responses.
        dimensions: The dimensions' names.
        counts: The confusions as [item, item], with NaN for a response that was not on offer.
        square: The same as `Confusions`.
        n_blocks: How many sets of sounds were only ever tested among themselves.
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
        self.r = r
        self.decay = decay
        self.confusions = read_confusions(confusions)
        self.stimuli = stimuli_for(self.confusions, stimuli, dimensions)

        counts = self.confusions.counts
        positions = self.stimuli.positions
        self.items = positions.index.tolist()
        self.dimensions = positions.columns.tolist()
        self.responses = [item for item in self.items if item in counts.columns]
        square = counts.reindex(index=self.items, columns=self.items)
        self.square = Confusions(square, self.confusions.source)
        self.counts = square.to_numpy(float)
        self.n_blocks, self._block = _blocks(~np.isnan(self.counts))

        # On a dimension without two known values, positions can shift or reflect unseen.
        self._anchored = positions.nunique().to_numpy() > 1
        self._centre = positions.mean().fillna(0).to_numpy()
        self._spread = np.where(self._anchored, positions.std(ddof=0).to_numpy(), 1.0)
        self._known = (positions.to_numpy(float) - self._centre) / self._spread  # [item, dimension]

        self.priors: dict[str, Any] = {
            "scale": dist.LogNormal(*_SCALE),
            "attention": dist.Dirichlet(np.full(len(self.dimensions), _CONCENTRATION)),
            "bias": dist.Dirichlet(np.full(len(self.responses), _CONCENTRATION)),
            "position": dist.Normal(0.0, 1.0),
        }
        self._functions: dict[str, Any] = {}  # by the latent dimension that each one places
        latent = [name for name in self.dimensions if positions[name].isna().all()]
        replacements = priors or {}
        for name, prior in replacements.items():
            self._replace_prior(name, prior, latent)

        self._symmetric = "position" not in replacements
        self._interchangeable = [
            self.dimensions.index(name) for name in latent if name not in self._functions
        ]
        placed = positions.columns.isin(self._functions)
        self._blank = np.argwhere(np.isnan(self._known) & ~placed)  # (item, dimension) pairs

    def _replace_prior(self, name: str, prior: Any, latent: list[str]) -> None:
        """Take a distribution for a parameter, or a function for a latent dimension."""
        check_choice("GCM prior", name, [*self.priors, *latent])
        is_distribution = isinstance(prior, dist.Distribution)
        if name in latent and not is_distribution:
            self._functions[name] = prior
            return
        if name not in self.priors:
            raise InputError(f"The GCM prior '{name}' must be a function.")
        shape = self.priors[name].shape()
        if not is_distribution or prior.shape() != shape:
            raise InputError(f"The GCM prior '{name}' must be a distribution of shape {shape}.")
        self.priors[name] = prior

    def __repr__(self) -> str:
        form = f"r = {self.r}, {self.decay} decay, on {', '.join(self.dimensions)}"
        lines = [f"GCM of {self.confusions.source}: {form}"]
        lines += [f"  {name}: {text}" for name, text in self.describe_priors().items()]
        return "\n".join(lines)

    def describe_priors(self) -> dict[str, str]:
        """Each prior as a short text, such as "Normal(0, 1)", by its parameter or dimension."""
        texts = {name: _describe(prior) for name, prior in self.priors.items()}
        for name, function in self._functions.items():
            texts[name] = f"from {getattr(function, '__name__', 'a function')}"
        return texts

    def model(self, fn: Callable[..., Any] | None = None) -> Model:
        """The labelled `Model` of the confusions; or of `fn`, a prior that calls `similarities`."""
        dims = {
            "attention": ["dimension"],
            "bias": ["offered"],
            "position": ["blank"],
            "similarity": ["stimulus", "response"],
            "distance": ["stimulus", "response"],
        }
        blanks = [
            f"{self.items[item]} {self.dimensions[dimension]}"
            for item, dimension in self._blank
            if self._anchored[dimension]
        ]
        coords = {
            "dimension": self.dimensions,
            "offered": self.responses,
            "blank": blanks,
            "stimulus": self.items,
            "response": self.items,
        }
        starts = _STARTS if len(self._blank) else 1
        observations = fingerprint(self.items, self.counts)
        return Model(fn or self.similarities, dims, coords, starts, observations)

    def similarities(self) -> Similarities:
        """Inside a NumPyro model: sample the parameters, and observe the confusions.

        Returns:
            A mapping from (stimulus, response) to b·eta, for `sigma_bias` or `mean_bias`.
        """
        scale = numpyro.sample("scale", self.priors["scale"])
        attention = self._attention()
        log_bias = self._log_bias()
        x = self._positions()

        distance = scale * _minkowski(x, attention, self.r)
        same = np.eye(len(x), dtype=bool)
        distance = numpyro.deterministic("distance", jnp.where(same, 0.0, distance))
        exponent = distance if self.decay == "exponential" else distance**2
        log_similarity = log_bias - exponent  # [stimulus, response]

        answers = ConfusionCounts(self.square, log_similarity)
        numpyro.factor(
            "confusions", answers.log_prob(self.square.frequency) + self.log_coefficient()
        )
        similarity = numpyro.deterministic("similarity", jnp.exp(log_similarity))
        return Similarities(similarity, self.items)

    def log_coefficient(self) -> float:
        """The log of the rows' multinomial coefficients."""
        counts = np.nan_to_num(self.counts)
        trials = counts.sum(axis=1)
        return float(gammaln(trials + 1).sum() - gammaln(counts + 1).sum())

    def _attention(self) -> jax.Array:
        if len(self.dimensions) > 1:
            attention = numpyro.sample("_attention", self.priors["attention"])
        else:
            attention = jnp.ones(1)
        # Latent dimensions can trade places unseen, so they are reported from the most attended to
        # the least.
        swappable = np.array(self._interchangeable, int)
        descending = -jnp.sort(-attention[swappable])
        numpyro.deterministic("attention", attention.at[swappable].set(descending))
        return attention

    def _log_bias(self) -> jax.Array:
        """For each item. One that was never a response takes another's, or else a typical one."""
        bias_like = self.stimuli.bias_like
        bias = numpyro.sample("bias", self.priors["bias"])
        log_bias = dict(zip(self.responses, jnp.log(bias), strict=True))
        others = [item for item in self.items if item not in log_bias and item not in bias_like]
        if others:
            typical = dist.Normal(-np.log(len(self.responses)), _UNTESTED_BIAS_SD)
            drawn = numpyro.sample("_untested_bias", typical.expand([len(others)]).to_event(1))
            log_bias.update(zip(others, drawn, strict=True))
        return jnp.array([log_bias[bias_like.get(item, item)] for item in self.items])

    def _positions(self) -> jax.Array:
        """Standardised, as [item, dimension]."""
        x = jnp.asarray(np.nan_to_num(self._known))
        if len(self._blank):
            x = self._with_blanks_filled(x)
        if self.n_blocks > 1 and self._interchangeable and self._symmetric:
            x = self._with_blocks_mirrored(x)
        for name, function in self._functions.items():
            placed = function()
            missing = [item for item in self.items if item not in placed]
            if missing:
                raise InputError(
                    f"The function for '{name}' gives no position for {listing(missing)}. "
                    "Return all."
                )
            column = jnp.array([placed[item] for item in self.items])
            x = x.at[:, self.dimensions.index(name)].set(column)
        return x

    def _with_blanks_filled(self, x: jax.Array) -> jax.Array:
        """Sample the blank positions. Those on anchored dimensions are reported, in their units."""
        rows, columns = self._blank.T
        prior = self.priors["position"].expand([len(rows)]).to_event(1)
        values = numpyro.sample("_position", prior)
        x = x.at[rows, columns].set(values)
        shown = self._anchored[columns]
        if shown.any():
            unstandardised = self._centre[columns] + self._spread[columns] * values
            numpyro.deterministic("position", unstandardised[shown])
        return x

    def _with_blocks_mirrored(self, x: jax.Array) -> jax.Array:
        """Each block can be mirrored on a latent dimension without changing what was observed.

        Chains cannot cross between mirror images, so a coin that is free to flip chooses one.
        """
        coins = dist.Normal().expand([self.n_blocks, len(self._interchangeable)]).to_event(2)
        block_signs = jnp.where(numpyro.sample("_mirror", coins) < 0, -1.0, 1.0)
        untested = self._block[:, None] == _UNTESTED
        signs = jnp.where(untested, 1.0, block_signs[self._block])
        return x.at[:, self._interchangeable].multiply(signs)


def _minkowski(x: jax.Array, attention: jax.Array, r: int) -> jax.Array:
    """[item, item] distances between [item, dimension] positions, with their tips rounded off."""
    gaps = x[:, None] - x[None]
    if r == 1:
        return (jnp.hypot(gaps, _ROUNDING) - _ROUNDING) @ attention
    return jnp.sqrt(gaps**2 @ attention + _ROUNDING**2) - _ROUNDING


def _describe(prior: dist.Distribution) -> str:
    """A distribution's name, and the distinct values of each of its parameters."""
    parameters = []
    for name in prior.arg_constraints:
        distinct = np.unique(np.round(getattr(prior, name), 3))
        parameters.append(" ".join(f"{value:g}" for value in distinct))
    return f"{type(prior).__name__}({', '.join(parameters)})"


def _blocks(offered: np.ndarray) -> tuple[int, np.ndarray]:
    """How many sets of sounds were only ever tested among themselves, and each sound's set."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    tested = offered.any(axis=0) | offered.any(axis=1)
    among_tested = offered[np.ix_(tested, tested)]
    block = np.full(len(offered), _UNTESTED)
    count, block[tested] = connected_components(among_tested, directed=False)
    return int(count), block
