"""Chooses what `disclose --to` passes on: detail that is in git already, and that this person can open."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from git_receipt.errors import ReceiptError
from git_receipt.evidence import events
from git_receipt.evidence.patch import TurnId
from git_receipt.evidence.receipt import Receipt
from git_receipt.report import detail
from git_receipt.report.private import Private
from git_receipt.report.review import Reading
from git_receipt.store import layout, private
from git_receipt.store.reader import Store
from git_receipt.store.sync import Sync
from git_receipt.workflows import verify
from git_receipt.workflows.sharing import Parcel

_KINDS = {events.TurnStart.TYPE: "prompt", events.TurnEnd.TYPE: "answer"}


class Plan(NamedTuple):
    """What would be passed on."""

    keys: tuple[str, ...]
    parcels: list[Parcel]
    # The commits of the receipts that the detail goes with. After a squash they are on no branch.
    commits: list[str]
    # What this person cannot open, and so cannot pass on.
    unread: tuple[detail.Unread, ...]


def _is_forgotten(store: Store, names: set[str]) -> bool:
    paths = list(map(layout.forgotten_path, names))
    return any(store.trees.file(root, path) for root in set(store.roots.values()) for path in paths)


def _wanted(statement: Receipt) -> Iterator[tuple[TurnId, dict[str, str], list[str]]]:
    """Each turn and gate run behind it, with the kind of each document that is its own, and all of its digests."""
    for turn in detail.behind([statement]):
        kinds = {
            digest: _KINDS.get(entry.event.type, "commands")
            for entry in turn.own
            for digest in detail.digests([entry])
        }
        yield turn.id, kinds, turn.signed
    for run in statement.manifest.gates:
        if run.tested != "stale":
            yield TurnId(run.session, run.sequence), {run.result.output: "gate output"}, [run.result.output]


def _parcels(opener: Private, turn: TurnId, kinds: dict[str, str], key: str) -> Iterator[Parcel]:
    """The documents that this person can open, less those in a file that is the key's too."""
    opened = opener.opened(turn)
    had = {digest for keys, documents in opened if key in keys for digest in documents}
    lacking = {
        digest: line for _, documents in opened for digest, line in documents.items() if digest not in had
    }
    for kind in dict.fromkeys(kinds.values()):
        documents = {d: lacking[d] for d in kinds if kinds[d] == kind and d in lacking}
        if documents:
            yield Parcel(turn, kind, documents, (key,))


def plan(
    verified: verify.Verified, keys: tuple[str, ...], identities: Sequence[Path], only: str | None
) -> Plan:
    """What the keys lack of the detail behind the verdicts, or of `only` one kind. Raises ReceiptError if none opens."""
    verifier, verdicts = verified
    store = verifier.clone.store
    opener = Private(store, identities, may_prompt=True, local=False)
    # An untrusted receipt could name turns that have nothing to do with these commits.
    readings = [reading for v in verdicts if (reading := Reading.of(verifier, v)).verified]
    parcels: dict[private.File, Parcel] = {}
    commits: dict[str, None] = {}
    signed: dict[TurnId, list[str]] = {}
    for statement in (statement for reading in readings for statement in reading.statements):
        for turn, kinds, digests in _wanted(statement):
            kinds = {digest: kind for digest, kind in kinds.items() if only in (None, kind)}
            if kinds and not _is_forgotten(
                store, {layout.turn_name(turn), *layout.forgettable_names(statement)}
            ):
                signed[turn] = digests
                for parcel in (parcel for key in keys for parcel in _parcels(opener, turn, kinds, key)):
                    parcels[parcel.file] = parcel
                    commits[statement.commit or ""] = None
    unread = detail.unread(opener, signed, verifier.policies.current.policy)
    if not any(map(opener.opened, signed)):
        if unread:
            raise ReceiptError(f"nothing was passed on: {unread[0].cause}", unread[0].next)
        raise ReceiptError(
            "no private detail is in git behind that revision",
            "Only what was pushed to readers, with a receipt that verifies, can be passed on.",
        )
    return Plan(keys, _not_passed_on(store, parcels), list(commits), unread)


def _not_passed_on(store: Store, parcels: dict[private.File, Parcel]) -> list[Parcel]:
    """Only this person's own logs count, since a file that only the new reader can open cannot be checked."""
    name = Sync(store, "").log.removeprefix(layout.RECEIPTS)
    own = [ref for ref in store.refs if ref.startswith(layout.SPARE) or ref.endswith(f"/{name}")]
    return [
        parcel
        for file, parcel in parcels.items()
        if not any(store.trees.file(store.tree(ref), file.path) for ref in own)
    ]
