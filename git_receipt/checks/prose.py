"""Reduces Markdown to the sentences that its writer asserts, as lists of lower-case words.

Code and marks become the upper-case words below, which no word of the text can equal.
"""

import re
from collections.abc import Iterator

from git_receipt.checks import runners

TICK, CROSS, NAME, TEST_NAME, QUOTE = "TICK", "CROSS", "NAME", "TEST_NAME", "QUOTE"
# A command in backticks is its kind in upper case, such as TESTS. This one runs only some of the tests.
SOME_TESTS = "SOME_TESTS"

# Only this much of a text is read, and only lines up to this length. A longer one is data, not prose.
_LONGEST_TEXT = 100_000
_LONGEST_LINE = 4_000

_FENCE = re.compile(r"(?:[-*] )?(`{3,}|~{3,})[^`]*")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+")
_NOT_ASSERTED = re.compile(r">|\[ ?\]|[☐⬜□⏳]|[\u2500-\u257f]|\$ |//|<!--")
_BOX = re.compile(r"\[[xX✓]\]")
# A heading, or a line that leads into a list, under which nothing is reported as done.
_PLAN = re.compile(
    r"\b(?:plan|next steps?|to-? ?dos?|to do|remaining|criteria|definition of done|goals?|requirements?|expected"
    r"|examples?|mock-?up|template|proposed|prerequisites?|before|baseline|previously|how to|to (?:verify|test|confirm)"
    r"|should|would|will|must|need to|needs to|make sure|ensure|if|once|when|says?|said|wrote|looks? like)\b|'ll\b"
)
_REPORT = re.compile(r"\b(?:summar\w+|results?|completed?|done|implemented|changed|after)\b")
_RESULTS = re.compile(
    r"(?:final |test )?(?:results?|verification|validation|checks|testing|tests|status)(?: results)?"
)
_TICKS = re.compile("[✅✓✔]")
_TOKEN = re.compile(
    r"""`[^`]{1,300}`|"[^"]{1,300}"|“[^“”]{1,300}”|(?<!\w)'[^']{1,300}'(?!\w)"""
    r"|\d{1,3}(?:,\d{3}){1,2}\b|\w+(?:[-./:']{1,2}\w+)*%?|->|=>|[-.,;:!?()|&+/=—–→✅✓✔☑🟢❌✗✘]"  # noqa: RUF001
)
_MARKS = {
    **dict.fromkeys("✅✓✔☑🟢", TICK),
    **dict.fromkeys("❌✗✘", CROSS),
    **dict.fromkeys(("—", "\N{EN DASH}", "→", "->", "=>", "="), "-"),
    **dict.fromkeys("&+/", "and"),
}
_TEST_NAME = re.compile(
    r"Test[A-Z_]|(?:^|[/:])test_|[_.](?:test|spec)s?\.\w+$|[a-z]Tests?$|^(?:tests?|spec)/\w*$"
)
_COUNTS = re.compile(r"\d+ (?:passed|passing|examples|tests)\b")


def sentences(text: str, cue: re.Pattern[str]) -> Iterator[list[str]]:
    """Those of the lines that have the cue, leaving out questions, quotations, code blocks and plans."""
    for line in _asserted_lines(text[:_LONGEST_TEXT].replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        if not cue.search(line.lower()):
            continue
        sentence: list[str] = []
        for word in _words(line):
            if word not in (".", "!", "?"):
                sentence.append(word)
                continue
            if sentence and word != "?":
                yield sentence
            sentence = []
        if sentence:
            yield sentence


def _asserted_lines(text: str) -> Iterator[str]:
    is_plan_section = is_plan_list = False
    for line in _unwrapped(text):
        item = _ITEM.match(line)
        body = line[item.end() :] if item else line
        is_heading = line.startswith("#")
        is_lead_in = not item and (line.rstrip("*_").endswith(":") or (line[:2] == line[-2:] == "**"))
        if is_heading or is_lead_in:
            title = line.lower().rpartition(". ")[2]
            is_plan_list = bool(_PLAN.search(title)) and not _REPORT.search(title)
            is_plan_section = is_plan_list if is_heading else is_plan_section
        elif not item and not line.startswith("|"):
            is_plan_list = False
        body = _BOX.sub("✅", body)
        is_ticked = _MARKS.get(body[:1]) == TICK
        is_planned = item and (is_plan_section or is_plan_list) and not is_ticked
        if not is_planned and not _NOT_ASSERTED.match(body):
            yield body


def _unwrapped(text: str) -> Iterator[str]:
    """The lines outside code blocks, and the ticked ones in a block that is headed as results.

    A line that was wrapped in mid-sentence, as in a commit message, is joined again.
    """
    fence = held = ""
    has_results = False
    for line in map(str.strip, text.splitlines()):
        if fence:
            fence = "" if line.startswith(fence) else fence
            if has_results and _TICKS.search(line[:_LONGEST_LINE]):
                yield line[:_LONGEST_LINE]
            continue
        if len(line) > _LONGEST_LINE:
            continue
        goes_on = line[:1].islower() and (held[-1:].isalpha() or held.endswith(",")) and len(held) > 50
        if goes_on and len(held) < _LONGEST_LINE:
            held += " " + line
            continue
        if held:
            yield held
        opening = _FENCE.fullmatch(line)
        if not opening and line:
            has_results = bool(_RESULTS.fullmatch(line.lower().strip("#*: ")))
        fence, held = (opening[1], "") if opening else ("", line)
    if held:
        yield held


def _words(line: str) -> Iterator[str]:
    for token in _TOKEN.findall(line.replace("./...", "").replace("e.g.", "example")):
        if token[0] == "`":
            yield from _code(token[1:-1])
        elif token[0] in "\"'“":
            yield QUOTE
        elif token.startswith("test:"):
            yield SOME_TESTS
        elif _TEST_NAME.search(token):
            yield TEST_NAME
        elif token[0].isdigit():
            yield token.replace(",", "")
        else:
            yield _MARKS.get(token, token.lower().strip("_") or NAME)


def _code(code: str) -> list[str]:
    """The words for a span in backticks."""
    if _COUNTS.match(code):
        return list(_words(code.replace(".", "")))
    words: list[str] = []
    for command in code.split("&&"):
        arguments = command.partition("|")[0].split()
        for invocation in runners.recognise(arguments, {}, False) if arguments else ():
            is_part = invocation.kind == "tests" and invocation.scope == "filtered"
            words += ["and", SOME_TESTS if is_part else (invocation.kind or "checks").upper()]
    if words:
        return words[1:]
    return [TEST_NAME if _TEST_NAME.search(code) else NAME]
