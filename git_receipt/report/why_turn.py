"""One agent's turn as `why` tells it: what was asked, what ran, and what was claimed."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from git_receipt.evidence import cost, events
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.checks import Check
from git_receipt.evidence.patch import TurnId
from git_receipt.evidence.turns import Turn
from git_receipt.policy import reader_keys, readers
from git_receipt.policy.model import Policy
from git_receipt.report.private import Private
from git_receipt.report.why_chain import Found
from git_receipt.verifier import claims
from git_receipt.verifier.result import JudgedClaim

# Enough to explain a "yes, do it". Older prompts are left to `replay`.
_EARLIER_PROMPTS = 3


class Command(Output, frozen=True):
    """A shell command of the turn. `text` is private."""

    sequence: int
    programs: tuple[str, ...]
    text: str | None
    denied: bool
    exit_code: int | None


class Access(Output, frozen=True):
    """Who can read a turn's private text, and why some of it is not here."""

    # `not-asked`: the caller wanted only the public part. `not-kept`: no reader was sent what is missing.
    state: Literal["shown", "not-asked", "not-kept", "unreadable"]
    # The policy's names, or else the keys' fingerprints. Nobody signs this list.
    readers: tuple[str, ...]
    # For `unreadable`: a fixed word, and the cause and the next step for people.
    reason: str | None = None
    cause: str | None = None
    next: str | None = None


class TurnStory(Output, frozen=True, kw_only=True):
    """A turn, from its signed events. The prompts, the answer and each command's text are null unless readable."""

    session: str
    sequence: int
    last_sequence: int
    at: str
    # The commit whose statements have the most of it, for `replay`.
    commit: str
    # False if its end is in no statement that was found, so that it may have done more.
    ended: bool
    prompt: str | None
    # The same agent's last prompts before it that the same receipt pays for, oldest first.
    earlier_prompts: tuple[str, ...]
    answer: str | None
    commands: tuple[Command, ...]
    checks: tuple[Check, ...]
    # `stands` and `settled_by` go by this turn alone.
    claims: tuple[JudgedClaim, ...]
    # Null if unknown, as when another turn of the same agent ran at the same time.
    usd: float | None
    input_tokens: int | None
    output_tokens: int | None
    private: Access


def of(found: Found, private: Private, policy: Policy, with_text: bool) -> TurnStory:
    """Without `with_text`, nothing is decrypted and nothing withheld is read."""
    turn, start = found.turn, found.turn.entries[0]
    payloads = [entry.payload for entry in turn.entries]
    missing: list[str] = []

    def text(digest: str | None) -> str | None:
        if digest is None or not with_text:
            return None
        words = private.text(turn.id.session, digest, turn.id.sequence)
        if words is None:
            missing.append(digest)
        return words

    prompt = text(_prompt(turn))
    ends = [payload for payload in payloads if isinstance(payload, events.TurnEnd)]
    answer = text(next((end.answer for end in reversed(ends) if end.answer), None))
    commands = _commands(turn, text)
    usage = [payload for payload in payloads if isinstance(payload, events.ModelUsage)]
    is_counted = found.is_counted and bool(usage)
    return TurnStory(
        session=turn.id.session,
        sequence=turn.id.sequence,
        last_sequence=turn.entries[-1].event.sequence,
        at=start.event.captured_at,
        commit=found.commit,
        ended=bool(ends),
        prompt=prompt,
        earlier_prompts=_prompts(found.earlier[-_EARLIER_PROMPTS:], private) if prompt is not None else (),
        answer=answer,
        commands=commands,
        checks=tuple(payload.check for payload in payloads if isinstance(payload, events.CheckRun)),
        claims=claims.standing((claims.Seen(entry, None) for entry in turn.entries), ()).claims,
        usd=cost.add(float(each.usd) if each.usd else None for each in usage) if is_counted else None,
        input_tokens=sum(each.tokens.input for each in usage) if is_counted else None,
        output_tokens=sum(each.tokens.output for each in usage) if is_counted else None,
        private=_access(turn.id, private, policy, missing if with_text else None),
    )


def _prompt(turn: Turn) -> str | None:
    start = turn.entries[0].payload
    return start.prompt if isinstance(start, events.TurnStart) else None


def _prompts(turns: Iterable[Turn], private: Private) -> tuple[str, ...]:
    found = (
        private.text(turn.id.session, digest, turn.id.sequence) for turn in turns if (digest := _prompt(turn))
    )
    return tuple(filter(None, found))


def _commands(turn: Turn, text: Callable[[str], str | None]) -> tuple[Command, ...]:
    # A hook can rewrite a command, so what started replaces what was proposed.
    calls: dict[str, tuple[int, events.ToolProposed | events.CommandStart]] = {}
    exit_codes: dict[str, int | None] = {}
    denied: set[str] = set()
    for event, payload, _ in turn.entries:
        match payload:
            case events.ToolProposed(tool="shell") | events.CommandStart():
                calls[payload.call] = (event.sequence, payload)
            case events.CommandExit():
                exit_codes[payload.call] = payload.exit_code
            case events.Decision(allow=False):
                denied.add(payload.call)
    return tuple(
        Command(sequence, step.programs, text(step.detail), call in denied, exit_codes.get(call))
        for call, (sequence, step) in calls.items()
    )


def _access(turn: TurnId, private: Private, policy: Policy, missing: Sequence[str] | None) -> Access:
    known = {signer.who: signer.name for signer in policy.signers}
    known |= {reader.key: reader.name for reader in readers.listed(policy) if reader.key}
    keys = (parts[0] for line in private.readers(turn) if (parts := reader_keys.split(line)))
    # Different people's keys can have one comment, so a name must not hide how many there are.
    counts = Counter(known.get(key) or reader_keys.fingerprint(key) for key in keys)
    names = tuple(name if count == 1 else f"{name} ({count} keys)" for name, count in sorted(counts.items()))
    if missing is None:
        return Access("not-asked", names)
    if not missing:
        return Access("shown", names)
    if problem := private.problem(turn):
        return Access("unreadable", names, problem.reason, problem.cause, problem.next)
    return Access("not-kept", names)
