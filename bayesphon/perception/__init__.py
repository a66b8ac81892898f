"""The generalized context model of confusions, and similarities turned into priors."""

from bayesphon.perception.bias import mean_bias, read_changes, sigma_bias
from bayesphon.perception.gcm import GCM
from bayesphon.perception.reading import read_confusions, read_stimuli

__all__ = ["GCM", "mean_bias", "read_changes", "read_confusions", "read_stimuli", "sigma_bias"]
