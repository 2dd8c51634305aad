"""The signed document: an in-toto Statement whose predicate is the manifest."""

from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec.structs import replace

from git_receipt.errors import BadEvidence
from git_receipt.evidence import canonical
from git_receipt.evidence.baseline import Baseline
from git_receipt.evidence.canonical import Count, Data, Digest, ObjectId, SessionId, Text, Time
from git_receipt.evidence.events import PAYLOADS, GateResult, Tokens
from git_receipt.evidence.patch import Change, Patch

FORMAT: Literal[2] = 2
PREDICATE_TYPES = {number: f"urn:git-receipt:manifest:v{number}" for number in (1, 2)}

# An addendum has no patch: it adds later gate runs, or the end of a session, to a commit.
Kind = Literal["change", "addendum", "vouch"]
COVERING: tuple[Kind, ...] = ("change", "vouch")
# How the snapshot that a gate ran on relates to the commit.
Tested = Literal["tree", "change", "stale"]


class Artifact(Data, frozen=True):
    """A document that the manifest names by digest."""

    name: Annotated[str, msgspec.Meta(pattern="^[a-z][a-z-]*$", max_length=40)]
    sha256: Digest
    media_type: Text
    size: Count
    redaction: Literal["public", "withheld"]


class Session(Data, frozen=True):
    """A session's chain, as far as this receipt signs it."""

    id: SessionId
    baseline: Digest
    # The newest segment; each names the one before it.
    events: Digest
    head: Digest
    count: Count
    # The events that this receipt's cost is made of, as half-open ranges of sequence numbers.
    share: tuple[tuple[Count, Count], ...]

    def bears(self, sequence: int) -> bool:
        """Whether that event is in this receipt's share."""
        return any(start <= sequence < stop for start, stop in self.share)


class Name(Data, frozen=True):
    """The withheld document behind an event's `path`."""

    content: str
    salt: Text

    @property
    def digest(self) -> str:
        """The digest that an event names it by."""
        return canonical.digest(canonical.encode_plain(self))


class GateRun(Data, frozen=True):
    """A gate's result, with its place in the chain and what it ran on."""

    session: SessionId
    sequence: Count
    at: Time
    result: GateResult
    tested: Tested
    extras: bool


class Inherited(Data, frozen=True):
    """A receipt that this one was rewritten from. `signer` is set if it was someone else's."""

    receipt: Digest
    signer: Text | None


class Coverage(Data, frozen=True):
    """How much of an agent's work the recorder saw, and why not all."""

    level: Literal["full", "partial", "unavailable"]
    reasons: tuple[Text, ...]


Dollars = Annotated[float, msgspec.Meta(ge=0)]


class ModelCost(Data, frozen=True):
    """The tokens and price for one model."""

    model: Text
    tokens: Tokens
    usd: Dollars | None


class Cost(Data, frozen=True):
    """What the receipt's share of its sessions took. Null is unknown."""

    usd: Dollars | None
    input_tokens: Count | None
    output_tokens: Count | None
    models: tuple[ModelCost, ...]
    prices: tuple[Text, ...]
    elapsed_ms: Count
    gate_ms: Count


class Repository(Data, frozen=True):
    """The repository that the receipt was made in, by its root commit."""

    # Null when the recording clone was shallow.
    root: ObjectId | None


class Versions(Data, frozen=True):
    """The format, and the release that wrote it."""

    format: Literal[1, 2]
    recorder: Text


class Manifest(Data, frozen=True):
    """All that a receipt's signer states about a commit."""

    versions: Versions
    kind: Kind
    author: Text
    sealed_at: Time
    repository: Repository
    # The parent that the patch applies to, and where its branch left the default branch.
    base: ObjectId | None
    fork: ObjectId | None
    # The nearest commit before it on the branch that has a receipt.
    previous: ObjectId | None
    patch: Digest | None
    # The names of the files in its events, as far as the commit's tree has them.
    names: Digest | None
    sessions: Annotated[tuple[Session, ...], msgspec.Meta(min_length=1)]
    inherits: tuple[Inherited, ...]
    gates: tuple[GateRun, ...]
    artifacts: tuple[Artifact, ...]
    coverage: Coverage
    cost: Cost
    # From format 2: the fields and event types that a reader must know, or else refuse the receipt.
    critical: tuple[Text, ...] | msgspec.UnsetType = msgspec.UNSET

    @property
    def extensible(self) -> bool:
        """Whether its documents may hold fields and event types that this release does not know."""
        return self.versions.format > 1


class SubjectDigest(Data, frozen=True):
    """The SHA-256 of the subject's git object."""

    sha256: Digest


class Annotations(Data, frozen=True, rename="camel"):
    """The subject's git ids."""

    # Null for a stopped patch, which has no commit yet and is never published.
    git_commit: ObjectId | None
    git_tree: ObjectId


class Subject(Data, frozen=True):
    """The commit, or the stopped tree, that a statement is about."""

    name: Text
    digest: SubjectDigest
    annotations: Annotations

    @classmethod
    def of(cls, commit: str | None, tree: str, raw: bytes) -> Self:
        """The subject for the commit, or else the tree, whose object is `raw`."""
        name = f"git+commit:{commit}" if commit else f"git+tree:{tree}"
        return cls(name, SubjectDigest(canonical.digest(raw)), Annotations(commit, tree))


class Statement(Data, frozen=True, rename={"type": "_type", "predicate_type": "predicateType"}):
    """The in-toto Statement that gets signed."""

    type: Literal["https://in-toto.io/Statement/v1"]
    subject: tuple[Subject]
    predicate_type: str
    predicate: Manifest

    @classmethod
    def of(cls, subject: Subject, manifest: Manifest) -> Self:
        """The statement of this manifest about this subject."""
        return cls(
            "https://in-toto.io/Statement/v1", (subject,), PREDICATE_TYPES[manifest.versions.format], manifest
        )


# The documents whose fields `critical` can name.
_DOCUMENTS = (Manifest, GateRun, Patch, Change, Baseline)


class _Outline(msgspec.Struct, rename="camel"):
    predicate_type: str
    predicate: dict[str, Any]


def read_statement(raw: bytes) -> Statement:
    """Parses a signed payload of any format that this release knows."""
    try:
        statement = canonical.parse(raw, Statement, "the manifest")
    except BadEvidence:
        outline = canonical.parse(raw, _Outline, "the manifest")
        if isinstance(versions := outline.predicate.get("versions"), dict):
            _check_format(outline.predicate_type, versions.get("format"))
        elif outline.predicate_type not in PREDICATE_TYPES.values():
            _check_format(outline.predicate_type, None)
        raise
    manifest = statement.predicate
    _check_format(statement.predicate_type, manifest.versions.format)
    if encode(statement) != raw and not (manifest.extensible and canonical.is_canonical(raw)):
        raise canonical.not_canonical("the manifest")
    for name in manifest.critical or ():
        if name not in PAYLOADS and not any(name in kind.__struct_fields__ for kind in _DOCUMENTS):
            raise BadEvidence("unknown-version", f"it cannot be judged without knowing {name!r:.80}")
    for stamp in (manifest.sealed_at, *(run.at for run in manifest.gates)):
        canonical.seconds(stamp)
    return statement


def encode(statement: Statement) -> bytes:
    """The bytes that get signed."""
    # Only a price other than zero needs RFC 8785's rule for floats, which is twenty times as slow.
    cost = statement.predicate.cost
    if cost.models or cost.usd:
        return canonical.encode(statement)
    plain = replace(statement.predicate, cost=replace(cost, usd=None if cost.usd is None else 0))
    return canonical.encode_plain(replace(statement, predicate=plain))


def _check_format(predicate_type: str, number: object) -> None:
    if (number, predicate_type) not in list(PREDICATE_TYPES.items()):
        raise BadEvidence("unknown-version", f"it is format {number!r:.20} of {predicate_type!r:.80}")
