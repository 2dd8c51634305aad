"""Follows one conversation's checks, edits and answers, and finds what each of its claims rests on.

The recorder and `claims --log` both feed it, so they agree. Its state holds no text.
"""

import os
from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

import msgspec

from git_receipt.agents import other_tools
from git_receipt.agents.facts import Tool
from git_receipt.checks import history, language, plan, sources, summaries
from git_receipt.checks.plan import Plan
from git_receipt.checks.steps import Changed, Committed, MayHaveRun, Program, Ran, Step
from git_receipt.evidence.checks import Basis, Check, Said

# A claim is judged by this many of the calls before it that bear on any. Older ones leave it in doubt.
_REMEMBERED = 400
_BEGAN = attrgetter("began")
_MAYBE = Changed(certain=False)


class Act(msgspec.Struct, omit_defaults=True):
    """What one tool call did. Times only have to sort: they are timestamps, or a log's line numbers."""

    began: str
    ended: str = ""
    call: str | None = None
    steps: list[Step] = []
    # Until a shell command has ended.
    plan: Plan | None = None


class Utterance(msgspec.Struct):
    """The claims in one answer or commit message."""

    at: str
    said: tuple[Said, ...]
    place: Literal["answer", "commit"]
    # For a commit: how many of its own call's steps came before it.
    after_steps: int = 0


class Memory(msgspec.Struct, omit_defaults=True):
    """What a witness keeps between ingests."""

    acts: list[Act] = []
    # Not judged yet, and the newest words in the log, which are an answer unless the turn goes on.
    waiting: list[Utterance] = []
    last_words: Utterance | None = None
    has_forgotten: bool = False


class Judged(NamedTuple):
    """A claim, with what it rests on and the call that ran that."""

    at: str
    said: Said
    place: Literal["answer", "commit"]
    basis: Basis
    call: str | None


class Witness:
    """Takes a conversation's calls and words. `root` is the project's folder, or empty if that is not known."""

    def __init__(self, memory: Memory, root: str) -> None:
        self._memory, self.root = memory, root
        self._open = {act.call: act for act in memory.acts if not act.ended}

    def _add(self, act: Act) -> None:
        acts = self._memory.acts
        insort(acts, act, key=_BEGAN)
        if len(acts) > 2 * _REMEMBERED:
            del acts[:-_REMEMBERED]
            self._memory.has_forgotten = True

    def proposed(self, call: str, tool: Tool, at: str, cwd: str) -> None:
        """Takes a call's arguments. A second time, they are the ones that were really sent."""
        act = Act(self._open[call].began if call in self._open else at, call=call)
        self.refused(call)
        if tool.command is not None:
            act.plan = plan.of(
                tool.command, os.path.join(cwd, tool.folder) if tool.folder else cwd, self.root
            )
        elif tool.kind == "write" and any(sources.is_source(path, self.root) for path in tool.paths):
            act.steps = [Changed(certain=True)]
        elif tool.kind in ("mcp", "other"):
            act.steps = [MayHaveRun(kind) for kind in other_tools.may_run(tool.name)]
        if act.steps or (act.plan and act.plan != Plan()):
            self._open[call] = act
            self._add(act)

    def printed(self, call: str, output: str, is_cut: bool) -> None:
        """Takes what a shell command printed."""
        act = self._open.get(call)
        if act and act.plan:
            act.plan = plan.with_output(act.plan, output, is_cut)

    def refused(self, call: str) -> None:
        """Forgets a call that did not run."""
        act = self._open.pop(call, None)
        if act:
            self._memory.acts[:] = [other for other in self._memory.acts if other is not act]

    def finished(self, call: str, ok: bool, exit_code: int | None, at: str) -> list[Check]:
        """Takes a call's end, and returns the checks that it ran."""
        act = self._open.get(call)
        if act is None or (act.plan is None and not ok):
            self.refused(call)
            return []
        del self._open[call]
        act.ended = max(at, act.began)
        if act.plan:
            act.steps, act.plan = plan.steps(act.plan, exit_code, has_ended=True), None
        for index, step in enumerate(act.steps):
            if isinstance(step, Committed) and step.said:
                self._memory.waiting.append(Utterance(act.began, step.said, "commit", index))
        return [step.check for step in act.steps if isinstance(step, Ran)]

    def unseen(self, at: str) -> None:
        """Takes in that work was done then which cannot be read, as by a subagent whose log is missing."""
        self._add(Act(at, at, steps=[MayHaveRun()]))

    def prompted(self, text: str, at: str) -> None:
        """Takes a person's prompt, which may have the output of a run of their own."""
        if pasted := [MayHaveRun(summary.kind) for summary in summaries.read(text)]:
            self._add(Act(at, at, steps=list(dict.fromkeys(pasted))))

    def answered(self, text: str, at: str) -> None:
        """Takes a turn's final answer."""
        self.spoke(text, at)
        self.turn_ended()

    def spoke(self, text: str, at: str, continues: bool = False) -> None:
        """Takes words that are the turn's answer if `turn_ended` comes next."""
        said = language.statements(text)
        if continues and self._memory.last_words:
            said = tuple({each.kind: each for each in (*self._memory.last_words.said, *said)}.values())
        self._memory.last_words = Utterance(at, said, "answer") if said else None

    def went_on(self) -> None:
        """Takes in that the last words were not the turn's answer."""
        self._memory.last_words = None

    def turn_ended(self) -> None:
        """Makes the last words the answer."""
        if self._memory.last_words:
            self._memory.waiting.append(self._memory.last_words)
        self.went_on()

    def judge(self, until: str, others: Sequence[Act] = (), file_times: Iterable[str] = ()) -> list[Judged]:
        """The claims made by then. `others` are gate runs, and `file_times` when source files were last written."""
        memory = self._memory
        due = sorted((item for item in memory.waiting if item.at <= until), key=attrgetter("at"))
        memory.waiting = [item for item in memory.waiting if item.at > until]
        if not due:
            return []
        acts = sorted([*memory.acts, *others], key=_BEGAN)
        acts = sorted([*acts, *_writes(acts, file_times)], key=_BEGAN)
        return [claim for utterance in due for claim in self._judged(utterance, acts)]

    def _judged(self, utterance: Utterance, acts: Sequence[Act]) -> Iterator[Judged]:
        before: list[tuple[Step, str | None]] = [(MayHaveRun(), None)] if self._memory.has_forgotten else []
        for act in acts[: bisect_right(acts, utterance.at, key=_BEGAN)]:
            steps = _steps_so_far(act)
            if utterance.place == "commit" and act.began == utterance.at:
                steps = act.steps[: utterance.after_steps]
            before += ((step, act.call) for step in steps)
        for said in utterance.said:
            basis, index = history.basis(said, [step for step, _ in before])
            call = None if index is None else before[index][1]
            yield Judged(utterance.at, said, utterance.place, basis, call)


def _steps_so_far(act: Act) -> list[Step]:
    """A call that is still running has shown no result."""
    if act.plan:
        return plan.steps(act.plan, None, has_ended=False)
    return act.steps if act.ended else []


def _writes(acts: Sequence[Act], file_times: Iterable[str]) -> Iterator[Act]:
    """The changes that file times add to those that the calls themselves told of."""
    for at in file_times:
        index = bisect_right(acts, at, key=_BEGAN) - 1
        if index >= 0 and at <= acts[index].ended:
            during = acts[index].steps
        else:
            # A quick command can be over before the hook that tells of its start has run.
            during = [step for act in acts[index + 1 : index + 2] for step in act.steps if step == _MAYBE]
        if any(isinstance(step, Ran) for step in during):
            # The check may have written it, or a step before the check. Only a later step could make it stale.
            if isinstance(during[-1], Program) and not isinstance(during[0], Changed):
                yield Act(at, at, steps=[_MAYBE])
        else:
            is_tool = any(step == _MAYBE or isinstance(step, Committed) for step in during)
            yield Act(at, at, steps=[Changed(certain=not is_tool)])
