"""How answers scatter around what a grammar predicts, as NumPyro distributions."""

from bayesphon.kit.responses.base import Observations, Responses
from bayesphon.kit.responses.choices import Choices, Guessing, Menus, Rates, VaryingChoices
from bayesphon.kit.responses.judgements import ChoiceOfTwo, ContinuousRatings, OrderedRatings, YesNo

__all__ = [
    "ChoiceOfTwo",
    "Choices",
    "ContinuousRatings",
    "Guessing",
    "Menus",
    "Observations",
    "OrderedRatings",
    "Rates",
    "Responses",
    "VaryingChoices",
    "YesNo",
]
