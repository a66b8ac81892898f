"""Figures and labels as they should read in a sentence."""

import re
from collections import defaultdict
from collections.abc import Iterable

from bayesphon.errors import listing

_LEAST_SHOWN = 0.001
_LABEL = re.compile(r"([^\[]+)\[(.*)\]")  # a site and its element, as in weight[*Coda]


def probability(value: float) -> str:
    """To three decimals, but never rounded to 0 or to 1."""
    if value < _LEAST_SHOWN:
        return f"below {_LEAST_SHOWN}"
    if value > 1 - _LEAST_SHOWN:
        return f"above {1 - _LEAST_SHOWN}"
    return f"{value:.3f}"


def p_value(p: float) -> str:
    """Such as "p = 0.046" or "p below 0.001"."""
    figure = probability(p)
    return f"p = {figure}" if figure[0].isdigit() else f"p {figure}"


def parameters_in_words(labels: Iterable[str]) -> str:
    """Such as "the weights of 'Max', 'Dep'", for the labels weight[Max] and weight[Dep]."""
    elements: dict[str, list[str]] = defaultdict(list)
    for label in labels:
        match = _LABEL.fullmatch(label)
        site, element = match.groups() if match else (label, "")
        elements[site].append(element)
    phrases = (_site_in_words(site, names) for site, names in elements.items())
    return " and ".join(dict.fromkeys(phrases))


def _site_in_words(site: str, elements: list[str]) -> str:
    # Raw coordinates are numbered within their site, which would tell a reader nothing.
    if site.startswith("_weight"):
        return "some weights"
    if site.startswith("_"):
        return "some parameters"
    if site in ("weight", "slope"):
        noun = site if len(elements) == 1 else f"{site}s"
        return f"the {noun} of {listing(elements)}"
    if any(elements):
        return f"'{site}' for {listing(elements)}"
    return f"'{site}'"
