"""A commit's line labels as a record of Agent Trace (agent-trace.dev), for tools that read that format."""

import uuid
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from git_receipt import __version__
from git_receipt.agents import model_names
from git_receipt.evidence import canonical, paths
from git_receipt.evidence.patch import UNKNOWN, Author
from git_receipt.report import added
from git_receipt.report.authors import FileAuthors
from git_receipt.verifier.commit import Verdict, Verifier

_SPECIFICATION = "0.1.0"
# The longest that it allows.
_MODEL_ID_CHARACTERS = 250
# Made up once. With a record's content it gives the record's id.
_NAMESPACE = uuid.UUID("7c0f6d0e-52c4-4b7e-9a43-0d6f1b8e2a57")
# The end of the year 9999. A commit can claim a later time than RFC 3339 can write.
_LAST_SECOND = 253_402_300_799


def record(verifier: Verifier, verdict: Verdict) -> dict[str, Any]:
    """The lines that the commit adds. A line is `ai` only if a verified receipt says so, and otherwise `unknown`."""
    commit = verifier.clone.objects.commit(verdict.cover.target.commit or "")
    files = []
    for path, numbers in sorted(added.of(verifier.clone, commit.id).lines.items()):
        authors = FileAuthors.of(verifier, verdict.cover, path)
        name = paths.to_bytes(path).decode(errors="backslashreplace")
        files.append({"path": name, "conversations": list(_conversations(authors, sorted(numbers)))})
    return {
        "version": _SPECIFICATION,
        "id": str(uuid.uuid5(_NAMESPACE, commit.id + canonical.digest(canonical.encode_plain(files)))),
        "timestamp": canonical.timestamp(min(commit.time, _LAST_SECOND)),
        "vcs": {"type": "git", "revision": commit.id},
        "tool": {"name": "git-receipt", "version": __version__},
        "files": files,
        "metadata": {"git-receipt": {"ok": verdict.result.ok, "grade": verdict.result.grade}},
    }


def _conversations(authors: FileAuthors, numbers: list[int]) -> Iterator[dict[str, Any]]:
    """One for each agent and model, and one for all other lines."""
    lines: dict[Author, list[int]] = {}
    for number in numbers:
        author = authors.author(number)
        who = Author("agent", author.agent, author.model) if authors.share(number) == "agent" else UNKNOWN
        lines.setdefault(who, []).append(number)
    for who, own in lines.items():
        yield {"contributor": _contributor(who), "ranges": list(_ranges(own))}


def _contributor(author: Author) -> dict[str, str]:
    """Never `human`: an agent that has no hook looks the same as a person."""
    if author.by != "agent":
        return {"type": "unknown"}
    if author.model and (maker := model_names.maker(author.model)):
        return {
            "type": "ai",
            "model_id": f"{maker}/{model_names.makers_name(author.model)}"[:_MODEL_ID_CHARACTERS],
        }
    return {"type": "ai"}


def _ranges(numbers: list[int]) -> Iterator[dict[str, int]]:
    for _, group in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        run = [number for _, number in group]
        yield {"start_line": run[0], "end_line": run[-1]}
