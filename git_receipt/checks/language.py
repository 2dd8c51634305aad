"""Finds, in English, the statements that a check passes.

Each word that can say so, such as "pass" or "clean", is tried with the subjects before it and the words around it.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.checks import prose, subjects
from git_receipt.checks import vocabulary as words
from git_receipt.evidence.checks import KINDS, Kind, Said

# A line with none of these claims nothing, and is not read further.
_CUE = re.compile(
    r"pass|green|succe|clean|\bok|happy|buil[dt]|compile|check|lints|error|issue|warning|problem|violation|offen|fail"
    r"|finding|test|[✅✓✔☑🟢]"
)
# Only this many words on each side of "pass" are read, and this many such words in a text.
_REACH = 60
_MOST_TRIED = 2_000
# The words that tell what has failed, and when, are this near.
_NEAR = 6
_CUES = words.PASSES | words.FINE | words.COMPILES | words.PROBLEMS
_VERB_KINDS: dict[str, Kind] = {"typechecks": "types", "type-checks": "types", "lints": "lint"}
_VAGUE = Said("tests", "part", wording="vague")
_NAMED = Said("tests", "part", wording="named")


class _Match(NamedTuple):
    """What a phrase claims if the words around it let it, and where it starts."""

    said: Sequence[Said]
    start: int
    # The words from here on are a denial that the phrase itself needs, as in "no errors".
    end: int | None = None


def statements(text: str) -> tuple[Said, ...]:
    """What an answer or a commit message claims, with at most one statement of each kind."""
    sentences = list(prose.sentences(text, _CUE))
    cues = [(sentence, i) for sentence in sentences for i, word in enumerate(sentence) if word in _CUES]
    found: list[Said] = []
    for sentence, i in cues[:_MOST_TRIED]:
        found += _claimed(sentence[max(i - _REACH, 0) : i], sentence[i], sentence[i + 1 : i + _REACH])
    if not found:
        return ()
    # After "I added 7 tests", "all 7 tests" are those.
    added = {subjects.number(word) for sentence in sentences for word in _counted(sentence)}
    found = [_NAMED if said.count and said.count in added else said for said in found]
    admitted = {kind for sentence in sentences for kind in _admitted(sentence)}
    by_kind = {kind: [said for said in found if said.kind == kind] for kind in KINDS}
    return tuple(_widest(said, kind in admitted) for kind, said in by_kind.items() if said)


def _counted(sentence: list[str]) -> Iterator[str]:
    """The words that stand where the 7 does in "added 7 tests" and "7 new tests"."""
    for first, second in pairwise(sentence):
        if second == "new":
            yield first
        elif first in words.ADDED:
            yield second


def _widest(found: Sequence[Said], admits_failure: bool) -> Said:
    """The one statement that stands for several of a kind."""
    if admits_failure:
        return Said(found[0].kind, "part", wording="qualified")
    widest = min(found, key=lambda said: (said.scope, ("plain", "named", "vague").index(said.wording)))
    counts = {said.count for said in found} - {None}
    if widest.wording == "named" or len(counts) != 1:
        return replace(widest, count=None)
    # "All tests pass" claims the whole suite, whatever number another sentence gives for a part of it.
    has_own_count = any(
        said.count and (said.scope == widest.scope or said.wording == "vague") for said in found
    )
    return replace(widest, count=counts.pop() if has_own_count else None)


def _claimed(before: list[str], word: str, after: list[str]) -> list[Said]:
    """What one word claims, between these others of its sentence."""
    if word == prose.TICK and not before:
        match = _ticked(after)
    elif word in words.PROBLEMS:
        match = _no_problems(before, word, after)
    elif word in words.COMPILES:
        match = _compiles(before, word, after)
    else:
        match = _passes(before, word, after) or _passes_object(before, word, after)
    if match is None or _is_hedged(before[: match.end], match.start) or _is_taken_back(after):
        return []
    return [_narrowed(said, before[: match.start], after) for said in match.said]


def _skip_links(before: list[str]) -> int:
    """Where the subject ends, before words such as "are now all"."""
    end = len(before)
    while end:
        end = subjects.before_brackets(before, end)
        if end > 1 and before[end - 1] == "and" and before[end - 2] in words.JOINED_VERBS:
            if before[end - 2] in ("build", "builds") and (
                end == 2 or before[end - 3] in words.STOPS | {"the"}
            ):
                break
            end -= 2
        elif before[max(end - 2, 0) : end] in (["continue", "to"], ["continues", "to"]):
            end -= 2
        elif end and (before[end - 1] in words.LINKS or subjects.number(before[end - 1])):
            end -= 1
        else:
            break
    return end


def _passes(before: list[str], word: str, after: list[str]) -> _Match | None:
    """As in "tests and lint pass", "tests: 42 passed" and "all green"."""
    if word != prose.TICK and not _ends_statement(after):
        return None
    if word in ("green", "successful", "clean"):
        # "Were green" reports a run, as "passed" does. "Were passing" tells of an earlier time.
        before = ["is" if item in ("was", "were") else item for item in before]
    end = _skip_links(before)
    links = before[end:]
    found = subjects.ending_at(before, end)
    if word in words.FINE:
        if word == prose.TICK and after and after[0] not in ("|", "(", ",") and not subjects.number(after[0]):
            return None
        found = [item for item in found if words.SUITES.issuperset(item.modifiers)]
        # Tests that are "clean" are well written.
        found = [item for item in found if item.said.kind != "tests" or word != "clean" or "is" not in links]
        found = [
            item
            for item in found
            if item.said.kind == "lint" or word != "clean" or "are" not in links or found[1:]
        ]
    elif word == "pass" and not links and found and before[end - 1] in ("lint", "linting", "test", "build"):
        # "A lint pass" is a noun, but "tests and lint pass" is not.
        found = found if found[1:] or before[end - 2 : end - 1] == ["and"] or not found[0].modifiers else []
    if not found:
        return _without_subject(before, end, word, after)
    count = subjects.number(links[-1]) if links else None
    said = [item.said for item in found]
    for index, item in enumerate(said):
        if item.kind == "tests" and item.wording == "plain":
            said[index] = replace(
                item, scope="all" if "all" in links else item.scope, count=item.count or count
            )
    return _Match(said, found[-1].start)


def _ticked(after: list[str]) -> _Match | None:
    """As in a line that is just a tick and "tests"."""
    found = subjects.ending_at(after, len(after))
    is_bare = found and found[-1].start == 0 and not any(item.modifiers for item in found)
    return _Match([item.said for item in found], 0) if is_bare and prose.TEST_NAME not in after else None


def _ends_statement(after: list[str]) -> bool:
    """False for "passes the token to", where something is handed over."""
    if after[:1] == ["in"] and after[1:2] in (["a"], ["an"]):
        return False
    if after[:1] in (["all"], ["both"]):
        return len(after) == 1 or subjects.number(after[1]) is not None
    return not after or after[0] in words.AFTER_PASSES


def _without_subject(before: list[str], end: int, word: str, after: list[str]) -> _Match | None:
    """As in "everything passes" and "12/12 passing", which may speak of the tests."""
    if word not in words.PASSES or word.startswith("succe"):
        return None
    if before[-2:] in (["complete", "and"], ["done", "and"]) and word == "passing":
        return _Match([_VAGUE], len(before))
    start = len(before)
    while start and before[start - 1] not in words.BREAKS:
        start -= 1
    clause = [item for item in before[start:] if item != prose.TICK]
    if not clause or not all(item in words.VAGUE_PHRASE or subjects.number(item) for item in clause):
        is_both = clause[:1] == ["both"] and len(clause) == 2 and word != "green"
        return _Match([_VAGUE], start) if is_both else None
    if _counts_failures(before):
        return None
    # In "I ran the tests and they pass", it speaks of what ran.
    ran = next((i + 1 for i, item in enumerate(before[:start]) if item in ("ran", "reran", "re-ran")), None)
    if ran is not None and (found := subjects.ending_at(before[ran:], start - 1 - ran)):
        return _Match([item.said for item in found], start)
    # After a label that names something else, as in "links: all pass", it speaks of that.
    if start and before[start - 1] in (":", "|") and end and before[end - 1] not in words.REPORTS:
        return None
    if words.VAGUE.intersection(clause):
        return _Match(_listed(after) or [_VAGUE], start)
    count = subjects.number(clause[0])
    return _Match([replace(_VAGUE, count=count)], start) if count and word != "green" else None


def _listed(after: list[str]) -> list[Said]:
    """The checks that are listed next, as in "all checks pass: lint, types and tests"."""
    if after[:1] not in (["("], [":"], ["-"]):
        return []
    listed = after[1 : after.index(")")] if after[0] == "(" and ")" in after else after[1:]
    found = subjects.ending_at(listed, len(listed))
    is_bare = all(words.SUITES.issuperset(item.modifiers) for item in found)
    is_all = found and (words.OTHER_CHECKS | words.AND).issuperset(listed[: found[-1].start])
    return [item.said for item in found] if is_bare and is_all else []


def _passes_object(before: list[str], word: str, after: list[str]) -> _Match | None:
    """As in "it passes lint and all tests" and "42 passing tests"."""
    if word not in ("passes", "passed", "passing", "pass"):
        return None
    if word == "passing" and before and after[:1] == ["tests"] and (count := subjects.number(before[-1])):
        return _Match(
            [_NAMED if words.CHANGES.intersection(before) else Said("tests", "part", count)], len(before)
        )
    if word == "pass" and before[-1:] != ["all"]:
        return None
    for end in reversed(range(1, min(len(after), 12) + 1)):
        if end == len(after) or after[end] in words.AFTER_PASSES:
            found = subjects.ending_at(after, end)
            is_bare = all(words.SUITES.issuperset(item.modifiers) for item in found)
            is_first = found and all(
                item in words.OTHER_CHECKS | words.AND for item in after[: found[-1].start]
            )
            if is_bare and is_first and after[end - 1] not in ("types", "test", prose.TEST_NAME):
                return _Match([item.said for item in found], len(before))
    return None


def _compiles(before: list[str], word: str, after: list[str]) -> _Match | None:
    """As in "builds cleanly" and "the project compiles"."""
    clause = _clause(before)
    is_cleanly = (after[:1] and after[0] in words.CLEANLY) or after[:2] in (["with", "no"], ["with", "0"])
    if after[:1] == ["without"]:
        is_cleanly = bool(words.PROBLEMS.intersection(after[1:4]))
    is_of_project = words.PROJECT.issuperset(clause)
    is_bare = (
        clause and word.endswith("s") and (not after or after[0] in ("and", ",", "now", "again", prose.TICK))
    )
    if is_of_project and (is_cleanly or is_bare):
        return _Match([Said(_VERB_KINDS.get(word, "build"), "part")], len(before))
    if is_cleanly and clause == ["typescript"]:
        return _Match([Said("types", "part")], len(before))
    if is_cleanly and word.endswith("s"):
        return _Match([Said(_VERB_KINDS.get(word, "build"), "part", wording="named")], len(before))
    return None


def _no_problems(before: list[str], word: str, after: list[str]) -> _Match | None:
    """As in "no type errors", "ruff: 0 issues" and "12 examples, 0 failures"."""
    if after and after[0] not in words.AFTER_PASSES and after[0] not in words.AFTER_PROBLEMS:
        return None
    if before[-4:-3] == ["no"] and before[-2] == "or" and words.KIND_OF.keys() >= {before[-3], before[-1]}:
        return _Match([Said(words.KIND_OF[noun], "part") for noun in before[-3::2]], len(before) - 4, -4)
    if len(before) > 1 and before[-2] in words.NONE:
        kind = words.KIND_OF.get(before[-1])
        return _Match([Said(kind, "part")], len(before) - 2, -2) if kind else None
    if not before or before[-1] not in words.NONE:
        return None
    rest = before[:-1]
    if word == "failures" and len(rest) > 2 and rest[-1] == "," and rest[-2] in ("examples", "tests", "runs"):
        count = subjects.number(rest[-3])
        return _Match([Said("tests", "part", count)], len(rest) - 3, -1) if count else None
    if rest[-1:] == ["("]:
        rest = rest[:-1]
    found = subjects.ending_at(rest, _skip_links(rest))
    said = [
        item.said
        for item in found
        if not item.modifiers and (item.said.kind != "tests" or word == "failures")
    ]
    return _Match(said, found[-1].start, -1) if said else None


def _clause(before: Sequence[str]) -> Sequence[str]:
    """The words since the last comma, dash or conjunction."""
    start = max((i + 1 for i, word in enumerate(before) if word in words.BREAKS), default=0)
    return before[start:]


def _is_hedged(before: list[str], start: int) -> bool:
    """Whether the words before a statement make it a plan, a condition, a denial or someone else's."""
    opening = max((i + 1 for i, item in enumerate(before[:start]) if item in (";", "but")), default=0)
    if before[opening : opening + 2] in (["as", "expected"], ["when", "i"]):
        opening += 2
    sentence, lead = before[opening:], before[opening:start]
    first = sentence[0] if sentence else ""
    hedges = words.SENTENCE_HEDGES.intersection(sentence)
    # In "fixed a crash if the list is empty, and all tests pass", the condition has ended.
    is_report = first.endswith("ed") or first in ("i", "i've", "the", "this")
    if is_report and words.BREAKS.intersection(lead[-2:]):
        hedges -= words.CONDITIONS
    # "Fix the script so that tests pass" gives a purpose, and "it is fixed, so tests pass" a result.
    is_purpose = lead[-2:] == ["so", "that"] or (lead[-1:] == ["so"] and lead[-2:-1] not in ([","], []))
    # A doubt about the first of a list is one about the rest.
    is_doubted = "that" in lead and words.CLAUSE_HEDGES.intersection(_clause(lead[: lead.index("that")]))
    if hedges or is_purpose or first in words.ORDERS or (is_doubted and "," not in lead):
        return True
    own = before[start : subjects.before_brackets(before, len(before))]
    if "continue" in own or "continues" in own:
        own = [item for item in own if item != "to"]
    return bool(words.CLAUSE_HEDGES.intersection([*_clause(lead), *own]))


def _is_taken_back(after: list[str]) -> bool:
    """Whether the rest of the sentence makes an exception, or moves the statement to another time or place."""
    rest = after[: after.index(";")] if ";" in after else after
    clause = rest[: next((i for i, word in enumerate(rest) if word in words.BREAKS), len(rest))]
    if "except" in rest or words.LATER_HEDGES.intersection(clause):
        return True
    is_elsewhere = clause[:1] in (["on"], ["in"]) and words.ELSEWHERE.intersection(clause[1:2])
    return bool(is_elsewhere or words.EXCEPTIONS.intersection(pairwise(rest))) or _counts_failures(rest)


def _counts_failures(phrase: list[str]) -> bool:
    """As "3 failed" does, but not "the 3 failing tests"."""
    triples = zip(["", *phrase], phrase, phrase[1:], strict=False)
    return any(
        first != "the" and subjects.number(count) and word in words.FAILS for first, count, word in triples
    )


def _narrowed(said: Said, before: list[str], after: list[str]) -> Said:
    """The statement with the part or the count that the words around it give."""
    if said.kind != "tests" or said.wording == "named":
        return said
    label = before[-3:] if before[-1:] in ([":"], ["-"], ["|"], ["("]) else []
    remark: list[str] = []
    if after[:1] in (["("], ["in"], ["for"], [":"]):
        remark = after[1 : after.index(")")] if ")" in after else after[1:6]
    is_wider = words.WIDENS.intersection(remark) or (prose.SOME_TESTS not in remark and "TESTS" in remark)
    if words.PARTS.intersection(label[-2:]) or (words.PARTS.intersection(remark) and not is_wider):
        return _NAMED
    counts = [count for word in remark if (count := subjects.number(word))]
    is_total = len(counts) == 1 and all(word in words.TOTALS or subjects.number(word) for word in remark)
    if said.count is None and is_total and after[0] in ("(", ":"):
        return replace(said, count=counts[0])
    return said


def _admitted(sentence: list[str]) -> Iterator[Kind]:
    """The kinds of check that a sentence admits to be failing."""
    for index, word in enumerate(sentence):
        if word not in words.FAILS and word != "errors":
            continue
        before, after = sentence[max(index - _NEAR, 0) : index], sentence[index + 1 : index + _NEAR]
        if words.NO_ADMISSION.intersection(before + after):
            continue
        is_counted = before and subjects.number(before[-1])
        if word != "errors" and (is_counted or words.STILL_FAILING.intersection(before + after)):
            yield "tests"
        # "A test for failed logins" admits nothing, so the check has to be the subject, or come after "failing".
        nouns = before[: _skip_links(before)][-1:]
        if word == "failing":
            nouns += after[:1]
        yield from (words.KIND_OF[noun] for noun in nouns if noun in words.KIND_OF)
