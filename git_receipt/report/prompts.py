"""Searches the prompts that this person can read, for `log --grep`."""

from collections.abc import Iterable

from git_receipt.evidence.patch import TurnId
from git_receipt.report import detail, log
from git_receipt.report.private import Private
from git_receipt.report.review import Reading
from git_receipt.verifier.commit import Verdict, Verifier
from git_receipt.verifier.result import Unchecked


def search(
    verifier: Verifier, verdicts: Iterable[Verdict | Unchecked], private: Private, text: str, most: int
) -> log.Log:
    """The first `most` commits, or all for 0, with a prompt that holds the text in either case."""
    found: list[log.LoggedCommit] = []
    readable: set[TurnId] = set()
    unreadable: dict[TurnId, list[str]] = {}
    unchecked = 0
    for verdict in verdicts:
        if isinstance(verdict, Unchecked):
            unchecked += 1
            continue
        reading, matches = Reading.of(verifier, verdict), []
        for turn in detail.behind(reading.statements):
            session, sequence = turn.id.session, turn.id.sequence
            signed = detail.digests(turn.own[:1])
            prompt = private.text(session, signed[0], sequence) if signed else None
            if prompt is None:
                unreadable[turn.id] = turn.signed
                continue
            readable.add(turn.id)
            if (line := _line_with(prompt, text)) is not None:
                matches.append(log.Match(session, sequence, line, reading.verified))
        if matches:
            found.append(log.logged(verdict, tuple(matches)))
            if len(found) == most:
                break
    unread = detail.unread(private, unreadable, verifier.policies.current.policy)
    return log.Log(tuple(found), (), log.Search(len(readable), len(unreadable), unchecked, unread))


def _line_with(prompt: str, text: str) -> str | None:
    """The first line on which the text begins."""
    before, is_found, _ = prompt.casefold().partition(text.casefold())
    return prompt.split("\n")[before.count("\n")].strip() if is_found else None
