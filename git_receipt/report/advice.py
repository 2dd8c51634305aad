"""For a commit that fails: why, in a line, and what to run next."""

import shlex
from collections.abc import Sequence

from git_receipt.policy.edit import trust_command
from git_receipt.report.claims import sentence
from git_receipt.report.text import plural, some
from git_receipt.verifier.result import CommitResult, GateOutcome, JudgedClaim, Layer, MadeBy, PatchLayer

# A command names at most this many commits or ranges, to stay readable. The next verdict names the rest.
_REVISIONS = 8


def failure(result: CommitResult) -> tuple[str, Layer]:
    """The first layer that fails."""
    layers = result.layers.by_name()
    for name, layer in layers.items():
        if layer.status == "fail":
            return name, layer
    return "patch", layers["patch"]


def differences(layer: PatchLayer) -> list[str]:
    """A line for each way in which the commit's files differ from the record."""
    groups = {"added": layer.added, "removed": layer.removed, "modified": layer.modified}
    lines = [f"{how}: {some(paths)}" for how, paths in groups.items() if paths]
    if layer.unnamed:
        lines.append(f"removed: {plural(layer.unnamed, 'new file')} that only the recording machine can name")
    return lines


def _open_claims(result: CommitResult) -> list[JudgedClaim]:
    return [claim for claim in result.last_claims if claim.stands and claim.verdict != "supported"]


def why(result: CommitResult) -> str:
    """Why the commit fails, in one line."""
    if result.unmet[:1] == ("claims",):
        claim = _open_claims(result)[0]
        return f"The policy requires support for claims, and one is {claim.verdict}: {sentence(claim)}."
    if result.unmet:
        return _UNMET[result.unmet[0]]
    name, layer = failure(result)
    files = differences(layer) if isinstance(layer, PatchLayer) else []
    return f"{name}: {layer.detail}" + (f" ({'; '.join(files)})" if files else "")


def next_step(result: CommitResult, others: Sequence[CommitResult] = ()) -> str:
    """What to run, or whom to ask, to make the commit pass.

    `others` are the commits that were judged with it, parents first. One command serves those that fail alike.
    """
    name, layer = failure(result)
    signature, rev = result.layers.signature, _short(result.commit)
    if result.unmet:
        return _for_unmet(result)
    if layer.reason == "unknown-signer":
        command = trust_command(signature.claimed_name or "NAME", signature.untrusted or "")
        return f"If the signer is who they claim to be, a maintainer runs this and lands the edit: {command}"
    if name == "gates":
        gate = next(gate for gate in result.layers.gates.gates if gate.required and gate.status == "fail")
        return _for_gate(gate, result.commit)
    if layer.reason == "changed" and result.commit is None:
        return "Undo those edits, or commit and run `git receipt amend` to sign for them."
    if result.unrecorded:
        revisions = _unrecorded_alike(result, others)
        tip = (others or [result])[-1].commit
        return _NO_RECEIPT[result.unrecorded.made_by].format(amend=f"git receipt amend {revisions}", tip=tip)
    return _STEPS.get(layer.reason or "", _DAMAGED).format(rev=rev)


def _run_gate(commit: str | None, name: str) -> str:
    command = f"`git receipt gate {shlex.quote(name)}`"
    return f"{command} with {_short(commit)} checked out" if commit else command


def _short(commit: str | None) -> str:
    return (commit or "HEAD")[:12]


def _for_gate(gate: GateOutcome, commit: str | None) -> str:
    run = _run_gate(commit, gate.name)
    if gate.reason == "failed":
        return f"To see the failure, run {run}. Fix it, commit and push."
    if gate.by:
        return f"Wait for {' or '.join(gate.by)} to run that gate on this commit."
    return (
        f"Run {run}. Only a signed run counts, which `git push` also makes after `install`. "
        "An agent's or a person's own run of the command doesn't count."
    )


def _for_unmet(result: CommitResult) -> str:
    rev = _short(result.commit)
    if result.unmet[0] == "require_vouch":
        return (
            f"A trusted signer other than its own reviews it and runs `git fetch && git receipt vouch {rev}`."
        )
    false = [c for c in _open_claims(result) if c.verdict == "contradicted" or "claims" in result.unmet]
    if false:
        kind = false[0].kind
        return (
            f"Make the {kind} pass, and sign a run with `git receipt gate {kind} -- COMMAND` with {rev} checked out. "
            "A whole run by the agent that passes, before a further commit, settles it too."
        )
    with_extras = [gate.name for gate in result.layers.gates.gates if gate.required and gate.extras]
    if with_extras and all(file.origin == "session" for file in result.files):
        return f"Move the untracked files out of the worktree, and run {_run_gate(result.commit, with_extras[0])}."
    return (
        f"Run `git receipt install && git switch -c redo-{rev[:7]} {rev}~`, make the change again there, "
        "and push that branch instead."
    )


def _unrecorded_alike(result: CommitResult, others: Sequence[CommitResult]) -> str:
    """Revisions that name exactly the commits with no receipt that the same author made in the same way."""
    assert result.unrecorded
    kind = (result.unrecorded.made_by, result.unrecorded.author)
    # Each unbroken line of such commits, by its last one. The value is the commit under it.
    bases: dict[str, str] = {}
    alone, longer = [], set()
    for other in others or [result]:
        found = other.unrecorded
        if not (found and other.commit and (found.made_by, found.author) == kind):
            continue
        if len(found.parents) != 1:
            alone.append(_short(other.commit))
            continue
        parent = found.parents[0]
        if parent in bases:
            longer.add(other.commit)
        bases[other.commit] = bases.pop(parent, parent)
    lines = [
        f"{_short(base)}..{_short(tip)}" if tip in longer else _short(tip) for tip, base in bases.items()
    ]
    return " ".join([*lines, *alone][:_REVISIONS])


_UNMET = {
    "min_grade": "The grade is partial, and the policy's min_grade is verified.",
    "require_vouch": "The policy requires a vouch from someone other than the signer.",
}
# A pull request from a fork is on no branch of the remote, so it is fetched by id and published by hand.
_REVIEW = "A trusted signer reviews it and runs `git fetch origin {tip} && {amend} && git receipt push`."
_NO_RECEIPT: dict[MadeBy, str] = {
    "bot": f"A bot made this, and bots record nothing. {_REVIEW}",
    "forge": f"This was committed on the forge, where nothing records. {_REVIEW}",
    "colleague": f"Its author does not sign receipts here. {_REVIEW} "
    "The author's later work is recorded once they run `git receipt install`.",
    "signer": "Its receipt was not published, or it was made before `install`. "
    "For either, its author runs `{amend}` in the clone where it was made.",
}
_DAMAGED = (
    "Do not trust this receipt. A trusted signer reviews the change and runs `git receipt vouch {rev}`."
)
_STEPS = {
    "altered-block": "Do not trust that block. `git receipt show --format block {rev}` gives the true one.",
    "altered-export": "Do not trust that copy of the patch. Read the change with `git show {rev}`.",
    "unsigned": "Its author runs `git receipt sign` once it is committed.",
    "revoked": "Review the change. If it is good, a trusted signer runs `git receipt vouch {rev}`.",
    "retired": "Sign for it with a current key: `git receipt vouch {rev}`.",
    "unknown-version": "Upgrade git-receipt.",
    "missing-artifact": "This copy of the receipt is incomplete. If a fresh clone says so too, a trusted signer "
    "reviews the change and runs `git receipt vouch {rev}`.",
    "changed": "Review the files that differ, and sign for them with `git receipt amend {rev}`.",
    "reused": "A receipt covers one landing. Review this one, and sign for it with `git receipt amend {rev}`.",
    "other-repository": "Review the change, and sign for it in this repository with `git receipt amend {rev}`.",
}
