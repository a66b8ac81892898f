"""How answers scatter around what a grammar predicts, as NumPyro distributions."""

from bayesphon.responses.base import Responses
from bayesphon.responses.choices import Choices, Guessing, Menus, VaryingChoices
from bayesphon.responses.judgements import ChoiceOfTwo, ContinuousRatings, OrderedRatings, YesNo
from bayesphon.responses.rates import Rates

__all__ = [
    "ChoiceOfTwo",
    "Choices",
    "ContinuousRatings",
    "Guessing",
    "Menus",
    "OrderedRatings",
    "Rates",
    "Responses",
    "VaryingChoices",
    "YesNo",
]
