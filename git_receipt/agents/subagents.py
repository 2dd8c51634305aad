"""Finds the logs of a conversation's subagents, and keeps track of whose usage is still owed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from git_receipt.agents import facts
from git_receipt.agents.books import Entry
from git_receipt.agents.conversation import Conversation, Subagent
from git_receipt.agents.facts import Adapter


def expect(state: Conversation, fact: facts.Delegated) -> None:
    """Notes a subagent, whose usage must be found once it is done."""
    subagent = state.subagents.setdefault(fact.id, Subagent())
    subagent.began = True
    subagent.due = subagent.due or fact.done
    subagent.inline = subagent.inline and fact.inline
    if fact.log and subagent.log is None and Path(fact.log).is_file():
        subagent.log = fact.log


def note(state: Conversation, name: str) -> None:
    """Notes a subagent of work that is not recorded here. Its log is read if it is found, for the totals."""
    state.subagents.setdefault(name, Subagent())


def logs(state: Conversation, adapter: Adapter, main: Path, conversation: str) -> Iterator[tuple[str, Path]]:
    """Each subagent's id and log, including those that are noted while these are read."""
    given: set[str] = set()
    looked_for: set[str] | None = None
    while looked_for != (sought := {name for name, known in state.subagents.items() if not known.log}):
        with suppress(OSError, ValueError):
            for name, path in adapter.sublogs(main, conversation, sought).items():
                state.subagents.setdefault(name, Subagent()).log = str(path)
                sought.discard(name)
        looked_for = sought
        for name, known in list(state.subagents.items()):
            # A log that was read and has since been deleted is no loss.
            if known.log and name not in given and Path(known.log).exists():
                given.add(name)
                yield name, Path(known.log)


def merged(state: Conversation, in_main_log: list[Entry], in_sublogs: list[Entry]) -> list[Entry]:
    """The usage in all the logs, in the order in which it arose. Notes whose has been found."""
    # A total covers whatever subagents did until the main agent's next request.
    ordered: list[tuple[str, Entry]] = []
    next_request = "9999"
    for entry in reversed(in_main_log):
        if isinstance(entry.fact, facts.Usage):
            next_request = min(next_request, entry.at)
        ordered.append((next_request, entry))
    ordered.reverse()
    ordered = [(entry.at, entry) for entry in in_sublogs] + ordered
    entries = []
    for _, entry in sorted(ordered, key=lambda item: item[0]):
        fact = entry.fact
        if isinstance(fact, facts.Usage) and fact.subagent:
            subagent = state.subagents.setdefault(fact.subagent, Subagent())
            if fact.stand_in and subagent.log:
                continue
            subagent.found = True
        entries.append(entry)
    if entries and isinstance(entries[-1].fact, facts.Totals):
        for subagent in state.subagents.values():
            subagent.settled = True
    return entries


def give_up(state: Conversation) -> int:
    """How many subagents have run whose usage is not all in the logs. Each is counted once."""
    lost = [
        subagent
        for subagent in state.subagents.values()
        if _is_lost(subagent, state.ended or not state.hooked)
    ]
    for subagent in lost:
        subagent.settled = True
    return len(lost)


def _is_lost(subagent: Subagent, is_over: bool) -> bool:
    if subagent.settled or (subagent.found and (subagent.log or subagent.inline)):
        return False
    # One that was stopped before its first answer has a log with no usage in it.
    return subagent.due or (is_over and subagent.began and not subagent.log)
