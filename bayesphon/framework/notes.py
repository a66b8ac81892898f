"""What the parts tell `infer` about themselves, while it looks a model over."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpyro

from bayesphon.errors import InputError, listing
from bayesphon.tableaux.model.layout import Layout


@dataclass
class Notes:
    dims: dict[str, Sequence[str]] = field(default_factory=dict)
    coords: dict[str, Sequence[Any]] = field(default_factory=dict)
    starts: int = 0
    own_sites: set[str] = field(default_factory=set)  # whose priors the parts describe
    effects: list[str] = field(default_factory=list)  # sites with a value for each person or item
    priors: dict[str, dict[str, str]] = field(default_factory=dict)  # by site, then constraint
    sentences: list[str] = field(default_factory=list)  # for the methods
    families: list[str] = field(default_factory=list)
    speakers: Layout | None = None

    def axis(self, stem: str, labels: Sequence[Any]) -> str:
        """The name of an axis with these labels: the stem, with a number if it is taken."""
        name = stem
        number = 1
        while list(self.coords.setdefault(name, labels)) != list(labels):
            number += 1
            name = f"{stem}_{number}"
        return name

    def constraint_axis(self, constraints: Sequence[str]) -> str:
        """Weights are matched by place, so the same constraints in two orders are refused."""
        for axis, known in self.coords.items():
            is_reordered = set(known) == set(constraints) and list(known) != list(constraints)
            if axis.startswith("constraint") and is_reordered:
                raise InputError(
                    f"The model has its constraints in two orders ({listing(known, 4)}; and "
                    f"{listing(constraints, 4)}), so weights would meet the wrong violations. "
                    "Reorder one set of tableaux first, as in test.select(training.constraints)."
                )
        return self.axis("constraint", list(constraints))


_notes: ContextVar[Notes | None] = ContextVar("notes", default=None)


@contextmanager
def collecting() -> Iterator[Notes]:
    notes = Notes()
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def current() -> Notes:
    """Those that are being collected; or, in any other run of a model, ones that nobody reads."""
    return _notes.get() or Notes()


@contextmanager
def owning() -> Iterator[dict[str, Any]]:
    """Around a part's sites. It gives their messages, by their names in the whole model."""
    with numpyro.handlers.trace() as sites:
        yield sites
    current().own_sites.update(sites)
