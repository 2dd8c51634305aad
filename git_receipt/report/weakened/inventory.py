"""Lists the tests, assertions and skip or focus markers in one version of a file."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from git_receipt.report.weakened import languages

# A statement is known by its start, so that a minified line costs no more than another.
_CHARACTERS = 200
# After this many functions within a test, the last is taken to hold what follows.
_NESTED = 10
_CONDITIONAL_WORD = re.compile(r"(?i)if|unless|importorskip|assume|abledOn|abledFor|When")
_CONDITION = re.compile(r"\b(if|unless|else|elif|except|catch|rescue|case|default|cfg_attr)\b")
# What a formatter may change in a statement.
_LAYOUT = str.maketrans("", "", " \t\n\"'`(),;")


class Item(NamedTuple):
    """A test, an assertion or a marker."""

    line: int
    # The name of the test, or of the definition that holds the item. Empty for the file as a whole.
    owner: str
    # A test's body or an assertion, without its layout, or a marker's word.
    text: str
    is_conditional: bool = False


class Inventory(NamedTuple):
    """What one version of a file holds."""

    tests: list[Item]
    assertions: list[Item]
    markers: list[Item]
    names: set[str]
    # How many tests are written as a table of cases.
    tables: int
    # The text with its comments and strings blank.
    code: str


class _Source:
    def __init__(self, text: str, language: languages.Language) -> None:
        self.text, self.code = text, languages.blanked(text, language)
        self._breaks = [match.start() for match in re.finditer("\n", text)]
        self._definitions = self.find(language.definition)
        self._starts = [match.start() for match in self._definitions]
        self.names = [
            text[slice(*match.span(match.lastindex or 0))].strip("\"'` \t") for match in self._definitions
        ]

    def find(self, pattern: str) -> list[re.Match[str]]:
        return list(re.finditer(pattern, self.code, re.MULTILINE))

    def _line(self, match: re.Match[str]) -> int:
        return bisect_left(self._breaks, match.end() - 1) + 1

    def _name(self, index: int) -> str:
        return self.names[index] if 0 <= index < len(self.names) else ""

    def _around(self, match: re.Match[str]) -> str:
        """The nearest definition above that the match is inside, going by indentation."""
        nearest, depth = bisect_right(self._starts, match.start()) - 1, self._indent(match)
        for index in range(nearest, max(-1, nearest - _NESTED), -1):
            definition = self._definitions[index]
            if self._indent(definition) < depth or self._line(definition) == self._line(match):
                return self.names[index]
        return self._name(nearest)

    def _indent(self, match: re.Match[str]) -> int:
        breaks = bisect_left(self._breaks, match.start())
        start = self._breaks[breaks - 1] + 1 if breaks else 0
        line = self.code[start : start + _CHARACTERS]
        return len(line) - len(line.lstrip(" \t"))

    def tests(self, pattern: str) -> list[Item]:
        """Each test once, however many annotations it has."""
        found: dict[int, Item] = {}
        for match in self.find(pattern):
            index = bisect_left(self._starts, match.start())
            if index < len(self._starts) and index not in found:
                end = self._starts[index + 1] if index + 1 < len(self._starts) else len(self.text)
                # A blank line may be followed by the next test's annotations.
                body = self.text[self._definitions[index].end() : end].partition("\n\n")[0]
                found[index] = Item(self._line(match), self.names[index], body.translate(_LAYOUT))
        return list(found.values())

    def assertion(self, match: re.Match[str]) -> Item:
        statement = self.text[match.start() : match.start() + _CHARACTERS].partition("\n")[0]
        return Item(self._line(match), self._around(match), statement.translate(_LAYOUT))

    def marker(self, match: re.Match[str], is_inside: bool) -> Item:
        word = match[match.lastgroup or 0].strip("@#[: \t")
        *earlier, before = self.code[max(0, match.start() - _CHARACTERS) : match.start()].split("\n")
        context = before + self.code[match.start() : match.end() + _CHARACTERS].partition("\n")[0]
        if is_inside:
            owner = self._around(match)
            context += "\n" + "".join(earlier[-1:])
        elif before.startswith("pytestmark"):
            owner = ""
        else:
            owner = self._name(bisect_left(self._starts, match.start()))
        is_conditional = bool(_CONDITIONAL_WORD.search(word) or _CONDITION.search(context))
        return Item(self._line(match), owner, word, is_conditional)


def of(path: str, text: str) -> Inventory:
    """What the file holds. It is empty for a language that is not known."""
    language, start = languages.of(path), 0
    if not languages.is_test(path):
        # Rust keeps tests at the end of a source file, and an assertion above them is no test's.
        first = re.search(r"#\[(cfg\((all\()?|\w++::)?test\b", text)
        start = first.start() if first else len(text)
    if language is None or start == len(text):
        return Inventory([], [], [], set(), 0, "")
    source = _Source(text, language)
    markers = [source.marker(match, is_inside=False) for match in source.find(language.marker_before)]
    markers += [source.marker(match, is_inside=True) for match in source.find(language.marker_inside)]
    return Inventory(
        source.tests(language.test),
        [source.assertion(match) for match in source.find(language.assertion) if match.start() >= start],
        markers,
        {"", *source.names} if text else set(),
        len(source.find(language.table)),
        source.code,
    )
