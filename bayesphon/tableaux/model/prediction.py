"""Predictions from a fitted grammar's draws, for people and items that are known or new."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.results.result import PREDICTION_DRAWS
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.counts import Counts
from bayesphon.tableaux.model.design import Design, Parameters
from bayesphon.tableaux.model.family import MAXENT, Family
from bayesphon.tableaux.model.layout import POOLED, Adjustment, Layout, numbered
from bayesphon.tableaux.model.speakers import CANDIDATE_SHARE, parameters_from
from bayesphon.tableaux.variation import Variation

_MOST_CELLS = 40_000_000  # candidates times draws
_LEAST_DRAWS = 200


@dataclass(frozen=True)
class Fitted:
    """Draws of a model's sites, each [draw, ...], with the labels of their groups and items."""

    values: Mapping[str, np.ndarray]
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    variation: Variation = POOLED
    family: Family = MAXENT

    def layout(self, tableaux: Tableaux) -> Layout:
        return Layout(tableaux, self.variation, self.family)

    def parameters(self, layout: Layout, rng: np.random.Generator) -> Parameters:
        """Known labels get their own effects, and each other label a new one for each draw."""
        values = dict(self.values)

        def extend(site: str, axis: str, wanted: Sequence[str], new: np.ndarray) -> None:
            """Give a site the `new` [draw, label, ...] values, except for the labels it has."""
            position = pd.Index(self.labels.get(axis, [])).get_indexer(wanted)
            known = position >= 0
            if known.any():
                new[:, known] = self.values[site][:, position[known]]
            values[site] = new

        def noise(spread: np.ndarray, count: int) -> np.ndarray:
            draws, *terms = spread.shape
            return spread[:, None] * rng.standard_normal((draws, count, *terms))

        for number, grouping in enumerate(self.variation.groupings):
            levels = layout.levels[number]
            axis = numbered("group", number)
            spread = values[numbered("spread", number)]
            weights = self.around(spread[:, None], noise(spread, len(levels)))
            extend(numbered("group_weight", number), axis, levels, weights)
            if grouping.slopes:
                slope_spread = values[numbered("slope_spread", number)]
                deviations = noise(slope_spread, len(levels))
                extend(numbered("slope_deviation", number), axis, levels, deviations)
        if self.variation.has_item_effects:
            spread = CANDIDATE_SHARE * values["item_spread"]
            effects = noise(spread, len(layout.item_candidates))
            extend("item_effect", "item_candidate", layout.item_labels, effects)
        return parameters_from(layout, values)

    def own_rates(self, rng: np.random.Generator) -> Adjustment | None:
        """What turns a grammar's probabilities into a new item's, if items vary by a Dirichlet."""
        if not self.variation.dirichlet:
            return None

        def adjust(piece: Design, log_p: np.ndarray) -> np.ndarray:
            unanswered = Counts.of(piece.outcome_tableau, np.zeros(len(log_p)), self.variation)
            return unanswered.distribution(log_p.T, self.values).own_log_p(rng).T

        return adjust

    def around(self, spread: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """New groups' [draw, level, constraint] weights, from normal deviations."""
        return self.values["weight"][:, None] + deviations


def predictions(
    layout: Layout, parameters: Parameters, adjust: Adjustment | None = None
) -> pd.DataFrame:
    """Observed against predicted shares, with intervals if there are several draws."""
    draws = parameters.weights.shape[-1]
    quantiles = INTERVAL if draws > 1 else ()
    parts = []
    for piece, log_p in layout.design.pieces(parameters):
        p = np.exp(log_p)
        own = p if adjust is None else np.exp(adjust(piece, log_p))
        limits = _quantiles(own, quantiles)
        parts.append(np.column_stack([p.mean(axis=1), *limits]))
    summaries = np.concatenate(parts)[layout.position].T
    columns = dict(zip(("predicted", "low", "high"), summaries, strict=False))
    return layout.tableaux.outcomes().assign(**columns)


def _quantiles(values: np.ndarray, levels: Sequence[float]) -> Iterator[np.ndarray]:
    """`np.quantile` of each row, which is several times slower than sorting."""
    ordered = np.sort(values, axis=1)
    last = values.shape[1] - 1
    for level in levels:
        place, fraction = divmod(level * last, 1)
        below = ordered[:, int(place)]
        above = ordered[:, int(place) + 1]
        yield below + fraction * (above - below)


def draws_to_predict(tableaux: Tableaux) -> int:
    """How many draws a prediction uses: fewer for very many candidates."""
    return int(np.clip(_MOST_CELLS // len(tableaux.rows), _LEAST_DRAWS, PREDICTION_DRAWS))


def fitted_predictions(layout: Layout, parameters: Parameters) -> pd.DataFrame:
    """Predictions for the data that were fitted.

    Items' own effects hide a grammar's misses, so it is also shown without them.
    """
    table = predictions(layout, parameters)
    if parameters.item_effects is not None:
        pieces = layout.design.pieces(parameters._replace(item_effects=None))
        means = [np.exp(log_p).mean(axis=1) for _, log_p in pieces]
        table["without_item"] = np.concatenate(means)[layout.position]
    return table


def log_likelihood_at(layout: Layout, values: Mapping[str, np.ndarray]) -> float:
    """With independent observations, at the means of some [draw, ...] values."""
    means = {name: draws.mean(axis=0, keepdims=True) for name, draws in values.items()}
    log_p = layout.log_probabilities(parameters_from(layout, means))[:, 0]
    return float(layout.tableaux.frequency @ log_p)
