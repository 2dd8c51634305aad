"""How each language spells a comment, a string, a test, an assertion and a marker that skips or focuses tests.

The patterns are compiled on first use. Each repeat is possessive or bounded, and a comment or string that is never
closed runs to the end, so no text makes them slow.
"""

import posixpath
import re
from typing import NamedTuple

_TEST_PATH = re.compile(
    r"(?i)(^|/)(tests?|specs?|__tests__|e2e|[\w.-]{1,60}[._](unit)?tests?)/|(^|/)conftest\.py$"
)
_TEST_NAME = re.compile(
    r"(^|/)(test[_-][^/]+|tests?\.\w+)$|[._-](test|spec)s?\.\w+$|(Tests?|Spec|[a-z]IT)\.\w+$|(^|/)Test[A-Z]\w*\.\w+$"
)
_NOT_OURS = re.compile(r"(^|/)(testdata|fixtures?|__fixtures__|node_modules|vendor|third_party)/")


class Language(NamedTuple):
    """Regular expressions. All but the first two are matched once comments and strings are blank."""

    comment: str
    string: str
    # Any function, class or group of tests. Its last group is the name.
    definition: str
    # It matches at a test's definition, or at the annotation above it.
    test: str
    assertion: str
    # A marker on the definition that it starts or precedes, and one on the definition that it is inside.
    marker_before: str
    marker_inside: str
    # One definition stands for many tests.
    table: str


def _quoted(quote: str) -> str:
    return rf"{quote}(?:[^{quote}\\\n]|\\[\s\S])*+{quote}?"


def _between(start: str, end: str) -> str:
    return rf"{start}[\s\S]*?(?:{end}|\Z)"


_SLASHES = r"//.*+|" + _between(r"/\*", r"\*/")
_DOUBLE, _SINGLE = _quoted('"'), _quoted("'")
_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,8})'"
_START = r"^[ \t]*+"
_BARE = r"(?<![\w.$])"
_TITLE = r"""(["'`][ ]*+["'`]?)"""
_METHOD = r"\b(?:class|void|Task|fun)[ ]++(\w++|`[^`\n]{1,200}`)"
_JS_CALL = (
    r"(?:\.(?:only|skip|todo|concurrent|serial|sequential|failing|fails|fixme|each|for|skipIf|runIf)){0,3}"
)
# The first of two calls, as in `it.each(cases)(title)`.
_JS_TABLE = r"(?:`[^`]*+`|\((?:[^()]{1,500}+|\([^()]{0,500}+\)){0,30}+\)(?=\())?"

_PYTHON = Language(
    comment=r"#.*+",
    string=rf'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+(?:""")?|'
    rf"'''(?:[^'\\]|\\[\s\S]|'(?!''))*+(?:''')?|{_DOUBLE}|{_SINGLE}",
    definition=_START + r"(?:async )?(?:def|class) ++(\w++)",
    test=_START + r"(?:async )?def ++test",
    assertion=r"\bassert\b(?! ++(?:True|1) *+(?:,|$))|(?<!def )\b_?assert\w++\((?!True\))"
    r"|\b(?:raises|warns|deprecated_call|(?:self|pytest)\.fail)\(",
    marker_before=r"\bmark\.(?:skipif|skip|xfail)\b|@(?:unittest\.)?(?:skip(?:If|Unless)?|expectedFailure)\b",
    marker_inside=r"\bpytest\.(?:skip|xfail|importorskip)\b(?=\()|\bskipTest\b|\braise (?:unittest\.)?SkipTest\b"
    r"|\b__test__ = False",
    table=r"\b(?:parametrize|subTest|parameterized)\b",
)
_JAVASCRIPT = Language(
    comment=_SLASHES,
    string=rf"{_DOUBLE}|{_SINGLE}|`(?:[^`\\]|\\[\s\S])*+`?|(?<=[(,=:] |.[(,=:])/(?:[^/\\\n]|\\.){{1,200}}+/",
    definition=rf"(?:{_BARE}[xf]?(?:it|test|describe|suite|context)|\bt\.test){_JS_CALL}{_JS_TABLE}\(\s*+{_TITLE}?"
    r"|\bfunction ++(\w++)",
    test=rf"(?:{_BARE}[xf]?(?:it|test)|\bt\.test){_JS_CALL}{_JS_TABLE}\(",
    assertion=rf"{_BARE}(?:expect\w*+(?:\.soft)?|assert\w*+(?:\.\w++){{0,2}})[(<](?!true\))|\.should\b"
    r"|\bt\.(?:assert\.\w++|is|ok|equal|deepEqual|throws)\(",
    marker_before=rf"{_BARE}(?:it|test|describe|suite|context)(?:\.(?:concurrent|serial|describe))?"
    rf"\.(?:skipIf|runIf|skip|only|todo|failing|fails|fixme)\b|{_BARE}(?:x(?:it|test|describe|context)|f(?:it|describe))"
    r"(?=\(\s*+[\"'`]|\.each)",
    marker_inside=r"\b(?:t|this|ctx|context)\.(?:skip|todo)(?=\()"
    r"|(?<=[\"'`]),\s*+\{[^{}]{0,80}?\b(?P<word>skip|only|todo) *+:(?! *+false)"
    r"(?=[^{}]{0,200}+\}\s*+,\s*+(?:async|function|\(|\w++ =>))",
    table=r"\.(?:each|for)[(`]",
)
_GO = Language(
    comment=r"(?!//go:build )(?:" + _SLASHES + ")",
    string=rf"{_DOUBLE}|{_CHARACTER}|`[^`]*+`?",
    definition=r"^func (?:\([^)\n]{0,200}\) )?(\w++)",
    test=r"^func (?:\([^)\n]{0,200}\) )?(?:Test(?!Main\()|Fuzz|Example)",
    assertion=r"\b(?:t|T|tb|f)\.(?:Errorf?|Fatalf?|Fail|FailNow)\(|\b(?:assert|require)\.\w++\(|\bExpect\(",
    marker_before=r"^//go:build ignore\b",
    marker_inside=r"\b(?:t|tb|f|T\(\))\.Skip(?:f|Now)?(?=\()",
    table=r"\[\]struct\b",
)
_RUST = Language(
    comment=_SLASHES,
    string=_between(r'\bb?r(?P<hashes>#{0,8})"', '"(?P=hashes)') + rf'|"(?:[^"\\]|\\[\s\S])*+"?|{_CHARACTER}',
    definition=r"\b(?:fn|mod) ++(\w++)",
    test=r"#\[(?:\w++::)?(?:test|rstest)\b",
    assertion=r"\bassert\w*+!(?!\(true\))|\.assert\w*+\(",
    marker_before=r"#\[ignore\b|#\[cfg_attr\([^\]]{0,200}?\b(?P<word>ignore)\b",
    marker_inside=r"(?!)",
    table=r"#\[(?:case|test_case)\b",
)
_JVM = Language(
    comment=_SLASHES,
    string=_between('"""', '"""') + f"|{_DOUBLE}|{_CHARACTER}",
    definition=_METHOD,
    test=r"@(?:[a-z.]{1,40}\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b",
    assertion=r"\b(?:assert\w*+|verify|fail)\b(?=[ (<])(?!\(true\))",
    marker_before=r"@(?:[a-z.]{1,40}\.)?(?:Ignore\b|Disabled\w*+|Enabled(?:If|On|For)\w*+)"
    r"|@Test\([^)]{0,200}?(?P<word>enabled *+= *+false)",
    marker_inside=r"\bassume(?:True|False|That)(?=\()",
    table=r"@ParameterizedTest\b",
)
_DOTNET = Language(
    comment=_SLASHES,
    string=_between('"""', '"""') + rf'|@\$?"(?:[^"]|"")*+"?|{_DOUBLE}|{_CHARACTER}',
    definition=_METHOD,
    test=r"\[(?:Fact|Theory|Test|TestCase|TestCaseSource|TestMethod|DataTestMethod)\b",
    assertion=r"\b\w{0,20}Assert\.(?!Ignore|Inconclusive|Skip|Pass)\w++(?!\(true\))|\.Should\w*+[(<]",
    marker_before=r"[\[,] ?(?P<word>Ignore|Explicit)(?= ?[\](,])|[(,]\s*+(?P<argument>Skip|Ignore) *+=(?!=)",
    marker_inside=r"\bAssert\.(?:Ignore|Inconclusive|Skip\w*+)|\bSkip\.If\w*+",
    table=r"\[(?:InlineData|TestCase|DataRow)\b",
)
_RUBY = Language(
    comment=r"#.*+|" + _between("^=begin", "^=end"),
    string=_between(r"<<[~-]['\"]?(?P<tag>[A-Z_]++)", r"^[ \t]*+(?P=tag)$") + f"|{_DOUBLE}|{_SINGLE}",
    definition=_START
    + rf"(?:RSpec\.)?[xf]?(?:it|specify|example|scenario|test|describe|context)\b[ (]*+{_TITLE}?"
    rf"|{_START}(?:def|class) ++(\w++)",
    test=_START + r"(?:[xf]?(?:it|specify|example|scenario|test)\b(?! *+[=.])|def test_)",
    assertion=r"\bexpect ?[({](?!true\))|\bis_expected\b|\.should(?:_not)?\b|(?<!def )\b(?:assert|refute)\w*+",
    marker_before=_START + r"(?:RSpec\.)?[xf](?:it|specify|example|scenario|describe|context)\b(?! *+[=.])",
    marker_inside=_START + r"(?:skip|pending)\b(?! *+[=.:])"
    r"|, *+(?P<word>:(?:skip|focus|pending)|(?:skip|focus|pending):(?! *+false))(?=.{0,200}\bdo$)",
    table=r"\.each\b",
)
_BY_SUFFIX = {
    ".py": _PYTHON,
    **dict.fromkeys(".js .jsx .mjs .cjs .ts .tsx .mts .cts".split(), _JAVASCRIPT),
    ".go": _GO,
    ".rs": _RUST,
    **dict.fromkeys((".java", ".kt"), _JVM),
    ".cs": _DOTNET,
    ".rb": _RUBY,
}


def is_ours(path: str) -> bool:
    """False for input to tests, and for other people's code."""
    return not _NOT_OURS.search(path)


def has_test_name(path: str) -> bool:
    """Whether the file's own name says that it holds tests."""
    return bool(_TEST_NAME.search(path))


def is_test(path: str) -> bool:
    """Whether the file's name or folder says that it belongs to the tests."""
    return has_test_name(path) or bool(_TEST_PATH.search(path))


def of(path: str) -> Language | None:
    """The file's language, if it is one of these."""
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])


def blanked(text: str, language: Language, keep_strings: bool = False) -> str:
    """The text with spaces for its comments and for the insides of its strings. Nothing moves."""

    def blank(match: re.Match[str]) -> str:
        found, is_comment = match[0], match["comment"] is not None
        if keep_strings and not is_comment:
            return found
        spaces = "\n".join(" " * len(line) for line in found.split("\n"))
        return spaces if is_comment or len(found) < 2 else found[0] + spaces[1:-1] + found[-1]

    return re.sub(f"(?m)(?P<comment>{language.comment})|{language.string}", blank, text)
