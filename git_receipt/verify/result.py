"""The verifier's result. Every view, and `verify --json`, is made from it."""

from typing import Literal

import msgspec

from git_receipt.evidence.canonical import Output
from git_receipt.evidence.manifest import Coverage, Tested
from git_receipt.evidence.patch import Origin

Status = Literal["pass", "fail", "skip"]
Grade = Literal["unverified", "partial", "exempt", "verified"]
# The grade in a view over history.
ViewGrade = Literal["unverified", "partial", "exempt", "verified", "unchecked"]
Requirement = Literal["min_grade", "require_vouch"]
MatchKind = Literal["exact", "replayed", "merge", "different", "none"]


class Layer(Output, frozen=True):
    status: Status
    reason: str | None = None
    detail: str | None = None


class SignatureLayer(Layer, frozen=True):
    # The policy's name for the signer of the last receipt, and of them all.
    signer: str | None = None
    signers: tuple[str, ...] = ()
    # The signer that is not trusted, in the form that the policy takes.
    untrusted: str | None = None
    claimed_name: str | None = None


class PatchLayer(Layer, frozen=True):
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    # Recorded files that the commit lacks, whose names were never published.
    unnamed: int = 0


class GateOutcome(Output, frozen=True):
    name: str
    required: bool
    status: Status
    reason: Literal["missing", "failed", "stale", "unrecorded"] | None = None
    detail: str | None = None
    command: str | None = None
    by: tuple[str, ...] = ()
    exit_code: int | None = None
    duration_ms: int | None = None
    tested: Tested | None = None
    extras: bool = False
    earlier_failures: int = 0
    signer: str | None = None
    # The signed event that holds the result.
    receipt: str | None = None
    session: str | None = None
    sequence: int | None = None


class GatesLayer(Layer, frozen=True):
    gates: tuple[GateOutcome, ...] = ()


class Layers(Output, frozen=True):
    schema: Layer
    integrity: Layer
    signature: SignatureLayer
    baseline: Layer
    patch: PatchLayer
    gates: GatesLayer

    def by_name(self) -> dict[str, Layer]:
        return msgspec.structs.asdict(self)


class File(Output, frozen=True):
    path: str
    change: Literal["added", "removed", "modified"]
    # Null if no receipt covers it.
    origin: Origin | None


class Vouch(Output, frozen=True):
    signer: str
    # By the voucher's own clock.
    at: str
    receipt: str


class CommitResult(Output, frozen=True):
    # Null for the worktree.
    commit: str | None
    title: str
    ok: bool
    grade: Grade
    # What the policy asks for beyond the layers, and the commit lacks.
    unmet: tuple[Requirement, ...]
    match: MatchKind
    receipts: tuple[str, ...]
    vouched: tuple[Vouch, ...]
    coverage: Coverage | None
    layers: Layers
    files: tuple[File, ...]


class PolicySource(Output, frozen=True):
    source: str
    # The commits that change the policy file. Such a change counts only once it has landed.
    edited_by: tuple[str, ...]


class Report(Output, frozen=True):
    ok: bool
    grade: Grade
    policy: PolicySource
    commits: tuple[CommitResult, ...]


class Unchecked(Output, frozen=True):
    """In a view over history, a commit that this clone cannot judge either way."""

    commit: str
    title: str
    why: str


class Undecided(Output, frozen=True):
    """What `--json` prints with exit status 2."""

    ok: Literal[False]
    error: str
    remedy: str
