"""Distributions on constraint weights, keyed by constraint name."""

from bayesphon.kit.priors.binding import JointPrior, Prior, WeightPrior, bind
from bayesphon.kit.priors.named import Priors, normal
from bayesphon.kit.priors.read import read_priors

__all__ = ["JointPrior", "Prior", "Priors", "WeightPrior", "bind", "normal", "read_priors"]
