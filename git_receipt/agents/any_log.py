"""Reads any agent's log from start to end, with its subagents' logs. It keeps nothing, and forgives much.

A log that `import` would refuse, as one without ids, times or a folder, is known by the shape of its records.
"""

import heapq
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple

from git_receipt.agents import (
    claude,
    codex,
    copilot,
    facts,
    gemini,
    log_documents,
    logs,
    neutral,
    opencode,
    opencode_log,
)
from git_receipt.agents.facts import UNEXPECTED, Adapter, Fact, Header, Json
from git_receipt.errors import ReceiptError
from git_receipt.evidence import limits
from git_receipt.evidence.events import GapReason

# A file none of whose first records is an agent's is no log.
_OPENING_RECORDS = 1_000
_OPENING_BYTES = 4_096
# A brace alone on its line, or an object on one line that soon opens its list of messages.
_DOCUMENT = re.compile(
    rb'\s*\{(?:\r?\n|"(?:info|sessionId|messages)"[^\n]*?(?:(?<="messages")|"messages"): ?\[)'
)
_REMEDY = (
    "Give a log of Claude Code, Codex, Gemini CLI or Copilot CLI, an `opencode export`, "
    "or one event of `git receipt event` on each line."
)
Numbered = tuple[int, Json | GapReason]


class Record(NamedTuple):
    """The facts in one record. `line` is in the main log, so a subagent's record has the line read before it."""

    line: int
    facts: list[Fact]
    at: str = ""
    cwd: str = ""
    # The same for each copy of a record that the client writes again.
    id: str = ""
    is_unreadable: bool = False


def _writer(record: Json) -> Adapter | None:
    """The agent that writes records of this shape."""
    kind = str(record.get("type"))
    if kind in ("user", "assistant") and isinstance(record.get("message"), dict):
        return claude.ADAPTER
    if kind in ("session_meta", "response_item", "event_msg", "turn_context") and "payload" in record:
        return codex.ADAPTER
    if "projectHash" in record or kind == "gemini":
        return gemini.ADAPTER
    if kind.startswith(("session.", "user.", "assistant.", "tool.")) and "data" in record:
        return copilot.ADAPTER
    if record.get("table") in ("session", "message", "part") and "row" in record:
        return opencode.ADAPTER._replace(from_log=opencode_log.from_row, header=opencode_log.header)
    if kind in neutral.TYPES and isinstance(record.get("agent"), str):
        return neutral.adapter(record["agent"])._replace(from_log=neutral.from_file)
    return None


def _numbered(file: BufferedReader) -> Iterator[Numbered]:
    """The records of a file that has one on each line, or that is a single document with a list of messages."""
    opening = file.peek(_OPENING_BYTES)[:_OPENING_BYTES]
    if not _DOCUMENT.match(opening.removeprefix(BOM_UTF8)):
        yield from logs.numbered(file)
        return
    text = bytearray()
    for chunk in iter(lambda: file.read(limits.MIB), b""):
        text += chunk
    del text[: text.index(b"{")]
    try:
        yield from log_documents.records(text, 1 + opening.count(b"\n", 0, opening.index(b"{")))
    except (ValueError, RecursionError) as error:
        raise ReceiptError(f"the file is not an agent's log: {error}", _REMEDY) from error


def _read(records: Iterable[Numbered], adapter: Adapter, subagent: str | None = None) -> Iterator[Record]:
    memory: dict[str, Any] = {}
    for line, record in records:
        if not isinstance(record, dict):
            # A last line that is still being written comes after every claim.
            yield Record(line, [] if record == "log-cut-off" else [facts.Unseen()], is_unreadable=True)
            continue
        found: list[Fact] = []
        try:
            found.extend(adapter.from_log(record, memory))
        except UNEXPECTED:
            yield Record(line, [facts.Unseen()], is_unreadable=True)
        if subagent is not None:
            found = list(facts.of_subagent(found, subagent))
        if found:
            at, cwd, name = record.get("timestamp", ""), record.get("cwd") or "", record.get("id", "")
            if adapter is not gemini.ADAPTER:
                name = ""
            yield Record(line, found, str(at), str(cwd), str(name))


def _read_subagent(path: Path, adapter: Adapter, subagent: str) -> Iterator[Record]:
    try:
        with path.open("rb") as file:
            yield from _read(logs.numbered(file), adapter, subagent)
    except OSError:
        yield Record(0, [facts.Unseen()])


class AnyLog:
    """One conversation. `path` is None for a stream, which has no subagents' logs beside it."""

    def __init__(self, file: BufferedReader, path: Path | None) -> None:
        """Raises ReceiptError if the file is no agent's log."""
        self._path = path
        self._records: Iterator[Numbered] = _numbered(file)
        self._adapter, self._header = self._identify()
        self.agent = self._adapter.name
        self.folder = str(self._header.folder) if self._header else ""
        self._sublogs: set[str] = set()
        # Each subagent's next record by its time. A log is not kept open before its first record is due.
        self._due: list[tuple[str, int, Record | None, Iterator[Record]]] = []
        self._order = count()
        self._find_sublogs(set())

    def _identify(self) -> tuple[Adapter, Header | None]:
        unreadable: list[Numbered] = []
        for line, record in islice(self._records, _OPENING_RECORDS):
            if not isinstance(record, dict):
                unreadable.append((line, record))
            elif adapter := _writer(record):
                self._records = chain(unreadable, [(line, record)], self._records)
                with suppress(*UNEXPECTED):
                    return adapter, adapter.header(record)
                return adapter, None
        raise ReceiptError(f"{self._path or 'the input'} is not an agent's log", _REMEDY)

    def _find_sublogs(self, sought: set[str]) -> None:
        if not self._path or (self._header and self._header.of_subagent):
            return
        conversation = self._header.session if self._header else self._path.stem
        with suppress(OSError, *UNEXPECTED):
            for name, path in self._adapter.sublogs(self._path.absolute(), conversation, sought).items():
                if name in self._sublogs:
                    continue
                first = next(_read_subagent(path, self._adapter, name), None)
                # Work that has no time cannot be placed, and so counts as unread.
                if first and first.at:
                    self._sublogs.add(name)
                    records = _read_subagent(path, self._adapter, name)
                    heapq.heappush(self._due, (first.at, next(self._order), None, records))

    def has_log_of(self, subagent: str) -> bool:
        """Whether this subagent's own log is among those that are read."""
        if subagent not in self._sublogs and self._adapter is codex.ADAPTER:
            self._find_sublogs({subagent})
        return subagent in self._sublogs

    def _of_subagents(self, until: str, line: int) -> Iterator[Record]:
        while self._due and self._due[0][0] <= until:
            at, order, record, rest = heapq.heappop(self._due)
            if record:
                yield record._replace(line=line)
            if following := next(rest, None):
                heapq.heappush(self._due, (following.at or at, order, following, rest))

    def __iter__(self) -> Iterator[Record]:
        line = 1
        for record in _read(self._records, self._adapter):
            if self._due:
                yield from self._of_subagents(record.at, line)
            line = record.line
            yield record
