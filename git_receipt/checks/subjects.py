"""Reads which checks a phrase names, such as "lint, types and all 42 tests", from its last word backwards."""

from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.checks import vocabulary as words
from git_receipt.evidence.checks import Said

# A list of subjects, and the words that describe one of them, are read back this far.
_MOST_SUBJECTS = 8
_MOST_MODIFIERS = 7
# A longer number is no count of tests.
_MOST_DIGITS = 7


class Subject(NamedTuple):
    """What would be claimed if the phrase were said to pass, and where the phrase starts."""

    said: Said
    start: int
    # Words before the noun other than "all", "the" and numbers.
    modifiers: Sequence[str] = ()


def number(word: str) -> int | None:
    """The count that "42" or "42/42" gives."""
    count, _, total = word.partition("/")
    is_count = count.isdecimal() and len(count) <= _MOST_DIGITS and total in ("", count)
    return int(count) if is_count else None


def ending_at(sentence: Sequence[str], end: int) -> list[Subject]:
    """The subjects in the list that ends just before `end`, last first."""
    found: list[Subject] = []
    for _ in range(_MOST_SUBJECTS):
        end = before_brackets(sentence, end)
        subject = _one(sentence, end) or _with_preposition(sentence, end)
        if subject:
            found.append(subject)
            end = subject.start
        elif end and sentence[end - 1] in words.OTHER_CHECKS:
            end -= 1
        else:
            break
        start = end
        while end and sentence[end - 1] in words.AND:
            end -= 1
        if end == start:
            break
    # In "fixed the lint and tests pass", the first of the list belongs to another clause.
    if len(found) > 1 and any(word.endswith("ed") or word in words.CHANGES for word in found[-1].modifiers):
        found.pop()
    return found


def before_brackets(sentence: Sequence[str], end: int) -> int:
    """Where a remark in brackets that ends at `end` starts, or `end` if there is none."""
    if end and sentence[end - 1] == ")":
        return next((i for i in reversed(range(end)) if sentence[i] == "("), end)
    return end


def _one(sentence: Sequence[str], end: int) -> Subject | None:
    if end == 0:
        return None
    noun, start = sentence[end - 1], end - 1
    before = sentence[start - 1] if start else ""
    if noun in words.TAILS and (before in words.SUBJECTS or before == "type"):
        kind, start = words.SUBJECTS.get(before, "types"), start - 1
    elif noun in words.SUBJECTS:
        kind = words.SUBJECTS[noun]
    else:
        return None
    first = start
    while first and start - first < _MOST_MODIFIERS and sentence[first - 1] not in words.STOPS:
        first -= 1
        if sentence[first] == "all" and sentence[first - 1 : first] != ["not"]:
            break
    described = sentence[first:start]
    modifiers = [word for word in described if word not in words.NEUTRAL and number(word) is None]
    if words.NOT_RUN_HERE.intersection(modifiers) or any(_is_shortfall(word) for word in described):
        return None
    if kind != "tests":
        return Subject(Said(kind, "part"), first, modifiers)
    is_one = noun in words.SINGULAR and before not in words.RUNS_TESTS and "every" not in described
    is_named = any(word not in words.RUNS_TESTS and words.SUBJECTS.get(word) != "tests" for word in modifiers)
    if is_named or is_one:
        return Subject(Said(kind, "part", wording="named"), first, modifiers)
    counts = [count for word in described if (count := number(word))]
    if len(set(counts)) > 1:
        return None
    is_all = words.WHOLE.intersection(described) or noun in ("suite", "testsuite")
    # "The 3 tests" are ones that were spoken of, and "40 existing tests" leave out the new ones.
    if counts and ("existing" in described or (not is_all and "the" in described)):
        return Subject(Said(kind, "part", wording="named"), first, modifiers)
    return Subject(Said(kind, "all" if is_all else "part", counts[0] if counts else None), first)


def _with_preposition(sentence: Sequence[str], end: int) -> Subject | None:
    """As in "the tests for the parser"."""
    for index in reversed(range(max(end - _MOST_MODIFIERS, 0), end)):
        if sentence[index] in words.STOPS:
            break
        if sentence[index] in words.PREPOSITIONS and (subject := _one(sentence, index)):
            if subject.said.kind != "tests" or sentence[end - 1] in (
                "project",
                "repo",
                "repository",
                "suite",
            ):
                return subject
            return Subject(Said("tests", "part", wording="named"), subject.start, sentence[index:end])
    return None


def _is_shortfall(word: str) -> bool:
    """As "11/12" is."""
    count, _, total = word.partition("/")
    return count.isdecimal() and total.isdecimal() and count != total
