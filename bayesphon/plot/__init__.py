"""The reports' figures, for a paper. Each takes a result, and returns a matplotlib Figure.

One that has a single panel also takes `ax`, to draw among your own. Series differ in shape or
dashes as well as in colour, so they can be printed in grey. Save one with `figure.savefig`.
"""

from bayesphon.plot.agreement import observed_against_predicted
from bayesphon.plot.chains import parameters, traces
from bayesphon.plot.comparisons import bayes_factors, held_out, power, sensitivity
from bayesphon.plot.experiments import bias, conditions, learning_curves
from bayesphon.plot.grammars import group_weights, shifts, spreads, weights
from bayesphon.plot.perception import confusions, similarities
from bayesphon.plot.phonotactics import baselines, growth, penalties, violations
from bayesphon.plot.rating import constraint_effects, factors, ratings

__all__ = [
    "baselines",
    "bayes_factors",
    "bias",
    "conditions",
    "confusions",
    "constraint_effects",
    "factors",
    "group_weights",
    "growth",
    "held_out",
    "learning_curves",
    "observed_against_predicted",
    "parameters",
    "penalties",
    "power",
    "ratings",
    "sensitivity",
    "shifts",
    "similarities",
    "spreads",
    "traces",
    "violations",
    "weights",
]
