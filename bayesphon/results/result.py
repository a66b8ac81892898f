"""The common shape of results. They are plain data, so a loaded one can do all a fresh one can."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted
from bayesphon.results.display import formatted, html_table
from bayesphon.results.parts import PaperTable, Section, Table

if TYPE_CHECKING:
    from xarray import DataTree

_SHOWN_ROWS = 40
# Enough to put the Monte Carlo error of an interval's end near 1.5% of its width.
PREDICTION_DRAWS = 2000
CLASSES: dict[tuple[str, str], type["Result"]] = {}  # every subclass, by its kind and name


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The outcome of an analysis.

    A subclass declares a kind of result, and is then saved, loaded, reported and exported like any
    other. It sets the class attributes, and may override `findings`, `sections`, `methods`,
    `stated` and `for_paper`. Those may use the fields alone, since nothing else is saved.

    Attributes:
        settings: What was asked for.
        facts: Single figures, such as `log_likelihood` or `log_evidence`.
        tables: DataFrames by name. Each is saved as NAME.csv, and the first is the `summary()`.
        posterior: The draws as a DataTree for ArviZ, if anything was sampled.
        texts: Other files, by file name.
        versions: For a loaded result, those of the libraries that made it.
        constants: What `stated` gave when the result was made.
        kind: For the class, a word for what it is.
        title: For the class, the heading of its report.
        captions: For the class, the tables that it may have, each with its caption in a paper. A
            blank one leaves the table out of the paper.
        text_files: For the class, the `texts` that it may have.
        command: For the class, the command that makes it.
    """

    kind: ClassVar[str] = "result"
    title: ClassVar[str] = "Results"
    captions: ClassVar[Mapping[str, str]] = {}
    text_files: ClassVar[tuple[str, ...]] = ()
    command: ClassVar[str] = ""

    settings: dict[str, Any]
    facts: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    posterior: "DataTree | None" = None
    texts: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)

    def __init_subclass__(cls) -> None:
        known = CLASSES.get((cls.kind, cls.__name__), cls)
        if known.__module__ != cls.__module__ and known.__module__.startswith("bayesphon."):
            raise InputError(
                f"bayesphon has a result class '{cls.__name__}' of the kind '{cls.kind}', and "
                "saved results are told apart by those two. Give yours another name, or another "
                "`kind`."
            )
        CLASSES[cls.kind, cls.__name__] = cls

    def __post_init__(self) -> None:
        if not self.versions:  # a loaded result has its own
            object.__setattr__(self, "constants", self.stated() | self.constants)

    def stated(self) -> dict[str, Any]:
        """Today's values of the constants that `methods` states, which reads them from `constants`.

        They are saved, so the methods stay true when a later version has other values.
        """
        return {}

    def summary(self) -> pd.DataFrame:
        """The main table."""
        return next(iter(self.tables.values())).copy()

    def findings(self) -> list[str]:
        """What was found, in a few plain sentences."""
        return []

    def methods(self) -> list[str]:
        """How it was made, in Markdown sentences for a paper."""
        return []

    def sections(self) -> list[Section]:
        """The report, below its findings. By default a section for each table."""
        return [
            Section(name.capitalize(), [Table(table, name, folded=False, labels=table.columns)])
            for name, table in self.tables.items()
        ]

    def paper_tables(self) -> list[PaperTable]:
        """The tables that an export has, in the result's own order."""
        found = []
        for name, table in self.tables.items():
            if len(table) and self.captions.get(name) != "":
                found += self.for_paper(name, table)
        return found

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        """One table, as any number for a paper. One that is not declared stays as it is."""
        if name not in self.captions:
            return [PaperTable.as_it_is(name, table)]
        return [PaperTable.tidied(name, self.captions[name], table)]

    def printed(self) -> pd.DataFrame:
        """The part of the main table that is worth a screen."""
        table = self.summary().drop(columns=["sd"], errors="ignore")
        if "identified" in table and (table["identified"] == "yes").all():
            return table.drop(columns="identified")
        return table

    def printed_tables(self) -> list[pd.DataFrame]:
        """That, and any others that belong on the same screen."""
        return [self.printed()]

    def __repr__(self) -> str:
        lines = []
        for table in self.printed_tables():
            lines += [formatted(table.head(_SHOWN_ROWS)).to_string(index=False), *_rest(table), ""]
        return "\n".join([*lines, *self.findings()]).rstrip()

    def _repr_html_(self) -> str:
        """For notebooks. The classes keep a label's $ signs from being read as mathematics."""
        body = ""
        for table in self.printed_tables():
            body += html_table(table.head(_SHOWN_ROWS)) + _paragraphs(_rest(table))
        body += _paragraphs(self.findings())
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def draws(self, name: str, most: int | None = None, group: str = "posterior") -> np.ndarray:
        """A variable's draws with the chains end to end, evenly thinned to at most `most`."""
        if self.posterior is None:
            raise AttributeError("This result has no draws. Fit without method='map'.")
        return draws_in(self.posterior[group], name, most)


CLASSES[Result.kind, "Result"] = Result


def draws_in(group: Any, name: str, most: int | None) -> np.ndarray:
    """The same, from one group of a DataTree."""
    values = group[name].to_numpy()
    return thin(values.reshape(-1, *values.shape[2:]), most)


def _rest(table: pd.DataFrame) -> list[str]:
    hidden = len(table) - _SHOWN_ROWS
    return [f"... and {counted(hidden, 'more row')}"] if hidden > 0 else []


def _paragraphs(texts: list[str]) -> str:
    return "".join(f"<p>{html.escape(text)}</p>" for text in texts)


def thin(draws: np.ndarray, most: int | None) -> np.ndarray:
    """At most `most` evenly spaced draws."""
    if most is None or len(draws) <= most:
        return draws
    return draws[np.linspace(0, len(draws) - 1, most).astype(int)]
