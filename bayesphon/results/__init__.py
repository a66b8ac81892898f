"""What every analysis returns, and how it is kept in a folder."""

from bayesphon.results.result import Result

__all__ = ["Result"]
