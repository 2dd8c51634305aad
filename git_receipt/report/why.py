"""From lines of a file to the commits, signers and agents' turns behind them, as far as verified receipts say."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.patch import Author, TurnId
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.blame import Line
from git_receipt.match.clone import Clone
from git_receipt.report import why_turn
from git_receipt.report.authors import FileAuthors
from git_receipt.report.private import Private
from git_receipt.report.why_chain import Chains
from git_receipt.report.why_place import Place, locate
from git_receipt.report.why_turn import TurnStory
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.cover import Cover
from git_receipt.workflows import fetch
from git_receipt.workflows.verify import needs_remote

# The first four are what a trusted receipt says. With the others, none speaks for the line.
Kind = Literal[
    "agent",
    "no-agent-seen",
    "pre-existing",
    "unknown",
    "no-receipt",
    "unverified",
    "unchecked",
    "uncommitted",
]
_KINDS: dict[str, Kind] = {"agent": "agent", "between-turns": "no-agent-seen", "pre-existing": "pre-existing"}


class WhyLine(Output, frozen=True):
    """A line that was asked about. All but its number is null if it is not committed."""

    line: int
    commit: str | None
    model: str | None
    text: str | None


class GateSeen(Output, frozen=True):
    """The last signed run of a gate on the commit's work. `verify` says whether the policy is met."""

    name: str
    exit_code: int | None


class Origin(Output, frozen=True, kw_only=True):
    """Lines with one story. A turn can write for several commits or with several models: these are its first line's."""

    kind: Kind
    # Why there is no turn to show, where `kind` does not say.
    note: str | None
    lines: tuple[WhyLine, ...]
    commit: str | None
    title: str | None
    signer: str | None
    # Those whose receipts the signer rewrote, as in a rebase of a colleague's branch.
    earlier_signers: tuple[str, ...]
    agent: str | None
    model: str | None
    gates: tuple[GateSeen, ...]
    turn: TurnStory | None


class Why(Output, frozen=True):
    """What `why --json` prints."""

    file: str
    # The commit whose line numbers these are; null for the worktree.
    rev: str | None
    origins: tuple[Origin, ...]


class _Traced(NamedTuple):
    kind: Kind
    note: str | None = None
    # These are set only where trusted receipts prove the line.
    cover: Cover | None = None
    receipt: Receipt | None = None
    author: Author | None = None
    signer: str | None = None

    @property
    def turn(self) -> TurnId | None:
        return self.author.turn if self.author and isinstance(self.author.turn, TurnId) else None


class _Tracer:
    """Says what the receipts know of a line, and verifies each commit once."""

    def __init__(self, verifier: Verifier, fetch_problem: str | None) -> None:
        self._verifier, self._fetch_problem = verifier, fetch_problem
        self._file, self._author = cache(self._of_file), cache(self._of_author)
        self._cover = cache(verifier.cover)

    def trace(self, line: Line | None) -> _Traced:
        if line is None:
            return _Traced("uncommitted")
        found = self._file(line.commit, line.path)
        return found if isinstance(found, _Traced) else self._author(line.commit, found.author(line.number))

    def _of_file(self, commit: str, path: str) -> FileAuthors | _Traced:
        try:
            cover = self._cover(commit)
        except MissingObject as error:
            return _Traced("unchecked", f"{error.cause}. {error.remedy}")
        if self._fetch_problem and needs_remote(self._verifier.clone, cover):
            return _Traced("unchecked", f"{self._fetch_problem}. Its receipt may be there.")
        if cover.is_proved and cover.covers(path):
            return FileAuthors.of(self._verifier, cover, path)
        if cover.is_proved or not cover.receipts:
            return _Traced("no-receipt")
        failed = next((layer for layer in (*cover.audit, cover.patch) if layer.status == "fail"), cover.patch)
        return _Traced("unverified", failed.reason)

    def _of_author(self, commit: str, author: Author) -> _Traced:
        cover = self._cover(commit)
        # A squash can join several people's receipts.
        receipts = [r for r in cover.receipts if author in r.patch.authors] or cover.receipts[-1:]
        signers = {self._verifier.audit([r], commit).signature.signer for r in receipts}
        signer = signers.pop() if len(signers) == 1 else ", ".join(sorted(filter(None, signers)))
        return _Traced(_KINDS.get(author.by, "unknown"), None, cover, receipts[0], author, signer)


def of(
    clone: Clone,
    place: Place,
    rev: str | None,
    policy: str | None,
    with_text: bool,
    identities: Sequence[Path] = (),
    may_prompt: bool = False,
    opened: Private | None = None,
) -> Why:
    """The lines, grouped by turn. Only `with_text` gives private text, where this machine or a key can read it."""
    located = locate(clone, place, rev)
    problem = fetch.for_commits(clone, {line.commit for line in located.lines.values() if line})
    verifier = Verifier(clone, policy)
    tracer = _Tracer(verifier, problem.cause if problem else None)
    groups: dict[object, tuple[_Traced, list[WhyLine]]] = {}
    for number, line in located.lines.items():
        traced, commit = tracer.trace(line), line.commit if line else None
        key = (traced.turn, traced.signer) if traced.turn else (commit, traced.kind, traced.author)
        model = traced.author.model if traced.author else None
        text = line.text.decode(errors="replace").removesuffix("\r") if line else None
        groups.setdefault(key, (traced, []))[1].append(WhyLine(number, commit, model, text))

    private = opened or Private(clone.store, identities, may_prompt)
    tips = (located.commit, clone.repo.resolve("HEAD"), verifier.policies.current.tip)
    chains = Chains(verifier, list(filter(None, tips)))

    def story(traced: _Traced) -> TurnStory | None:
        if not (traced.cover and traced.receipt and traced.turn):
            return None
        found = chains.find(traced.cover, traced.receipt, traced.turn)
        return why_turn.of(found, private, verifier.policies.current.policy, with_text) if found else None

    origins = (_origin(verifier, traced, lines, story(traced)) for traced, lines in groups.values())
    return Why(located.path, located.commit, tuple(origins))


def _origin(verifier: Verifier, traced: _Traced, lines: list[WhyLine], turn: TurnStory | None) -> Origin:
    commit, receipt, note = lines[0].commit, traced.receipt, traced.note
    if receipt and traced.kind == "agent" and turn is None:
        is_old = receipt.manifest.versions.format == 1
        note = (
            "a format 1 receipt does not say which turn" if is_old else "the receipt does not say which turn"
        )
    names = {signer.who: signer.name for signer in verifier.policies.current.policy.signers}
    links = receipt.manifest.inherits if receipt else ()
    earlier = dict.fromkeys(names.get(link.signer, link.signer) for link in links if link.signer)
    return Origin(
        kind=traced.kind,
        note=note,
        lines=tuple(lines),
        commit=commit,
        title=verifier.clone.objects.commit(commit).title if commit else None,
        signer=traced.signer,
        earlier_signers=tuple(name for name in earlier if name != traced.signer),
        agent=traced.author.agent if traced.author else None,
        model=lines[0].model,
        gates=_gates(verifier, traced.cover) if traced.cover else (),
        turn=turn,
    )


def _gates(verifier: Verifier, cover: Cover) -> tuple[GateSeen, ...]:
    subjects = (cover.target.commit, cover.receipts[-1].commit)
    runs = [
        (statement.manifest.author, run)
        for statement in verifier.statements(cover)
        for run in statement.manifest.gates
        if statement.commit in subjects and run.tested != "stale"
    ]
    runs.sort(key=lambda pair: (pair[1].at, pair[1].sequence))
    # One person's pass does not hide another's failure.
    last = {(person, run.result.name, run.result.command): run.result for person, run in runs}
    return tuple(dict.fromkeys(GateSeen(result.name, result.exit_code) for result in last.values()))
