"""All that a push of receipts would make public."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import msgspec

from git_receipt.evidence.receipt import Receipt, segments
from git_receipt.report.text import plural, safe
from git_receipt.store import layout
from git_receipt.store.sync import Outgoing, Sync
from git_receipt.store.withheld import content_of, text_of
from git_receipt.workflows.sharing import Parcel


def render(sync: Sync, outgoing: Outgoing, where: str) -> Iterator[str]:
    """Each manifest, and each line of the artifacts and disclosed detail that the remote lacks."""
    receipts, notes, disclosed, passed_on = outgoing
    yield safe(
        f"Would publish {plural(len(receipts), 'receipt')} and {plural(len(notes), 'note')} to {where}."
    )
    log, shown = sync.store.tree(sync.tracking(sync.log)), set[str]()
    for receipt in receipts:
        yield f"\nreceipt {receipt.id} for commit {receipt.commit}"
        yield safe(f"  manifest {msgspec.json.encode(receipt.statement).decode()}")
        for sha256, name in _public(receipt):
            if sha256 not in shown and not sync.store.trees.file(log, layout.artifact_path(sha256)):
                shown.add(sha256)
                lines = receipt.read(sha256).decode(errors="replace").split("\n")
                yield from (safe(f"  {name} {line}") for line in lines if line)
    for commit, documents in disclosed.items():
        yield f"\ndisclosed for commit {commit}"
        yield from (safe(f"  detail {document.decode(errors='replace')}") for document in documents.values())
    yield from (f"\npassed on with `disclose --to`: {path}" for path in passed_on if path.endswith(".age"))


def private(parcels: Sequence[Parcel], names: Mapping[str, str]) -> Iterator[str]:
    """The detail that goes to readers, in the clear, turn by turn."""
    for turn, group in groupby(sorted(parcels, key=_place), key=lambda parcel: parcel.turn):
        first, *rest = group
        readers = ", ".join(dict.fromkeys(names[key] for key in first.readers))
        name = f"{turn.session[:8]}#{turn.sequence}"
        yield ""
        yield safe(
            f"{name} goes with the commits, encrypted to {readers}. To leave it out: git receipt forget {name}"
        )
        for parcel in (first, *rest):
            for document in parcel.documents.values():
                lines = (text_of(content_of(document)) or "").splitlines()
                yield from (safe(f"  {parcel.kind:<11} | {line}") for line in lines)


def _place(parcel: Parcel) -> tuple[str, int]:
    return parcel.turn.session, parcel.turn.sequence


def _public(receipt: Receipt) -> Iterator[tuple[str, str]]:
    for session in receipt.manifest.sessions:
        yield from ((sha256, "events") for sha256 in reversed(list(segments(session.events, receipt.read))))
    yield from ((a.sha256, a.name) for a in receipt.manifest.artifacts if a.redaction == "public")
