"""Praat's text files: an OTGrammar has tableaux, and a PairDistribution their frequencies."""

import re
from collections.abc import Iterator

from bayesphon.errors import InputError
from bayesphon.files import Grid
from bayesphon.files.reading import Text, as_text, grid_of

GRAMMAR = "OTGrammar"
PAIRS = "PairDistribution"
# Only strings, <choices> and numbers that stand alone count. Praat skips all else.
_TOKEN = re.compile(
    r'"(?P<string>(?:[^"]|"")*)"'
    r"|!.*"  # a comment
    r"|<(?P<choice>[^>\n]*)>"
    r"|(?P<number>[-+]?\d\S*)"
    r"|\S+"  # any other word, which is there for the reader
)
_SMALL_CAPITALS = re.compile(r"\\s\{([^}]*)\}")


class _Tokens:
    """A file's tokens, taken in turn. `line` is where the latest one began."""

    def __init__(self, text: Text) -> None:
        self._name = text.origin.name
        self._tokens = self._scan("\n".join(text.lines))
        self.line = 1

    def take(self, kind: str) -> str:
        match = next(self._tokens, None)
        if match is None or match.lastgroup != kind:
            found = "the file ends" if match is None else f"there is {match[0]}"
            raise self.error(f"Praat would have a {kind} here, but {found}")
        return match[kind].replace('""', '"')

    def count(self) -> int:
        number = self.take("number")
        if not number.isdigit():
            raise self.error(f"{number} is not a count")
        return int(number)

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.take("number")

    def finish(self) -> None:
        if next(self._tokens, None):
            raise self.error("there is more here than the file's own counts say")

    def error(self, problem: str) -> InputError:
        return InputError(
            f"{self._name}, line {self.line}: {problem}. Save it again from Praat, as a text file."
        )

    def _scan(self, text: str) -> Iterator[re.Match[str]]:
        position = 0
        for match in _TOKEN.finditer(text):
            if match.lastgroup:
                self.line += text.count("\n", position, match.start())
                position = match.start()
                yield match


def is_praat(content: Text | Grid) -> bool:
    if not isinstance(content, Text):
        return False
    first_line = next(line for line in content.lines if line.strip())
    return "ooTextFile" in first_line


def read_praat(content: Text | Grid, wanted: str) -> Grid:
    """The object as a table: `input`, `output`, and the constraints or a `frequency`."""
    text = as_text(content)
    tokens = _Tokens(text)
    tokens.take("string")  # "ooTextFile"
    kind, _, version = tokens.take("string").partition(" ")
    if kind != wanted:
        raise InputError(
            f"{text.origin.name}: this is Praat's {kind}, where its {wanted} is wanted. "
            f"Give an {GRAMMAR} as the tableaux, and a {PAIRS} with --responses, "
            "each saved in a text file of its own."
        )
    rows = _tableaux(tokens, version) if kind == GRAMMAR else _pairs(tokens)
    cells = []
    lines = []
    for row in rows:
        cells.append(row)
        lines.append(tokens.line)
    tokens.finish()
    return grid_of(text.origin, cells, tuple(lines), "\t")


def _tableaux(tokens: _Tokens, version: str) -> Iterator[list[str]]:
    if version:
        tokens.take("choice")  # the decision strategy
    has_plasticity = version not in ("", "1")
    if has_plasticity:
        tokens.take("number")  # the leak came with it
    names = []
    for _ in range(tokens.count()):
        name = _SMALL_CAPITALS.sub(r"\1", tokens.take("string"))
        names.append(" ".join(name.split()))
        tokens.skip_numbers(2)  # the ranking and the disharmony
        if has_plasticity:
            tokens.take("number")
    yield ["input", "output", *names]
    tokens.skip_numbers(2 * tokens.count())  # fixed rankings
    for _ in range(tokens.count()):
        form = tokens.take("string")
        for candidate in range(tokens.count()):
            output = tokens.take("string") or "∅"
            violations = [tokens.take("number") for _ in names]
            yield [form if candidate == 0 else "", output, *violations]


def _pairs(tokens: _Tokens) -> Iterator[list[str]]:
    yield ["input", "output", "frequency"]
    for _ in range(tokens.count()):
        form = tokens.take("string")
        output = tokens.take("string") or "∅"
        yield [form, output, tokens.take("number")]
