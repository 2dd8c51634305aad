"""Chooses the private detail that goes with a push, and encrypts it to the readers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from git_receipt.evidence import canonical, events, turns
from git_receipt.evidence.chain import Entry
from git_receipt.evidence.manifest import Session
from git_receipt.evidence.patch import TurnId
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.policy import branch, readers
from git_receipt.policy.committed import policy_at
from git_receipt.record import consent, kept
from git_receipt.store import layout, private
from git_receipt.store.sync import Sync
from git_receipt.store.withheld import Withheld

# So many of the longest commands fit in a file that a reader will open. More go in further files.
_DOCUMENTS = 40


class Parcel(NamedTuple):
    """Documents that are encrypted together: a turn's prompt, its answer or its commands, or a gate's output."""

    turn: TurnId
    kind: str
    documents: dict[str, bytes]
    readers: tuple[str, ...]

    @property
    def file(self) -> private.File:
        """Its name in a log."""
        return private.File.of(self.turn.session, self.turn.sequence, self.documents, self.readers)


class _Wanted(NamedTuple):
    turn: TurnId
    kind: str
    digests: list[str]
    began: float
    # Those who were readers then, where that was noted.
    readers: Sequence[str] | None = None


def _kind(entry: Entry) -> str:
    return {events.TurnStart.TYPE: "prompt", events.TurnEnd.TYPE: "answer"}.get(entry.event.type, "commands")


def _of_turns(repo: Repo, statement: Receipt, session: Session) -> Iterator[_Wanted]:
    notes = kept.load(repo, session.id)
    wrote = {author.turn for author in statement.patch.authors}
    for turn in turns.of(statement.events(session)) if notes else ():
        note = notes.get(turn.id.sequence)
        if note is None or not (note.is_behind or turn.id in wrote):
            continue
        began = canonical.seconds(turn.entries[0].event.captured_at)
        digests: dict[str, list[str]] = {}
        for entry in turn.entries:
            # A turn can work for several commits. Each needs its words, and only its own commands.
            is_needed = session.bears(entry.event.sequence) or (
                turn.id in wrote and _kind(entry) != "commands"
            )
            if is_needed and (digest := turns.private_digest(entry.payload)):
                digests.setdefault(_kind(entry), []).append(digest)
        for kind, found in digests.items():
            distinct = list(dict.fromkeys(found))
            for start in range(0, len(distinct), _DOCUMENTS):
                yield _Wanted(turn.id, kind, distinct[start : start + _DOCUMENTS], began, note.readers)


def _of_gates(statement: Receipt) -> Iterator[_Wanted]:
    for run in statement.manifest.gates:
        # A stale run was on other files, perhaps another branch's.
        if run.tested != "stale":
            began = canonical.seconds(run.at) - run.result.duration_ms / 1000
            yield _Wanted(TurnId(run.session, run.sequence), "gate output", [run.result.output], began)


def _unsent(sync: Sync, commits: Iterable[str], accepted: dict[str, float]) -> list[Parcel]:
    store, repo = sync.store, sync.repo
    documents = cache(lambda session: Withheld(repo, session).documents())
    there = cache(partial(private.of_session, store, roots=tuple(store.roots_under(sync.logs))))
    parcels: dict[tuple[str, int, str], Parcel] = {}
    for statement in (s for commit in commits for s in reversed(store.about(commit))):
        if not store.sealed_here(statement) or sync.is_forgotten(layout.forgettable_names(statement)):
            continue
        wanted = [
            item for session in statement.manifest.sessions for item in _of_turns(repo, statement, session)
        ]
        for turn, kind, digests, began, readers_then in [*wanted, *_of_gates(statement)]:
            keys = (key for key in readers_then or accepted if accepted.get(key, math.inf) <= began)
            found = {
                digest: documents(turn.session)[digest]
                for digest in digests
                if digest in documents(turn.session)
            }
            parcel = Parcel(turn, kind, found, tuple(keys))
            is_there = any(file[:3] == parcel.file[:3] for file in there(turn.session))
            if found and parcel.readers and not is_there and not sync.is_forgotten([layout.turn_name(turn)]):
                parcels[parcel.file[:3]] = parcel
    return list(parcels.values())


def parcels(sync: Sync, commits: Iterable[str]) -> tuple[list[Parcel], dict[str, str]]:
    """What the remote lacks of the detail behind these commits, and the name of each key that may read.

    A key gets only what came after this person accepted it, and only while the remote's default branch lists it.
    """
    repo, accepted = sync.repo, consent.accepted(sync.repo)
    found = _unsent(sync, commits, accepted) if accepted else []
    if not found:
        return [], {}
    # This clone's copy may be from before a reader was removed.
    branch.refresh(repo)
    default = branch.default(repo)
    policy = policy_at(sync.store.trees, default.tip, default.name)
    names = readers.keys(policy) if policy else {}
    found = [
        parcel._replace(readers=tuple(key for key in parcel.readers if key in names)) for parcel in found
    ]
    return [parcel for parcel in found if parcel.readers], names


def encrypted(sync: Sync, commits: Iterable[str]) -> dict[str, bytes]:
    """Those parcels as files for the remote's log, by path."""
    files: dict[str, bytes] = {}
    for parcel in parcels(sync, commits)[0]:
        from git_receipt.signing import age

        sealed = age.encrypt(private.plain_text(parcel.documents.values()), parcel.readers)
        files |= private.entries(parcel.file, sealed, parcel.readers)
    return files
