"""MAP, sampling and evidence for any NumPyro model. Nothing here knows any phonology."""

from bayesphon.inference.evidence.ranking import Evidence, rank
from bayesphon.inference.mode.search import Mode, find_mode, find_modes
from bayesphon.inference.posterior import Posterior, Sampling, sample

__all__ = ["Evidence", "Mode", "Posterior", "Sampling", "find_mode", "find_modes", "rank", "sample"]
