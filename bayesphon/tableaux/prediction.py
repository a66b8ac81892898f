"""Predictions from a fitted grammar's draws, for people and items that it has seen and for new ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.results.result import PREDICTION_DRAWS
from bayesphon.tableaux.counts import log_dirichlet_rates
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.design import Parameters
from bayesphon.tableaux.family import MAXENT, Family
from bayesphon.tableaux.layout import POOLED, Adjustment, Layout, numbered
from bayesphon.tableaux.speakers import CANDIDATE_SHARE, parameters_from
from bayesphon.tableaux.variation import Variation

_MOST_CELLS = 40_000_000  # candidates times draws
_LEAST_DRAWS = 200


@dataclass(frozen=True)
class Fitted:
    """Draws of a model's sites, each [draw, ...], with the labels of the groups and items that they are for."""

    values: Mapping[str, np.ndarray]
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    variation: Variation = POOLED
    family: Family = MAXENT
    floor: np.ndarray | None = None  # in format 1, each group's weights were cut off here

    def layout(self, tableaux: Tableaux) -> Layout:
        return Layout(tableaux, self.variation, self.family)

    def parameters(self, layout: Layout, rng: np.random.Generator) -> Parameters:
        """Known labels get their own effects, and each other label a new one for each draw."""
        values = dict(self.values)

        def extend(site: str, axis: str, wanted: Sequence[str], new: np.ndarray) -> None:
            known = pd.Index(self.labels.get(axis, [])).get_indexer(wanted)
            if (known >= 0).any():
                new[:, known >= 0] = self.values[site][:, known[known >= 0]]
            values[site] = new

        def noise(spread: np.ndarray, count: int) -> np.ndarray:
            return spread[:, None] * rng.standard_normal((len(spread), count, *spread.shape[1:]))

        for number, (grouping, levels) in enumerate(zip(self.variation.groupings, layout.levels, strict=True)):
            axis = numbered("group", number)
            spread = values[numbered("spread", number)]
            weights = self._around(spread[:, None], noise(spread, len(levels)))
            extend(numbered("group_weight", number), axis, levels, weights)
            if grouping.slopes:
                deviations = noise(values[numbered("slope_spread", number)], len(levels))
                extend(numbered("slope_deviation", number), axis, levels, deviations)
        if self.variation.has_item_effects:
            effects = noise(CANDIDATE_SHARE * values["item_spread"], len(layout.item_candidates))
            extend("item_effect", "item_candidate", layout.item_labels, effects)
        return parameters_from(layout, values)

    def own_rates(self, rng: np.random.Generator) -> Adjustment | None:
        """What turns the grammar's probabilities into a new item's, if items vary by a Dirichlet."""
        if not self.variation.dirichlet:
            return None
        return lambda piece, log_p: log_dirichlet_rates(log_p, piece.outcome_tableau, self.values["item_spread"], rng)

    def _around(self, spread: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        population = self.values["weight"][:, None]
        if self.floor is None:
            return population + deviations
        kept = ndtr((population - self.floor) / spread)
        return population - spread * ndtri(kept * ndtr(-deviations / spread))


def predictions(layout: Layout, parameters: Parameters, adjust: Adjustment | None = None) -> pd.DataFrame:
    """Observed against predicted shares, with intervals if there are several draws."""
    quantiles = INTERVAL if parameters.weights.shape[-1] > 1 else ()
    parts = []
    for piece, log_p in layout.design.pieces(parameters):
        p = np.exp(log_p)
        own = p if adjust is None else np.exp(adjust(piece, log_p))
        parts.append(np.column_stack([p.mean(axis=1), *_quantiles(own, quantiles)]))
    columns = np.concatenate(parts)[layout.position].T
    return layout.tableaux.outcomes().assign(**dict(zip(("predicted", "low", "high"), columns, strict=False)))


def _quantiles(values: np.ndarray, levels: Sequence[float]) -> Iterator[np.ndarray]:
    """`np.quantile` of each row, which is several times slower than sorting."""
    ordered = np.sort(values, axis=1)
    for level in levels:
        place, fraction = divmod(level * (values.shape[1] - 1), 1)
        below, above = ordered[:, int(place) : int(place) + 2].T
        yield below + fraction * (above - below)


def draws_to_predict(tableaux: Tableaux) -> int:
    """How many draws a prediction uses: fewer for very many candidates."""
    return int(np.clip(_MOST_CELLS // len(tableaux.rows), _LEAST_DRAWS, PREDICTION_DRAWS))


def fitted_predictions(layout: Layout, parameters: Parameters) -> pd.DataFrame:
    """Predictions for the data that were fitted. Items' own effects hide a grammar's misses, so it is shown without."""
    table = predictions(layout, parameters)
    if parameters.item_effects is not None:
        pieces = layout.design.pieces(parameters._replace(item_effects=None))
        table["without_item"] = np.concatenate([np.exp(log_p).mean(axis=1) for _, log_p in pieces])[layout.position]
    return table


def log_likelihood_at(layout: Layout, values: Mapping[str, np.ndarray]) -> float:
    """With independent observations, at the means of some [draw, ...] values."""
    means = {name: draws.mean(axis=0, keepdims=True) for name, draws in values.items()}
    return float(layout.tableaux.frequency @ layout.log_probabilities(parameters_from(layout, means))[:, 0])
