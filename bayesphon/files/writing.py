"""CSV in which a spreadsheet cannot mistake a label for a formula."""

import re

import pandas as pd

# A label that already has apostrophes before a sign gets one more, so that unescaping is exact.
_FORMULA = re.compile(r"'*[=+\-@]")


def escape(label: str) -> str:
    """Put an apostrophe before a leading `=`, `+`, `-` or `@`."""
    return "'" + label if _FORMULA.match(label) else label


def unescape(label: str) -> str:
    """Undo `escape`."""
    return label[1:] if label.startswith("'") and _FORMULA.match(label) else label


def to_csv(frame: pd.DataFrame) -> str:
    """The table as CSV text, without its index."""
    safe = frame.copy(deep=False)
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        escaped = {label: escape(str(label)) for label in frame[column].dropna().unique()}
        safe[column] = frame[column].map(escaped)
    header = [escape(str(name)) for name in frame.columns]
    return safe.to_csv(index=False, header=header, lineterminator="\n")
