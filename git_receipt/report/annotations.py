"""A review's tasks as notes on files, in the forms that the forges read from a job."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from git_receipt.evidence import paths
from git_receipt.report import outline
from git_receipt.report.review import Review
from git_receipt.report.tasks import Place, Rule, Task
from git_receipt.report.text import safe

# GitHub shows this many of each level for a step, and cuts a message at 4,096 characters. The most urgent are kept.
_PER_LEVEL = 10
_CHARACTERS = 4000
# Keeps the report far below the size of artifact that GitLab takes. The most urgent are kept.
_FINDINGS = 1000
# A commit with no receipt names all of its files. Past this many, they would crowd out other tasks.
_PER_TASK = 5
_NOTICES: tuple[Rule, ...] = (
    "dependencies-changed",
    "outside-any-turn",
    "tests-changed-with-code",
    "checks-not-compared",
    "coverage-gap",
)
_SEVERITIES = {"error": "blocker", "warning": "major", "notice": "info"}
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def places(review: Review, task: Task) -> list[Place]:
    """Where a task points in the files of the last commit. What was removed has no line there."""
    changes = {file.path: file.change for commit in review.commits for file in commit.files}
    names = task.paths
    if task.rule == "not-verified":
        commit = next(commit for commit in review.commits if commit.commit == task.commit)
        names = commit.layers.patch.paths or tuple(file.path for file in commit.files)
    named = task.places or [Place(path, None, False) for path in names]
    found = (
        Place(place.path, None if place.removed else place.line, False)
        for place in named
        if changes.get(place.path, "removed") != "removed"
    )
    return list(dict.fromkeys(found))


class _Finding(NamedTuple):
    rule: Rule
    level: str
    message: str
    path: str | None
    line: int | None


def _findings(review: Review) -> Iterator[_Finding]:
    for task in review.tasks:
        level = "notice" if task.rule in _NOTICES else "warning"
        if task.rule == "not-verified":
            level = "error"
        message = safe(task.summary if task.verified else f"{outline.UNVERIFIED}: {task.summary}")
        message = f"{message}\nNext: {safe(task.next)}"[:_CHARACTERS]
        found = places(review, task)
        for place in found[:_PER_TASK]:
            name = os.fsdecode(paths.to_bytes(place.path))
            yield _Finding(task.rule, level, message, safe(name), place.line)
        if not found:
            yield _Finding(task.rule, level, message, None, None)


def workflow_commands(review: Review) -> Iterator[str]:
    """The lines from which GitHub's runner makes annotations."""
    counts = Counter[str]()
    for finding in dict.fromkeys(_findings(review)):
        counts[finding.level] += 1
        if counts[finding.level] > _PER_LEVEL:
            continue
        fields = {"file": finding.path, "line": finding.line, "title": f"git-receipt: {finding.rule}"}
        listed = (f"{name}={str(value).translate(_PROPERTY)}" for name, value in fields.items() if value)
        yield f"::{finding.level} {','.join(listed)}::{finding.message.translate(_MESSAGE)}"


def code_quality(review: Review) -> bytes:
    """GitLab's code quality report. It has no place for a finding that is about no file."""
    found: dict[str, object] = {}
    for finding in _findings(review):
        if finding.path is None or len(found) == _FINDINGS:
            continue
        # The message names a commit, and GitLab would take each push's finding for a new one.
        fingerprint = hashlib.sha256(msgspec.json.encode([finding.rule, finding.path, finding.line]))
        found[fingerprint.hexdigest()] = {
            "description": finding.message,
            "check_name": f"git-receipt/{finding.rule}",
            "fingerprint": fingerprint.hexdigest(),
            "severity": _SEVERITIES[finding.level],
            "location": {"path": finding.path, "lines": {"begin": finding.line or 1}},
        }
    return msgspec.json.encode(list(found.values()))
