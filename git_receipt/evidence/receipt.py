"""A bundle with its artifacts, parsed on first use. Nothing here means that it is trusted."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

from git_receipt.errors import BadEvidence
from git_receipt.evidence import bundle, canonical, chain
from git_receipt.evidence.baseline import Baseline
from git_receipt.evidence.manifest import Manifest, Name, Session, Statement, read_statement
from git_receipt.evidence.patch import UNKNOWN, Patch

T = TypeVar("T")
ArtifactReader = Callable[[str], bytes]


class Receipt:
    """Every accessor raises BadEvidence if what it reads does not hold."""

    def __init__(self, raw: bytes, read: ArtifactReader) -> None:
        self.raw = raw
        self.read = read

    @cached_property
    def bundle(self) -> bundle.Bundle:
        """The parsed bundle."""
        return bundle.read(self.raw)

    @cached_property
    def id(self) -> str:
        """The SHA-256 of the statement, which a further signature does not change."""
        return canonical.digest(self.bundle.dsse_envelope.payload)

    @cached_property
    def statement(self) -> Statement:
        """The statement in the bundle."""
        return read_statement(self.bundle.dsse_envelope.payload)

    @cached_property
    def readable(self) -> bool:
        """Whether the statement and the patch can be read. This one never raises."""
        try:
            return bool(self.statement and (self.manifest.patch is None or self.patch))
        except BadEvidence:
            return False

    @property
    def signed(self) -> bool:
        """Whether the bundle has a signature, good or bad."""
        return bool(self.bundle.dsse_envelope.signatures)

    @property
    def manifest(self) -> Manifest:
        """The statement's predicate."""
        return self.statement.predicate

    @property
    def commit(self) -> str | None:
        """The commit that it was sealed for, or None for a stopped patch."""
        return self.statement.subject[0].annotations.git_commit

    @property
    def tree(self) -> str:
        """The tree that it was sealed for."""
        return self.statement.subject[0].annotations.git_tree

    @cached_property
    def patch(self) -> Patch:
        """The change that it covers, which is empty if it has none."""
        if self.manifest.patch is None:
            return Patch(())
        return self._document(self.manifest.patch, Patch, "the patch")

    @cached_property
    def names(self) -> tuple[Name, ...]:
        """The published names of the files in its events."""
        sha256 = self.manifest.names
        return self._document(sha256, tuple[Name, ...], "the list of names") if sha256 else ()

    @property
    def is_by_hand(self) -> bool:
        """Whether agents' hooks were listening, and no agent was seen."""
        return self.manifest.coverage.level == "unavailable" and UNKNOWN not in self.patch.authors

    def baseline(self, session: Session) -> Baseline:
        """The state that this session began from."""
        return self._document(session.baseline, Baseline, "the baseline")

    def _document(self, sha256: str, kind: type[T], what: str) -> T:
        return canonical.parse_plain(self.artifact(sha256), kind, what, self.manifest.extensible)

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return {
            listed.sha256: listed.size for listed in self.manifest.artifacts if listed.redaction == "public"
        }

    def artifact(self, sha256: str) -> bytes:
        """A public artifact that the manifest lists, with its digest and size checked."""
        if sha256 not in self._sizes:
            raise BadEvidence("unlisted-artifact", f"artifact {sha256[:12]} is not among the receipt's own")
        data = self.read(sha256)
        if len(data) != self._sizes[sha256]:
            raise BadEvidence("altered-artifact", f"artifact {sha256[:12]} is not of its listed size")
        return data

    def events(self, session: Session) -> Iterator[chain.Entry]:
        """The session's events from the first, each checked to follow the one before."""
        head = chain.Head()
        for sha256 in reversed(list(segments(session.events, self.read))):
            for entry in chain.read_segment(self.read(sha256), session.id, head, self.manifest.extensible):
                yield entry
            head = entry.head


def segments(newest: str, read: ArtifactReader) -> Iterator[str]:
    """A chain's segments, newest first. Each is read only after it has been yielded."""
    current: str | None = newest
    while current:
        yield current
        current = chain.previous_segment(read(current))


def unless_superseded(receipts: list[Receipt]) -> list[Receipt]:
    """Without each unsigned bundle whose manifest is among them signed."""
    if len(receipts) < 2:
        return list(receipts)
    signed = {r.id for r in receipts if r.readable and r.signed}
    return [r for r in receipts if not (r.readable and not r.signed and r.id in signed)]
