"""The private detail behind commits, as `show --private`, `replay` and `log --grep` give it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from git_receipt.evidence import events, turns
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.chain import Entry
from git_receipt.evidence.patch import TurnId
from git_receipt.evidence.receipt import Receipt
from git_receipt.policy import readers
from git_receipt.policy.model import Policy
from git_receipt.report.private import Private, Problem, Reason
from git_receipt.report.text import some

HEADING = "PRIVATE: for the team's readers only. Do not paste it where others can read it."


class TurnDetail(Output, frozen=True):
    """What an agent was asked in one turn, and what it ran for this commit. Null is what cannot be read."""

    commit: str | None
    session: str
    sequence: int
    agent: str
    # False if the receipt does not hold, or its signer is not trusted.
    verified: bool
    prompt: str | None
    commands: tuple[str, ...]
    answer: str | None

    @property
    def title(self) -> str:
        """The turn's id, agent and commit."""
        return (
            f"Turn {self.session[:8]}#{self.sequence} of {self.agent}, for {(self.commit or 'worktree')[:8]}"
        )

    @property
    def parts(self) -> list[tuple[str, str]]:
        """Each text that can be read, with its label, in the order of the turn."""
        parts = [("Prompt", self.prompt), *(("Command", c) for c in self.commands), ("Answer", self.answer)]
        return [(label, text) for label, text in parts if text is not None]


class Unread(Output, frozen=True):
    """Turns and gate runs whose encrypted detail cannot be shown, all for one reason."""

    count: int
    reason: Reason
    cause: str
    next: str
    # By the policy's name for each key, or else as the key. Nobody has signed this list.
    readers: tuple[str, ...]

    @property
    def sentence(self) -> str:
        """All of it in words. Not yet safe to show."""
        what = "1 turn or gate run" if self.count == 1 else f"{self.count} turns or gate runs"
        who = f" It is encrypted to {some(self.readers)}." if self.readers else ""
        return f"Not shown, for {what}: {self.cause}.{who} {self.next}"


class Detail(Output, frozen=True):
    """What `show --private` adds. It is other people's text, and is not for sharing."""

    turns: tuple[TurnDetail, ...]
    unread: tuple[Unread, ...]

    @property
    def notes(self) -> list[str]:
        """What is not shown and why, in sentences."""
        if not self.turns and not self.unread:
            return ["No prompt, answer or command of this work is here or was sent to a reader."]
        return [item.sentence for item in self.unread]


class Behind(NamedTuple):
    """A turn that worked for a commit."""

    id: TurnId
    # Its start and end, and its other events that are this commit's.
    own: list[Entry]
    # The digests of all of its documents.
    signed: list[str]


def digests(entries: Iterable[Entry]) -> list[str]:
    """The digests of these events' prompts, answers, commands and gate output."""
    return [digest for entry in entries if (digest := turns.private_digest(entry.payload))]


def behind(statements: Sequence[Receipt]) -> list[Behind]:
    """The turns that these statements pay for or have lines from, each once."""
    own: dict[TurnId, dict[int, Entry]] = {}
    signed: dict[TurnId, dict[str, None]] = {}
    for statement in statements:
        wrote = {author.turn for author in statement.patch.authors}
        for session in statement.manifest.sessions:
            for turn in turns.of(statement.events(session)):
                paid = [entry for entry in turn.entries if session.bears(entry.event.sequence)]
                if paid or turn.id in wrote:
                    words = [
                        e for e in turn.entries if isinstance(e.payload, events.TurnStart | events.TurnEnd)
                    ]
                    own.setdefault(turn.id, {}).update((e.event.sequence, e) for e in words + paid)
                    signed.setdefault(turn.id, {}).update(dict.fromkeys(digests(turn.entries)))
    return [Behind(id, [own[id][at] for at in sorted(own[id])], list(signed[id])) for id in own]


def read(private: Private, turn: Behind, commit: str | None, verified: bool) -> TurnDetail:
    """As much of the turn as this person can read."""
    prompt = answer = None
    commands: dict[str, str] = {}
    for event, payload, _ in turn.own:
        digest = turns.private_digest(payload)
        text = private.text(turn.id.session, digest, turn.id.sequence) if digest else None
        if isinstance(payload, events.TurnStart):
            prompt = text
        elif isinstance(payload, events.TurnEnd):
            answer = text or answer
        elif text and isinstance(payload, events.ToolProposed | events.CommandStart):
            # What ran takes the place of what was proposed.
            commands[payload.call or str(event.sequence)] = text
    session, sequence, agent = turn.id.session, turn.id.sequence, turn.own[0].event.source
    return TurnDetail(commit, session, sequence, agent, verified, prompt, tuple(commands.values()), answer)


def unread(private: Private, signed: Mapping[TurnId, Sequence[str]], policy: Policy) -> tuple[Unread, ...]:
    """Why documents with these digests cannot be read, once for each reason."""
    failed: dict[Problem, list[TurnId]] = {}
    for turn, its_digests in signed.items():
        if problem := private.problem(turn, its_digests):
            failed.setdefault(problem, []).append(turn)
    names = {signer.who: signer.name for signer in policy.signers} | readers.keys(policy)
    found = []
    for problem, its_turns in failed.items():
        who = dict.fromkeys(names.get(key, key) for turn in its_turns for key in private.readers(turn))
        found.append(Unread(len(its_turns), problem.reason, problem.cause, problem.next, tuple(who)))
    return tuple(found)
