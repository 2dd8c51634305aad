"""The verifier's result. Every view, and `verify --json`, is made from it."""

from typing import Literal

import msgspec

from git_receipt.evidence.canonical import Output
from git_receipt.evidence.checks import Changed, Check, Kind, Verdict
from git_receipt.evidence.manifest import Coverage, Tested
from git_receipt.evidence.patch import Origin

Status = Literal["pass", "fail", "skip"]
Grade = Literal["unverified", "partial", "exempt", "verified"]
# The grade in a view over history.
ViewGrade = Literal["unverified", "partial", "exempt", "verified", "unchecked"]
Requirement = Literal["min_grade", "require_vouch", "claims"]
MadeBy = Literal["bot", "forge", "signer", "colleague"]
MatchKind = Literal["exact", "replayed", "merge", "different", "none"]


class Layer(Output, frozen=True):
    """How one step came out. `reason` is a fixed word, and `detail` a phrase for people."""

    status: Status
    reason: str | None = None
    detail: str | None = None


class SignatureLayer(Layer, frozen=True):
    """Who signed, or who is not trusted."""

    # The policy's name for the signer of the last receipt, and of them all.
    signer: str | None = None
    signers: tuple[str, ...] = ()
    # The signer that is not trusted, in the form that the policy takes.
    untrusted: str | None = None
    claimed_name: str | None = None


class PatchLayer(Layer, frozen=True):
    """The paths that no receipt accounts for."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    # Recorded files that the commit lacks, whose names were never published.
    unnamed: int = 0

    @property
    def paths(self) -> tuple[str, ...]:
        """Every path that the layer names."""
        return self.added + self.removed + self.modified


class GateOutcome(Output, frozen=True):
    """How one gate came out, and the run that decided it."""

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
    checks: tuple[Check, ...] = ()
    signer: str | None = None
    # The signed event that holds the result.
    receipt: str | None = None
    session: str | None = None
    sequence: int | None = None


class GatesLayer(Layer, frozen=True):
    """Every gate that the policy declares or that ran."""

    gates: tuple[GateOutcome, ...] = ()


class Layers(Output, frozen=True):
    """The six steps of verifying a commit."""

    schema: Layer
    integrity: Layer
    signature: SignatureLayer
    baseline: Layer
    patch: PatchLayer
    gates: GatesLayer

    def by_name(self) -> dict[str, Layer]:
        """The layers in their order."""
        return msgspec.structs.asdict(self)


class SeenRun(Check, frozen=True, kw_only=True):
    """A run of a check, and where it is: an event of a session, or the line of a log that holds its call."""

    gate: str | None = None
    session: str | None = None
    sequence: int | None = None
    line: int | None = None


class JudgedClaim(Output, frozen=True, kw_only=True):
    """An agent's statement that a check passes, with its verdict and where it is."""

    kind: Kind
    verdict: Verdict
    scope: Literal["all", "part"]
    count: int | None
    place: Literal["answer", "commit"]
    agent: str
    model: str | None
    # The run that it rests on, and whether source changed after that.
    run: SeenRun | None
    changed: Changed
    # In a log: the line, from 1, that holds the answer or the commit's call.
    line: int | None = None
    # In a receipt. The last claim of a kind stands, unless a later good run or a gate has settled it.
    commit: str | None = None
    session: str | None = None
    sequence: int | None = None
    stands: bool = False
    settled_by: SeenRun | None = None


class File(Output, frozen=True):
    """A file that the commit changes."""

    path: str
    change: Literal["added", "removed", "modified"]
    # Null if no receipt covers it.
    origin: Origin | None


class Vouch(Output, frozen=True):
    """A trusted signer's countersignature."""

    signer: str
    # By the voucher's own clock.
    at: str
    receipt: str


class Unrecorded(Output, frozen=True):
    """What a commit with no receipt says of itself. Nobody has signed it, so it serves only to choose advice."""

    made_by: MadeBy
    author: str
    parents: tuple[str, ...]


class CommitResult(Output, frozen=True):
    """The verdict on one commit."""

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
    # Null unless the commit fails for having no receipt.
    unrecorded: Unrecorded | None
    # At a tip, for all the work of the range up to it: the last claim of each kind, and the last run if it failed.
    last_claims: tuple[JudgedClaim, ...]
    failed_runs: tuple[SeenRun, ...]


class PolicySource(Output, frozen=True):
    """Where the policy was read."""

    source: str
    # The commits that change the policy file. Such a change counts only once it has landed.
    edited_by: tuple[str, ...]


class Report(Output, frozen=True):
    """The verdict on a commit or a range, with the lowest grade of its commits."""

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
