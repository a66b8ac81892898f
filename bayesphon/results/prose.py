"""Figures and labels as they should read in a sentence, and in the Markdown of the methods."""

import re
from collections import defaultdict
from collections.abc import Iterable

from bayesphon.errors import listing
from bayesphon.results.display import plain

_LEAST_SHOWN = 0.001
_LABEL = re.compile(r"([^\[]+)\[(.*)\]")  # a site and its element, as in weight[*Coda]
_MOST_LISTED = 12
_LEAST_ERROR = 0.01  # that two decimals can show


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


def label(text: object) -> str:
    """A user's label as a code span, inside which Markdown reads nothing."""
    text = plain(str(text))
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest + 1)
    return f"{fence} {text} {fence}" if longest or not text else f"{fence}{text}{fence}"


def labels(names: Iterable[object]) -> str:
    spans = list(map(label, names))
    if len(spans) > _MOST_LISTED:
        spans[_MOST_LISTED - 1 :] = [f"{len(spans) - _MOST_LISTED + 1} others"]
    return joined(spans)


def joined(parts: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def with_error(log_evidence: float, error: float) -> str:
    """Such as "3.20 ± 0.01". The error is never shown as 0."""
    return f"{log_evidence:.2f} ± {max(error, _LEAST_ERROR):.2f}"
