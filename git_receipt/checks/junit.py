"""Finds the JUnit reports that a gate wrote, and counts their tests."""

import stat
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from git_receipt.checks.summaries import Summary
from git_receipt.evidence.checks import Outcome

# A report is read whole, and its tree takes several times its size. Past either limit there are no counts.
MAX_BYTES = 32 << 20
MAX_FILES = 10_000
# A report's root element follows its XML declaration and at most a comment.
_HEAD_BYTES = 4096

# What changes whenever a file is written: its inode, size and change time.
Stamp = tuple[int, int, int]


class Unreadable(Exception):
    """Why a gate's reports give no counts, in words for the user."""


def matching(root: Path, pattern: str) -> dict[str, Stamp]:
    """The regular files that a path or glob names, by their paths from `root`."""
    if _leaves_worktree(pattern):
        return {}
    found = {}
    # A malformed glob matches nothing.
    with suppress(ValueError, IndexError, OSError):
        for path in islice(root.glob(pattern), MAX_FILES + 1):
            with suppress(OSError):
                status = path.stat()
                if stat.S_ISREG(status.st_mode):
                    found[path.relative_to(root).as_posix()] = (
                        status.st_ino,
                        status.st_size,
                        status.st_ctime_ns,
                    )
    return found


def _leaves_worktree(pattern: str) -> bool:
    return Path(pattern).is_absolute() or ".." in Path(pattern).parts


def is_report(path: Path) -> bool:
    """Whether the file starts as a JUnit report does."""
    try:
        with path.open("rb") as file:
            return b"<testsuite" in file.read(_HEAD_BYTES)
    except OSError:
        return False


def read(root: Path, pattern: str, written: Collection[str]) -> Summary:
    """The sum of the reports that a run wrote. Raises `Unreadable` unless each can be read whole."""
    if _leaves_worktree(pattern) or not all(
        (root / path).resolve().is_relative_to(root.resolve()) for path in written
    ):
        raise Unreadable("is outside the worktree")
    if not written:
        raise Unreadable("was not written by this run" if matching(root, pattern) else "is missing")
    counts: Counter[str] = Counter()
    try:
        if len(written) > MAX_FILES or sum((root / path).stat().st_size for path in written) > MAX_BYTES:
            raise Unreadable(f"is over {MAX_BYTES >> 20} MB or {MAX_FILES} files")
        for path in written:
            counts += _count(root / path)
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror})") from error
    outcome: Outcome = "passed" if counts["passed"] else "unknown"
    if counts["failed"]:
        outcome = "failed"
    return Summary("tests", "junit", outcome, counts["passed"], counts["failed"], counts["skipped"])


def _count(path: Path) -> Counter[str]:
    from xml.etree import ElementTree

    from junitparser import JUnitXml, JUnitXmlError, TestCase

    class NoDoctype(ElementTree.TreeBuilder):
        def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
            # Only a document type can define entities, which can expand without bound or name other files.
            raise Unreadable("has a DOCTYPE, which no JUnit report needs")

    try:
        tree = ElementTree.parse(path, ElementTree.XMLParser(target=NoDoctype()))
        # junitparser annotates this as its own element, but takes ElementTree's.
        JUnitXml.fromroot(tree.getroot())  # type: ignore[arg-type]
    except (ElementTree.ParseError, JUnitXmlError, LookupError, ValueError) as error:
        raise Unreadable("is not JUnit XML") from error
    counts: Counter[str] = Counter()
    # Cases are counted, since suites' totals are often absent, and node's runner puts cases outside any suite.
    for element in tree.iter("testcase"):
        if element.find(".//testcase") is not None:
            raise Unreadable("is not JUnit XML")
        case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
        if case.is_failure or case.is_error:
            counts["failed"] += 1
        else:
            counts["skipped" if case.is_skipped else "passed"] += 1
    return counts
