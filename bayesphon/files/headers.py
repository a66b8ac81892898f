"""What a column's header says about it."""

import re

_NUMBERED = ("", "id", "no", "nr", "num", "number", "code", "index", "idx", "name")
_PEOPLE = (
    "participant subject subj rater listener respondent informant worker ppt pid prolificpid "
    "speaker"
)
_REMARKS = ("note", "notes", "remark", "remarks", "comment", "comments", "gloss")
_INDEX = re.compile(
    r"(x|v|unnamed:|level|column)?\d*"  # what a program makes up
    r"|(row|line|index|idx|id|no|nr|n°|№|num|number)(id|no|num\w*|s)?"  # what a person types
)
_IGNORE = re.compile(r".*\((ignored?|not used)\)", re.I | re.S)


def numbered_names(*stems: str) -> list[str]:
    """Such as subject, subject_id and SubjectNo, as `header_key` spells them."""
    return [stem + suffix for stem in stems for suffix in _NUMBERED]


PARTICIPANT = [*numbered_names(*_PEOPLE.split()), "participants", "subjects", "subid"]


def header_key(header: str) -> str:
    """The same for `Subject ID`, `subject_id` and R's `subject.id`."""
    return re.sub(r"[\s._#]", "", header.casefold())


def is_index_name(header: str) -> bool:
    """Whether this is what R, pandas, Excel or a person calls a column of row numbers."""
    return bool(_INDEX.fullmatch(header_key(header)))


def is_remark(header: str) -> bool:
    """Whether this heads a column of notes."""
    return header.casefold() in _REMARKS


def is_marked_ignored(header: str) -> bool:
    """Whether the header ends in (ignore), (ignored) or (not used)."""
    return bool(_IGNORE.fullmatch(header))
