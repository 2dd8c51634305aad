"""Joins what hooks and logs say of each tool call, and writes each step's event once."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from git_receipt.agents import commands, facts
from git_receipt.agents.conversation import Call, Conversation
from git_receipt.agents.facts import Tool
from git_receipt.agents.witness import Witness
from git_receipt.evidence import canonical, events
from git_receipt.evidence.events import PAYLOADS, Payload
from git_receipt.evidence.redact import redact
from git_receipt.record.names import Names
from git_receipt.store.withheld import Batch

# A longer command is kept cut short.
_COMMAND_CHARACTERS = 16_000
# A report with no id is matched among this many calls, or else taken for a new call.
_LOOKBACK = 200


class TimedEvent(NamedTuple):
    """An event that is ready for the chain, and when it happened."""

    at: str
    payload: Payload


def _first_time(call: Call, step: str) -> bool:
    """Notes that the step's event is written. False if it was before."""
    if step in call.written:
        return False
    call.written.append(step)
    return True


def _deferred(payload: Payload) -> tuple[str, msgspec.Raw]:
    return payload.TYPE, msgspec.Raw(canonical.encode_plain(payload))


class Calls:
    """One conversation's tool calls. A `channel` is where a report came from: the log, or a kind of hook."""

    def __init__(self, conversation: Conversation, withheld: Batch, names: Names, witness: Witness) -> None:
        self._conversation, self._withheld, self._names = conversation, withheld, names
        self._witness = witness
        self._by_id = {call_id: call for call in conversation.calls for call_id in call.ids}
        self._by_digest: dict[str, list[Call]] = {}
        for call in conversation.calls:
            for digest in call.digests:
                self._by_digest.setdefault(digest, []).append(call)
        self._ready: list[TimedEvent] = []
        # When each call of this batch was proposed, and when it was last reported.
        self._times: dict[str, tuple[str, str]] = {}
        self._details: dict[str, str] = {}
        # Where in `_ready` each proposal is whose author was only guessed.
        self._guessed: dict[str, int] = {}

    def knows(self, call_id: str | None) -> bool:
        """Whether a call with this id has been reported here."""
        return call_id in self._by_id

    def _digest(self, tool: Tool) -> str:
        if tool.command is None:
            raw = canonical.encode_plain(tool.arguments)
        else:
            raw = tool.command.encode(errors="replace")
        return canonical.digest(self._conversation.salt.encode() + raw)

    def _detail(self, tool: Tool, digest: str) -> str:
        """A command's text is kept, redacted. Other arguments hold file content or the model's words."""
        if digest not in self._details:
            if tool.command:
                content = {"command": redact(canonical.well_formed(tool.command[:_COMMAND_CHARACTERS]))}
            else:
                content = {"tool": canonical.well_formed(tool.name[:200]), "arguments": digest}
            self._details[digest] = self._withheld.keep(content)
        return self._details[digest]

    def _note_report(
        self, call: Call, step: str, at: str, call_id: str | None = None, digest: str | None = None
    ) -> None:
        if step not in call.reported:
            call.reported.append(step)
        if call_id and call_id not in call.ids:
            call.ids.append(call_id)
            self._by_id[call_id] = call
        if digest and digest not in call.digests:
            call.digests.append(digest)
            self._by_digest.setdefault(digest, []).append(call)
        began, last = self._times.get(call.name, (at, at))
        # A hook's time is exact, and a log's only stands in for it.
        self._times[call.name] = (began, last if step.startswith("log") else at)

    def _prepare(self, call: Call, tool: Tool, digest: str, cwd: str) -> None:
        steps: list[Payload] = []
        if tool.command is not None:
            programs, risks = commands.summarise(tool.command)
            steps.append(events.CommandStart(call.name, programs, risks, self._detail(tool, digest)))
        kind = events.FileRead if tool.kind == "read" else events.FileWritten
        steps += [kind(call.name, self._names.of(path, cwd)) for path in tool.paths]
        call.if_run = list(map(_deferred, steps))

    def proposed(self, fact: facts.Proposed, channel: str, at: str, cwd: str) -> Call:
        """Takes in that the model asked for a call. Returns the call, which an earlier report may have made."""
        step, tool, digest = f"{channel} proposed", fact.tool, self._digest(fact.tool)
        # With no id in common, equal arguments pair the reports off in order.
        alike = (
            other
            for other in self._by_digest.get(digest, ())
            if step not in other.reported and (fact.alias or not (fact.id and other.ids))
        )
        call = self._by_id.get(fact.id or "")
        if call is None:
            call = min(alike, key=lambda other: other.by_subagent != bool(fact.by_subagent), default=None)
        if call is None:
            call = Call(os.urandom(4).hex(), tool.command is not None)
            call.starts_subagent, call.by_subagent = tool.kind == "subagent", bool(fact.by_subagent)
            if fact.by_subagent is None:
                call.by_subagent = not call.starts_subagent and self._is_delegating()
                self._guessed[call.name] = len(self._ready)
            self._conversation.calls.append(call)
            programs, risks = commands.summarise(tool.command or "")
            detail, turn = self._detail(tool, digest), self._conversation.turn_at(at)
            event = events.ToolProposed(call.name, tool.kind, programs, risks, call.by_subagent, detail, turn)
            self._ready.append(TimedEvent(at, event))
            self._prepare(call, tool, digest, cwd)
            self._witness.proposed(call.name, tool, at, cwd and os.path.realpath(cwd))
        elif tool.arguments is None and tool.command is None:
            digest = call.digests[0]
        if fact.by_subagent is not None and call.name in self._guessed:
            index = self._guessed.pop(call.name)
            began, guess = self._ready[index]
            self._ready[index] = TimedEvent(began, replace(guess, by_subagent=fact.by_subagent))
        self._note_report(call, step, at, fact.id, None if call.digests else digest)
        if digest in self._by_digest:
            self._by_digest[digest] = self._by_digest[digest][-10 * _LOOKBACK :]
        return call

    def _recent(self) -> Iterator[Call]:
        return islice(reversed(self._conversation.calls), _LOOKBACK)

    def _is_delegating(self) -> bool:
        return any(call.starts_subagent and not (call.outcome or call.denied) for call in self._recent())

    def _running(self, tool: Tool, channel: str) -> Call | None:
        """The call that a result with no id belongs to."""
        digest = self._digest(tool)
        waiting = [c for c in self._recent() if f"{channel} finished" not in c.reported and not c.denied]
        same = [c for c in waiting if digest in c.digests]
        begun = [c for c in waiting if f"{channel} proposed" in c.reported]
        # Failing equal arguments, another hook has rewritten those of the newest call.
        rewritten = [c for c in begun if c.shell == (tool.command is not None) and c.outcome is None]
        return next(iter([c for c in same if c in begun] or same or rewritten), None)

    def finished(self, fact: facts.Finished, channel: str, at: str, cwd: str) -> None:
        """Takes in how a call ended, and the arguments that were really sent."""
        call, tool = self._by_id.get(fact.id or ""), fact.tool
        if call is None and tool and not fact.id:
            call = self._running(tool, channel)
        if call is None and tool:
            call = self.proposed(facts.Proposed(fact.id, tool), channel, at, cwd)
        if call is None:
            return
        if call.shell and not fact.surely_ran:
            self._note_report(call, f"{channel} finished", at)
            self._witness.refused(call.name)
            return
        digest = self._digest(tool) if tool else None
        self._note_report(call, f"{channel} finished", at, digest=digest)
        if tool and digest and _first_time(call, "sent"):
            sent = events.ToolSent(call.name, digest != call.digests[0], self._detail(tool, digest))
            if "run" in call.written:
                self._ready.append(TimedEvent(at, sent))
            else:
                if sent.rewritten:
                    self._prepare(call, tool, digest, cwd)
                    self._witness.proposed(call.name, tool, at, cwd and os.path.realpath(cwd))
                call.if_run.insert(0, _deferred(sent))
        if isinstance(fact.output, str):
            self._witness.printed(call.name, fact.output, fact.is_cut)
        if call.outcome in (None, "background") or fact.outcome == "error":
            call.outcome = fact.outcome
        if call.exit_code is None and isinstance(fact.exit_code, int) and abs(fact.exit_code) < 1 << 32:
            call.exit_code = fact.exit_code

    def _undecided(self) -> list[Call]:
        return [call for call in self._recent() if call.outcome is None and call.decision is None]

    def asked(self, fact: facts.Asked, at: str) -> None:
        """Takes in that permission was sought for a call."""
        digest = self._digest(Tool("", "shell", None, fact.command)) if fact.command else None
        waiting = self._undecided()
        if candidates := [call for call in waiting if digest in call.digests] or waiting:
            candidates[0].asked = fact.by

    def decided(self, fact: facts.Decided, channel: str, at: str) -> None:
        """Takes in that a call was allowed or denied."""
        if fact.id:
            call = self._by_id.get(fact.id)
        else:
            call = next((call for call in self._undecided() if call.asked), None)
        if call:
            self._note_report(call, f"{channel} {'decided' if fact.allow else 'finished'}", at)
            if call.decision is None or call.decision[1] == "unknown":
                call.decision = (fact.allow, fact.by)

    def _is_fully_reported(self, call: Call) -> bool:
        """The log can be read before a hook that the client did not wait for, and only the hook may have the exit code."""
        hooks = {step.rpartition(" ")[2] for step in call.reported if step.startswith("hook")}
        return "log finished" in call.reported and ("finished" in hooks or "proposed" not in hooks)

    def take_events(self, turn_over: bool, now: str) -> list[TimedEvent]:
        """The events that are due. What the log may yet supply waits until the turn is over."""
        for call in self._conversation.calls:
            if "end" not in call.written and (turn_over or call.name in self._times):
                began, last = self._times.get(call.name, (now, now))
                final = turn_over or self._is_fully_reported(call)
                had_result = "result" in call.written
                self._ready += _due(call, final, began, max(began, last))
                if call.denied:
                    self._witness.refused(call.name)
                elif "result" in call.written and not had_result:
                    ran = self._witness.finished(call.name, call.outcome == "ok", call.exit_code, last)
                    self._ready += (
                        TimedEvent(max(began, last), events.CheckRun(call.name, check)) for check in ran
                    )
        ready, self._ready, self._guessed = self._ready, [], {}
        return ready


def _due(call: Call, final: bool, began: str, last: str) -> Iterator[TimedEvent]:
    if call.decision is None and call.asked and call.outcome and (final or call.asked == "person"):
        call.decision = (True, call.asked)
    if call.decision and _first_time(call, "decision"):
        yield TimedEvent(began, events.Decision(call.name, *call.decision))
    if call.outcome and _first_time(call, "run"):
        for kind, raw in call.if_run:
            step = msgspec.json.decode(raw, type=PAYLOADS[kind])
            if call.outcome == "ok" or not isinstance(step, events.FileRead | events.FileWritten):
                yield TimedEvent(began, step)
        call.if_run = []
    awaits_exit_code = call.shell and call.exit_code is None and not final
    if call.outcome in ("ok", "error") and not awaits_exit_code and _first_time(call, "result"):
        if call.shell:
            yield TimedEvent(last, events.CommandExit(call.name, call.exit_code))
        else:
            yield TimedEvent(last, events.ToolResult(call.name, call.outcome == "ok"))
    if "log finished" in call.reported and ("result" in call.written or call.denied):
        call.written.append("end")
        call.if_run = []
