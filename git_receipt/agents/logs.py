"""Reads an agent's own log, once: each read goes on from where the last one stopped."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from git_receipt.agents import facts, known
from git_receipt.agents.facts import Adapter, Header, Json
from git_receipt.evidence import limits
from git_receipt.evidence.events import GapReason

_HEADER_LINES = 50
UNEXPECTED = facts.UNEXPECTED


def decode(raw: bytes) -> Json:
    """One JSON object. Raises ValueError for anything else."""
    return msgspec.json.decode(raw.removeprefix(BOM_UTF8), type=dict)


def records(file: BinaryIO) -> Iterator[Json | GapReason]:
    """Leaves the file at the start of a last line that is still being written."""
    return (record for _, record in numbered(file))


def numbered(file: BinaryIO) -> Iterator[tuple[int, Json | GapReason]]:
    """Each record, or why it cannot be read, with its line counted from where the file stands."""
    number = 0
    while line := file.readline(limits.LOG_LINE_BYTES):
        number += 1
        if len(line) == limits.LOG_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = file.readline(1 << 20)
            yield number, "log-line-too-long"
        elif line.strip(BOM_UTF8 + b" \t\r\n"):
            try:
                record = decode(line)
            except (ValueError, RecursionError):
                if line.endswith(b"\n"):
                    yield number, "log-format"
                    continue
                if file.seekable():
                    file.seek(-len(line), 1)
                yield number, "log-cut-off"
                return
            yield number, record


def line_at(path: Path, offset: int) -> int:
    """The number of the line that has the byte before `offset`."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(min(1 << 20, max(0, offset - 1 - file.tell()))), b"")
        return 1 + sum(chunk.count(b"\n") for chunk in chunks)


class Log(NamedTuple):
    """A log file, with the agent and the conversation that wrote it."""

    path: Path
    adapter: Adapter
    header: Header


def identify(path: Path, *adapters: Adapter) -> Log | None:
    """Whose log this is, among these agents or all, or None if its first lines do not say."""
    with path.open("rb") as file:
        for record in islice(records(file), _HEADER_LINES):
            for adapter in adapters or known.ADAPTERS.values():
                with suppress(*UNEXPECTED):
                    header = adapter.header(record) if isinstance(record, dict) else None
                    if header and isinstance(header.session, str):
                        return Log(path, adapter, header)
    return None


def find(worktree: Path, since: float) -> Iterator[Log]:
    """Logs that were written to since then, by an agent working in this worktree."""
    for adapter in known.ADAPTERS.values():
        if not adapter.log_pattern:
            continue
        for path in known.home(adapter).glob(adapter.log_pattern):
            with suppress(OSError, *UNEXPECTED):
                # File times can lag the clock a little.
                log = identify(path, adapter) if path.stat().st_mtime >= since - 1 else None
                if log and not log.header.of_subagent and log.header.within(worktree):
                    yield log
