"""Reads what is new in a conversation's logs, and gives the facts that the adapter finds there."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from git_receipt.agents import facts, logs
from git_receipt.agents.conversation import Conversation
from git_receipt.agents.facts import Adapter, Fact, Json
from git_receipt.evidence import canonical
from git_receipt.evidence.events import GapReason


class Logged(NamedTuple):
    """A fact from a log. It is not `dated` if its time is only that of an earlier record, or of the reading."""

    fact: Fact
    at: str
    dated: bool
    cwd: str


class Tail:
    """Each read of a file goes on from where the last one stopped, with the adapter's memory of that file."""

    def __init__(self, state: Conversation, adapter: Adapter, name: str, gaps: Counter[GapReason]) -> None:
        self._state, self._adapter, self._name, self._gaps = state, adapter, name, gaps
        # How far into the main log the first line that could not be read ends.
        self.first_fault: int | None = None

    def read(self, path: Path, final: bool, subagent: str | None = None) -> Iterator[Logged]:
        """The new facts in the main log, or in a subagent's. Raises OSError if it cannot be read."""
        key = canonical.digest(os.fsencode(path.name + self._name))[:16]
        if not path.is_file():
            raise FileNotFoundError(path)
        offset, size = self._state.offsets.get(key, 0), path.stat().st_size
        if offset > size:
            self._gaps["log-cut-off"] += 1
        if offset >= size:
            return
        with path.open("rb") as file:
            file.seek(offset)
            now = canonical.timestamp()
            for record in logs.records(file):
                faults = self._gaps.total()
                if isinstance(record, dict):
                    yield from self._facts(record, key, now, subagent)
                elif final or record != "log-cut-off":
                    self._gaps[record] += 1
                if self._gaps.total() > faults and self.first_fault is None and subagent is None:
                    self.first_fault = file.tell() + (record == "log-cut-off")
            self._state.offsets[key] = file.tell()

    def _facts(self, record: Json, key: str, now: str, subagent: str | None) -> list[Logged]:
        state = self._state
        try:
            memory = dict(state.memories.get(key, {}))
            found = list(self._adapter.from_log(record, memory))
            state.memories[key] = msgspec.convert(memory, dict[str, str | None])
        except logs.UNEXPECTED:
            self._gaps["log-format"] += 1
            return []
        if not found:
            return []
        at, dated = now, False
        with suppress(*logs.UNEXPECTED):
            at, dated = canonical.time_of(record["timestamp"]), True
        if dated and subagent is None:
            state.logged_until = at
        elif not dated and isinstance(found[0], facts.Totals):
            at = state.logged_until or now
        if subagent is not None:
            found = list(facts.of_subagent(found, subagent))
        return [Logged(fact, at, dated, str(record.get("cwd", ""))) for fact in found]
