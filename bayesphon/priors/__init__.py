"""Distributions on constraint weights, keyed by constraint name."""

from bayesphon.priors.binding import JointPrior, Prior, WeightPrior, bind
from bayesphon.priors.named import Priors, normal
from bayesphon.priors.reading import read_priors

__all__ = ["JointPrior", "Prior", "Priors", "WeightPrior", "bind", "normal", "read_priors"]
