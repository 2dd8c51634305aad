"""Joins what hooks and logs say of each tool call, and tells each step of it once."""

import os
from collections.abc import Iterator
from itertools import islice

import msgspec

from git_receipt.agents import commands, facts
from git_receipt.agents.conversation import Call, Conversation
from git_receipt.agents.facts import Tool
from git_receipt.evidence import canonical, events
from git_receipt.evidence.events import PAYLOADS, Payload
from git_receipt.evidence.redact import redact
from git_receipt.record.names import Names
from git_receipt.store.withheld import Batch

_COMMAND_CHARACTERS = 16_000
_LOOKBACK = 200

Told = tuple[str, Payload]


class Calls:
    def __init__(self, conversation: Conversation, withheld: Batch, names: Names) -> None:
        self._conversation, self._withheld, self._names = conversation, withheld, names
        self._by_id = {call_id: call for call in conversation.calls for call_id in call.ids}
        self._by_form: dict[str, list[Call]] = {}
        for call in conversation.calls:
            for form in call.forms:
                self._by_form.setdefault(form, []).append(call)
        self._told: list[Told] = []
        # When each call of this batch was proposed, and when it was last heard of.
        self._times: dict[str, tuple[str, str]] = {}
        self._details: dict[str, str] = {}

    def _form(self, tool: Tool) -> str:
        raw = (
            tool.command.encode(errors="replace")
            if tool.command is not None
            else canonical.encode_plain(tool.arguments)
        )
        return canonical.digest(self._conversation.salt.encode() + raw)

    def _detail(self, tool: Tool, form: str) -> str:
        """A command's text is kept, redacted. Other arguments hold file content or the model's words."""
        if form not in self._details:
            text = tool.command and canonical.well_formed(tool.command[:_COMMAND_CHARACTERS])
            content = (
                {"command": redact(text)}
                if text
                else {"tool": canonical.well_formed(tool.name[:200]), "arguments": form}
            )
            self._details[form] = self._withheld.keep(content)
        return self._details[form]

    def _link(
        self, call: Call, step: str, at: str, call_id: str | None = None, form: str | None = None
    ) -> None:
        call.heard += [] if step in call.heard else [step]
        if call_id and call_id not in call.ids:
            call.ids.append(call_id)
            self._by_id[call_id] = call
        if form and form not in call.forms:
            call.forms.append(form)
            self._by_form.setdefault(form, []).append(call)
        self._times[call.name] = (
            self._times.get(call.name, (at, at))
            if step.startswith("log")
            else (self._times.get(call.name, (at,))[0], at)
        )

    def _prepare(self, call: Call, tool: Tool, form: str, cwd: str) -> None:
        steps: list[Payload] = []
        if tool.command is not None:
            steps.append(
                events.CommandStart(call.name, *commands.summarise(tool.command), self._detail(tool, form))
            )
        kind = events.FileRead if tool.kind == "read" else events.FileWritten
        steps += [kind(call.name, self._names.of(path, cwd)) for path in tool.paths]
        call.if_run = [(step.TYPE, msgspec.Raw(canonical.encode_plain(step))) for step in steps]

    def proposed(self, fact: facts.Proposed, channel: str, at: str, cwd: str) -> Call:
        step, tool, form = f"{channel} proposed", fact.tool, self._form(fact.tool)
        # With no id in common, equal arguments pair the reports off in order.
        alike = (
            c
            for c in self._by_form.get(form, ())
            if step not in c.heard and (fact.alias or not (fact.id and c.ids))
        )
        call = self._by_id.get(fact.id or "") or next(alike, None)
        if call is None:
            call = Call(os.urandom(4).hex(), tool.command is not None)
            self._conversation.calls.append(call)
            summary = commands.summarise(tool.command or "")
            self._told.append(
                (
                    at,
                    events.ToolProposed(
                        call.name, tool.kind, *summary, fact.by_subagent, self._detail(tool, form)
                    ),
                )
            )
            self._prepare(call, tool, form, cwd)
        elif tool.arguments is None and tool.command is None:
            form = call.forms[0]
        self._link(call, step, at, fact.id, form if not call.forms or call.forms[0] == form else None)
        if form in self._by_form:
            self._by_form[form] = self._by_form[form][-10 * _LOOKBACK :]
        return call

    def _recent(self) -> Iterator[Call]:
        return islice(reversed(self._conversation.calls), _LOOKBACK)

    def finished(self, fact: facts.Finished, channel: str, at: str, cwd: str) -> None:
        step, tool = f"{channel} finished", fact.tool
        call, form = self._by_id.get(fact.id or ""), self._form(tool) if tool else None
        if call is None and tool and not fact.id:
            waiting = [
                c for c in self._recent() if step not in c.heard and not (c.decision and not c.decision[0])
            ]
            same = [c for c in waiting if form in c.forms]
            begun = [c for c in waiting if f"{channel} proposed" in c.heard]
            # Failing equal arguments, another hook has rewritten those of the newest call.
            rewritten = [c for c in begun if c.shell == (tool.command is not None) and c.outcome is None]
            call = next(iter([c for c in same if c in begun] or same or rewritten), None)
        if call is None and tool:
            call = self.proposed(facts.Proposed(fact.id, tool), channel, at, cwd)
        if call is None:
            return
        self._link(call, step, at, form=form)
        if tool and form and "sent" not in call.told:
            call.told.append("sent")
            sent = events.ToolSent(call.name, form != call.forms[0], self._detail(tool, form))
            if "run" in call.told:
                self._told.append((at, sent))
            else:
                self._prepare(call, tool, form, cwd)
                call.if_run.insert(0, (sent.TYPE, msgspec.Raw(canonical.encode_plain(sent))))
        if call.outcome in (None, "background") or fact.outcome == "error":
            call.outcome = fact.outcome
        if call.exit_code is None and isinstance(fact.exit_code, int) and abs(fact.exit_code) < 1 << 32:
            call.exit_code = fact.exit_code

    def asked(self, fact: facts.Asked, at: str) -> None:
        form = self._form(Tool("", "shell", None, fact.command)) if fact.command else None
        waiting = [call for call in self._recent() if call.outcome is None and call.decision is None]
        if call := next(iter([c for c in waiting if form in c.forms] or waiting), None):
            call.asked = fact.by

    def decided(self, fact: facts.Decided, channel: str, at: str) -> None:
        waiting = (
            call for call in self._recent() if call.asked and call.outcome is None and call.decision is None
        )
        call = self._by_id.get(fact.id) if fact.id else next(waiting, None)
        if call:
            self._link(call, f"{channel} {'decided' if fact.allow else 'finished'}", at)
            if call.decision is None or call.decision[1] == "unknown":
                call.decision = (fact.allow, fact.by)

    def tell(self, turn_over: bool, now: str) -> list[Told]:
        """The events that are due. What the log may yet supply waits until the turn is over."""
        for call in self._conversation.calls:
            if "end" not in call.told and (turn_over or call.name in self._times):
                began, last = self._times.get(call.name, (now, now))
                self._told += self._due(
                    call, turn_over or "log finished" in call.heard, began, max(began, last)
                )
        told, self._told = self._told, []
        return told

    def _due(self, call: Call, final: bool, began: str, last: str) -> Iterator[Told]:
        def once(step: str) -> bool:
            new = step not in call.told
            call.told += [step] * new
            return new

        if call.decision is None and call.asked and call.outcome and (final or call.asked == "person"):
            call.decision = (True, call.asked)
        if call.decision and once("decision"):
            yield began, events.Decision(call.name, *call.decision)
        if call.outcome and once("run"):
            steps = (msgspec.json.decode(raw, type=PAYLOADS[kind]) for kind, raw in call.if_run)
            yield from (
                (began, step)
                for step in steps
                if call.outcome == "ok" or not isinstance(step, events.FileRead | events.FileWritten)
            )
            call.if_run = []
        if (
            call.outcome in ("ok", "error")
            and (final or not call.shell or call.exit_code is not None)
            and once("result")
        ):
            yield (
                last,
                events.CommandExit(call.name, call.exit_code)
                if call.shell
                else events.ToolResult(call.name, call.outcome == "ok"),
            )
        if "log finished" in call.heard and (
            "result" in call.told or (call.decision and not call.decision[0])
        ):
            call.told.append("end")
            call.if_run = []
