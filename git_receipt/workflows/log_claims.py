"""`claims --log`: judges the claims in an agent's log. It needs no repository, and writes nothing."""

import sys
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from git_receipt.agents import facts
from git_receipt.agents.any_log import AnyLog, Record
from git_receipt.agents.facts import Fact, Finished
from git_receipt.agents.late_witness import LateWitness
from git_receipt.agents.witness import Judged
from git_receipt.evidence.checks import verdict
from git_receipt.verifier.result import JudgedClaim, SeenRun

# How many calls are matched with their results and with their copies. An older one's result is not read.
_CALLS = 2_000


class _Call(NamedTuple):
    # The witness knows it by the moment at which it began.
    at: str
    starts_subagent: bool
    # How many facts about subagents' work had been seen by then.
    subagent_facts: int


def _line(at: str) -> int:
    return int(at.partition(" ")[2])


class _Judge:
    """Gives a log's facts to a witness. A moment is a serial number and a line, so it sorts and can be cited."""

    def __init__(self, log: AnyLog) -> None:
        self._log = log
        self._witness, self._root = LateWitness(), log.folder
        self._cwd, self._at, self._serial = log.folder, "", 0
        self._model: str | None = None
        self._calls = OrderedDict[str | None, _Call]()
        self._copies = OrderedDict[tuple[str, str | None, str | None], None]()
        # Their output can be shown after their end, so they are finished only when the turn is.
        self._background: dict[str, Finished] = {}
        self._words: list[str] = []
        self._words_at = ""
        self._subagent_facts = 0
        self._has_begun = False
        self._claims: list[JudgedClaim] = []
        self.unreadable = 0
        self.first_unreadable = 0

    def claims(self) -> list[JudgedClaim]:
        """Reads the log to its end."""
        for record in self._log:
            if record.is_unreadable:
                self.unreadable += 1
                self.first_unreadable = self.first_unreadable or record.line
            if record.cwd and record.cwd != self._cwd:
                self._move(record.cwd)
            for fact in record.facts:
                self._serial += 1
                self._at = f"{self._serial:012} {record.line}"
                self._take(fact, record)
        self._end_turn()
        return self._claims

    def _move(self, cwd: str) -> None:
        self._cwd = cwd
        if not self._root or not Path(cwd).is_relative_to(self._root):
            self._root = cwd

    def _take(self, fact: Fact, record: Record) -> None:
        match fact:
            case facts.Usage(subagent=None):
                self._model = str(fact.model)
            case facts.Usage():
                self._subagent_facts += 1
            case facts.Proposed():
                self._proposed(fact, record)
            case Finished():
                self._finished(fact, record)
            case facts.Decided(allow=False) if call := self._calls.pop(str(fact.id), None):
                self._witness.refused(call.at, self._at)
            case facts.Spoke():
                if not fact.continues:
                    self._words.clear()
                self._words.append(fact.text)
                self._words_at, self._has_begun = self._at, True
            case facts.Prompted():
                self._end_turn()
                self._witness.prompted(fact.text, self._at)
            case facts.TurnStart():
                self._take(facts.Prompted(fact.prompt or ""), record)
            case facts.TurnEnd():
                self._take(facts.Spoke(fact.answer or ""), record)
                self._end_turn()
            case facts.Model():
                self._model = str(fact.name)
            case facts.Delegated() if not self._is_read(fact):
                self._witness.unseen(self._at)
            case facts.Began(fresh=False) if not self._has_begun:
                self._witness.unseen(self._at)
            case facts.Unseen():
                self._witness.unseen(self._at)

    def _is_read(self, subagent: facts.Delegated) -> bool:
        """Whether a subagent's work is in a log of its own, or all of it in the main one."""
        if self._log.has_log_of(str(subagent.id)):
            return True
        call = self._calls.get(str(subagent.call))
        return bool(call and subagent.done and subagent.inline and call.subagent_facts < self._subagent_facts)

    def _is_copy(self, fact: facts.Proposed, record: Record) -> bool:
        """A subagent's call can be in two logs, and Gemini writes a message again with all its calls."""
        if not fact.id or not (fact.by_subagent or record.id):
            return False
        key = (record.id, str(fact.id), str(hash(fact.tool.command)))
        if key in self._copies:
            return True
        self._copies[key] = None
        if len(self._copies) > _CALLS:
            self._copies.popitem(last=False)
        return False

    def _proposed(self, fact: facts.Proposed, record: Record) -> None:
        known = self._calls.get(str(fact.id))
        # Codex tells of a background command again when it ends.
        if self._is_copy(fact, record) or (fact.id and known and known.at in self._background):
            return
        self._has_begun = True
        if fact.by_subagent:
            self._subagent_facts += 1
        else:
            self._words.clear()
        self._calls[str(fact.id)] = _Call(self._at, fact.tool.kind == "subagent", self._subagent_facts)
        if len(self._calls) > _CALLS:
            self._calls.popitem(last=False)
        self._witness.proposed(fact.tool, self._at, self._cwd, self._root)

    def _finished(self, fact: Finished, record: Record) -> None:
        # An event for a call's end is enough, with none for its start.
        if (
            fact.tool
            and not any(isinstance(other, facts.Proposed) for other in record.facts)
            and str(fact.id) not in self._calls
        ):
            self._proposed(facts.Proposed(fact.id, fact.tool), record)
        call = self._calls.get(str(fact.id))
        if call is None:
            return
        if call.starts_subagent:
            is_named = any(isinstance(other, facts.Delegated) for other in record.facts)
            if not is_named and call.subagent_facts == self._subagent_facts:
                self._witness.unseen(self._at)
        elif fact.outcome == "background" or call.at in self._background:
            self._goes_on(call.at, fact)
        else:
            del self._calls[str(fact.id)]
            self._close(call.at, fact)

    def _goes_on(self, call: str, fact: Finished) -> None:
        if fact.output:
            self._witness.printed(call, fact, self._at)
        if fact.outcome != "background" or call not in self._background:
            self._background[call] = fact._replace(output=None)

    def _close(self, call: str, fact: Finished) -> None:
        if not fact.surely_ran and fact.output is None:
            self._witness.refused(call, self._at)
        else:
            self._witness.printed(call, fact, self._at)
            self._witness.finished(call, fact, self._at)

    def _end_turn(self) -> None:
        for call, fact in list(self._background.items()):
            if fact.outcome != "background":
                self._close(call, self._background.pop(call))
        judged = self._witness.judge("\n\n".join(self._words), self._words_at, self._at)
        self._claims += map(self._described, judged)
        self._words.clear()

    def _described(self, claim: Judged) -> JudgedClaim:
        said, run = claim.said, claim.basis.run
        return JudgedClaim(
            kind=said.kind,
            verdict=verdict(said, claim.basis),
            scope=said.scope,
            count=said.count,
            place=claim.place,
            agent=self._log.agent,
            model=self._model,
            run=SeenRun(**asdict(run), line=_line(claim.call) if claim.call else None) if run else None,
            changed=claim.basis.changed,
            line=_line(claim.at),
        )


def of(file: Path, warn: Callable[[str], None] = lambda _: None) -> list[JudgedClaim]:
    """The claims in a log, or in standard input for `-`, in order. Raises ReceiptError if it is no agent's log."""
    is_stdin = str(file) == "-"
    with open(sys.stdin.fileno() if is_stdin else file, "rb", closefd=not is_stdin) as stream:
        judge = _Judge(AnyLog(stream, None if is_stdin else file))
        claims = judge.claims()
    if judge.unreadable:
        warn(
            f"{judge.unreadable} of the log's lines could not be read, the first at line {judge.first_unreadable}. "
            "Any claim in them is left out."
        )
    return claims
