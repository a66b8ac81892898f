"""Bayesian MaxEnt phonology. docs/api.md lists these names by task.

The names are in __init__.pyi. They are imported on first use, so that `bayesphon --help` does not
wait for JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
