"""Tells from its name alone whether an MCP or editor tool may run checks. Its result is never read."""

import re

from git_receipt.evidence.checks import KINDS, Kind

_ANY = "run runs exec execute shell bash powershell terminal ci check checks pipeline workflow job jobs"
_WORDS: dict[Kind, str] = {
    "tests": "test tests pytest jest vitest",
    "lint": "lint eslint diagnostics problems errors",
    "types": "typecheck diagnostics problems errors build compile",
    "build": "build compile diagnostics problems errors",
}
_SIGNS = {kind: frozenset(f"{words} {_ANY}".split()) for kind, words in _WORDS.items()}
# These look after a command that another call started.
_ONLY_FOLLOWS = frozenset(["output", "read", "kill", "stop"])


def may_run(name: str) -> list[Kind]:
    """The kinds of check that a tool of this name may run."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name)}
    if words & _ONLY_FOLLOWS:
        return []
    return [kind for kind in KINDS if words & _SIGNS[kind]]
