"""Cross-validating priors on tableaux, by token, tableau or participant."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon import progress
from bayesphon.analyses.estimation import choose_method, estimate
from bayesphon.errors import InputError, check_choice
from bayesphon.files import Source
from bayesphon.inference import Sampling
from bayesphon.inference.mode import check_seed
from bayesphon.inference.validation import leave_one_out, log_mean, total_and_error
from bayesphon.priors import JointPrior, Prior, normal
from bayesphon.results import Result
from bayesphon.tableaux import Tableaux, read_tableaux
from bayesphon.tableaux.likelihood import subset
from bayesphon.tableaux.models import Pooled, bind_to, require_frequencies
from bayesphon.tableaux.prediction import pieces

UNITS = ("token", "tableau", "participant")
_CHUNK = 1000  # units whose log-likelihoods are held at once


class Validation(Result):
    """Priors ranked by how well they predict held-out data. Its tables are `validation` and `units`."""

    kind = "validation"

    def findings(self) -> list[str]:
        table, folds = self.tables["validation"], self.settings["folds"]
        best, how = table.iloc[0], f"{folds}-fold" if folds else "leave-one-out"
        said = [
            f"By {how} cross-validation over {self.facts['units']:,} {self.settings['unit']} units, "
            f"'{best['hypothesis']}' "
            f"gives held-out data a log probability (elpd) of {best['elpd']:.2f} ± {best['se']:.2f}. Higher is better."
        ]
        if len(table) > 1:
            second = table.iloc[1]
            clear = (
                "a clear gap" if -second["difference"] > max(2 * second["difference_se"], 4) else "too close to call"
            )
            said.append(
                f"The next best, '{second['hypothesis']}', is {-second['difference']:.2f} ± "
                f"{second['difference_se']:.2f} behind: {clear}."
            )
        return said


def normal_grid(mu: Sequence[float], sigma: Sequence[float], *, allow_negative: bool = False) -> dict[str, Prior]:
    """A named `normal` prior for every pair of a mu and a sigma, for `cross_validate` or `compare`."""
    return {f"mu {m:g}, sigma {s:g}": normal(m, s, allow_negative=allow_negative) for m in mu for s in sigma}


def cross_validate(
    tableaux: Source | Tableaux,
    priors: Mapping[str, Prior] | None = None,
    *,
    unit: str,
    folds: int | None = None,
    method: str | None = None,
    **options: Unpack[Sampling],
) -> Validation:
    """Estimate how well one grammar predicts data that it has not seen, under each of some priors.

    Args:
        tableaux: The data.
        priors: Each hypothesis' name and prior. By default, just the default prior.
        unit: What is held out: a "token" (one response), a "tableau" (every response to one input) or a "participant".
        folds: Deal the units into this many folds. By default each is left out alone, by PSIS, with a refit wherever
            that is unreliable.
        method: How each fold is fitted: "map" (the default) or "nuts". Leave-one-out always samples.
        options: `seed`, `chains`, `draws` and `max_draws`, as for `sample`.
    """
    tableaux = read_tableaux(tableaux)
    require_frequencies(tableaux)
    check_choice("unit", unit, UNITS)
    bound = {name: bind_to(tableaux, prior) for name, prior in (priors or {"default prior": None}).items()}
    units = _Units(tableaux, unit, options)
    if not 2 <= (2 if folds is None else folds) <= units.repeats.sum():
        raise InputError(
            f"{tableaux.source}: there are {units.repeats.sum():g} {unit} units. Use 2 to that many folds."
        )
    if folds is None and (method == "map" or any(prior.flat for prior in bound.values())):
        raise InputError("Leave-one-out needs a posterior, so finite sigmas and the method 'nuts'. Or give --folds.")
    held = None if folds is None else units.deal(folds, np.random.default_rng(check_seed(options.get("seed", 0))))
    rows, details, values = [], [], []
    for name, prior in bound.items():
        with progress.stage(name):
            if held is None:
                density, shapes, refitted = units.leave_one_out(prior.joint)
                weights, detail = units.repeats, {"elpd": density, "pareto_k": shapes, "refitted": refitted}
            else:
                by_fold = units.k_fold(prior.joint, held, choose_method(method or "map", prior))
                density, weights = by_fold.ravel(), held.ravel()
                detail = {"elpd": (by_fold * held).sum(axis=0) / units.repeats}
        values.append(density)
        details.append(pd.DataFrame({"hypothesis": name, **units.labels, "repeats": units.repeats, **detail}))
        refits = {"refits": int(refitted.sum())} if held is None else {}
        rows.append(
            {"hypothesis": name, **dict(zip(("elpd", "se"), total_and_error(density, weights), strict=True)), **refits}
        )
    table = pd.DataFrame(rows)
    gaps = [total_and_error(density - values[table["elpd"].argmax()], weights) for density in values]
    table[["difference", "difference_se"]] = gaps
    tables = {
        "validation": table.sort_values("elpd", ascending=False, ignore_index=True),
        "units": pd.concat(details, ignore_index=True),
    }
    settings = {
        "tableaux": tableaux.source,
        "unit": unit,
        "folds": folds,
        "method": method or ("map" if folds else "nuts"),
        **options,
    }
    return Validation(settings, {"units": int(units.repeats.sum())}, tables)


class _Units:
    """The distinct units, as counts over the packed outcomes. Identical tokens are one unit with `repeats`."""

    def __init__(self, tableaux: Tableaux, unit: str, options: Sampling) -> None:
        self._pooled, self._options = Pooled(tableaux), options
        seen = tableaux.outcomes().assign(position=self._pooled.position).query("frequency > 0")
        keys = [name for name in ("condition", "input") if name in seen]
        if unit == "token":
            if (seen["frequency"] % 1).any():
                raise InputError(
                    f"{tableaux.source}: the frequency {seen['frequency'][seen['frequency'] % 1 > 0].iloc[0]:g} is not "
                    "a whole number, so there are no tokens to hold out. Give counts, or use the unit 'tableau'."
                )
            keys += ["output", "position"]
        elif unit == "participant":
            keys = [tableaux.label_column("participant")]
        index = seen.groupby(keys, sort=False).ngroup().to_numpy()
        self.labels = dict(seen[keys].drop_duplicates(ignore_index=True).drop(columns="position", errors="ignore"))
        self.repeats = np.bincount(index, seen["frequency"]) if unit == "token" else np.ones(index.max() + 1)
        cells = seen["frequency"].to_numpy() / self.repeats[index], (index, seen["position"])
        self._counts = sparse.csr_array(cells, (len(self.repeats), len(self._pooled.counts)))

    def deal(self, folds: int, rng: np.random.Generator) -> np.ndarray:
        """How many of each unit's repeats each fold holds, as [fold, unit]. Folds are as equal as can be."""
        left, held = self.repeats.astype(np.int64), []
        if left.sum() >= 10**9:
            raise InputError("There are a billion tokens or more, too many to deal into folds. Use the unit 'tableau'.")
        for remaining in range(folds, 0, -1):
            held.append(rng.multivariate_hypergeometric(left, int(left.sum()) // remaining))
            left = left - held[-1]
        return np.array(held, float)

    def leave_one_out(self, prior: JointPrior) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        def refit(unit: int) -> np.ndarray:
            weights = self._fit(prior, np.arange(len(self.repeats)) == unit, "nuts")
            return next(self._log_likelihoods(weights, np.array([unit])))[0]

        everything = self._fit(prior, np.zeros(len(self.repeats)), "nuts")
        return leave_one_out(self._log_likelihoods(everything, np.arange(len(self.repeats))), refit)

    def k_fold(self, prior: JointPrior, held: np.ndarray, method: str) -> np.ndarray:
        """Each unit's log predictive density in each fold that holds it."""
        densities = np.zeros(held.shape)
        for fold, taken in enumerate(held):
            with progress.stage(f"fold {fold + 1} of {len(held)}"):
                parts = self._log_likelihoods(self._fit(prior, taken, method), np.flatnonzero(taken))
                densities[fold, taken > 0] = np.concatenate([log_mean(part) for part in parts])
        return densities

    def _fit(self, prior: JointPrior, without: np.ndarray, method: str) -> np.ndarray:
        counts = np.maximum(self._pooled.counts - without.astype(float) @ self._counts, 0)
        return estimate(self._pooled.model(prior, counts=counts), method, self._options).values["weight"]

    def _log_likelihoods(self, weights: np.ndarray, units: np.ndarray) -> Iterator[np.ndarray]:
        """[unit, draw] arrays. Only the tableaux that a run of units touches are evaluated."""
        for start in range(0, len(units), _CHUNK):
            counts = self._counts[units[start : start + _CHUNK]]
            candidates, outcomes = subset(self._pooled.candidates, counts.indices)
            counts, total, done = counts[:, outcomes].tocsc(), np.zeros((counts.shape[0], len(weights))), 0
            for piece in pieces(candidates, weights):
                total += counts[:, done : done + len(piece)] @ piece
                done += len(piece)
            yield total
