"""Self-contained HTML reports. `Page`, `Section`, `Table` and `plot` also build your own."""

from collections.abc import Callable
from typing import Any

from bayesphon.report import (
    choices,
    comparisons,
    confusions,
    evaluations,
    forms,
    grammars,
    phonotactics,
    ratings,
)
from bayesphon.report.common import settings_section
from bayesphon.report.page import Page, Picture, Section, Table, plot
from bayesphon.results import Result

__all__ = ["Page", "Picture", "Section", "Table", "page_for", "plot"]


def _tables(result: Result) -> list[Section]:
    """Their columns may be the user's constraints, so the headings stay as they are."""
    return [
        Section(name.capitalize(), [Table(table, name, folded=False, labels=table.columns)])
        for name, table in result.tables.items()
    ]


_PAGES: dict[str, tuple[str, Callable[[Any], list[Section]]]] = {
    "result": ("Results", _tables),
    "fit": ("A grammar's weights", grammars.fit_sections),
    "prediction": ("Predictions", grammars.prediction_sections),
    "comparison": ("Hypotheses compared", comparisons.sections),
    "gcm": ("Perceptual similarities", confusions.sections),
    "phonotactics": ("A phonotactic grammar", phonotactics.grammar_sections),
    "scores": ("Scored words", phonotactics.score_sections),
    "evaluation": ("A grammar and its baselines", evaluations.sections),
    "chart": ("A feature chart", phonotactics.chart_sections),
    "syllables": ("Syllabified words", _tables),
    "ratings": ("Ratings", ratings.sections),
    "selection": ("Which constraints?", choices.selection_sections),
    "validation": ("Cross-validation", choices.validation_sections),
    "plan": ("Planning an experiment", choices.plan_sections),
    "tableaux": ("Tableaux from forms", forms.tableaux_sections),
    "stimuli": ("Matched nonce words", forms.stimuli_sections),
}


def page_for(result: Result) -> Page:
    """Lay out a result's standard report.

    Returns:
        A `Page`, whose `html()` is what `save` writes.
    """
    title, sections = _PAGES[result.kind]
    return Page(title, result.findings(), [*sections(result), settings_section(result)])
