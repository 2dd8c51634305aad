"""Tells from the name of a task, a script or a gate what it checks."""

import re
from typing import NamedTuple

from git_receipt.checks.runner_table import FORMAT_WORDS, OTHER_WORK, TASK_WORDS, WHOLE_WORDS
from git_receipt.evidence.checks import Kind

_KIND_OF = {word: kind for kind, words in TASK_WORDS.items() for word in words.split()}


class Task(NamedTuple):
    """What a name says. It has no kinds if it checks nothing, and the kind None if it may check anything."""

    kinds: tuple[Kind | None, ...]
    is_whole: bool = False
    fixes: bool = False


def words_of(name: str) -> list[str]:
    """The lower-case words of a name such as `test:ci` or `compileJava`."""
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def meaning(name: str) -> Task:
    """What a task of this name checks."""
    words = words_of(name)
    kinds = [_KIND_OF[word] for word in words if word in _KIND_OF]
    others = {word for word in words if word not in _KIND_OF} - set(WHOLE_WORDS.split())
    fixes = "fix" in words
    if others & set(OTHER_WORK.split()):
        # `test:server` may test the server, and `build:dev` is a build.
        is_of_a_part = words[0] in _KIND_OF and not others & {
            "clean",
            "setup",
            "install",
            "deps",
            "list",
            "help",
        }
        if not is_of_a_part:
            return Task(())
    if not kinds and others & set(FORMAT_WORDS.split()):
        return Task(("lint",) if "check" in words else (), is_whole=True)
    if "and" in words:
        return Task(tuple(dict.fromkeys(kinds)) or (None,), others == {"and"}, fixes)
    if kinds[:1] == ["tests"] and kinds[-1] != "tests":
        # `test:types` is a type check.
        return Task((kinds[-1],), not others, fixes)
    if re.fullmatch(r"py(py)?[\d.]*", name):
        return Task(("tests",), is_whole=True)
    return Task(tuple(kinds[:1]) or (None,), not others and len(kinds) < 2 and "e2e" not in words, fixes)
