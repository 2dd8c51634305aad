"""For a commit that fails: why, in a line, and what to run next."""

import shlex

from git_receipt.policy.edit import trust_command
from git_receipt.report.text import plural, some
from git_receipt.verifier.result import CommitResult, Layer, PatchLayer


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


def why(result: CommitResult) -> str:
    """Why the commit fails, in one line."""
    if result.unmet:
        return _UNMET[result.unmet[0]][0]
    name, layer = failure(result)
    files = differences(layer) if isinstance(layer, PatchLayer) else []
    return f"{name}: {layer.detail}" + (f" ({'; '.join(files)})" if files else "")


def next_step(result: CommitResult) -> str:
    """What to run, or whom to ask, to make the commit pass."""
    name, layer = failure(result)
    signature = result.layers.signature
    if result.unmet:
        return _UNMET[result.unmet[0]][1]
    if layer.reason == "unknown-signer":
        command = trust_command(signature.claimed_name or "NAME", signature.untrusted or "")
        return f"If the signer is who they claim to be, a maintainer runs this and lands the edit: {command}"
    if name == "gates":
        gate = next(gate for gate in result.layers.gates.gates if gate.required and gate.status == "fail")
        if gate.by:
            return f"Wait for {' or '.join(gate.by)} to run that gate on this commit."
        run = f"`git receipt gate {shlex.quote(gate.name)}`"
        if layer.reason == "failed":
            return f"Fix what {run} reports, in a session."
        return f"With this work checked out, run {run}, then push."
    if layer.reason == "changed" and result.commit is None:
        return "Undo those edits, or commit and run `git receipt amend` to sign for them."
    return _STEPS.get(
        layer.reason or "",
        "Do not trust this receipt. Its author can publish it again with `git receipt push`.",
    )


_UNMET = {
    "min_grade": (
        "The grade is partial, and the policy's min_grade is verified.",
        "Record the change in a session that starts from a clean worktree.",
    ),
    "require_vouch": (
        "The policy requires a vouch from someone other than the signer.",
        "A reviewer runs `git receipt vouch BASE..BRANCH`.",
    ),
}
_STEPS = {
    "altered-block": "Do not trust that block. `git receipt show --format block` gives the true one.",
    "altered-export": "Do not trust that copy of the patch. Read the change with `git show`.",
    "unsigned": "Its author runs `git receipt sign` once it is committed.",
    "revoked": "Review the change. If it is good, a trusted signer runs `git receipt vouch` on it.",
    "retired": "Sign for it with a current key: `git receipt vouch`.",
    "unknown-version": "Upgrade git-receipt.",
    "missing-artifact": "Run `git receipt fetch`, or have the author run `git receipt push`.",
    "changed": "Commit what was recorded, or sign for the difference with `git receipt amend`.",
    "no-receipt": "If it was recorded, its author runs `git receipt push`. If not, `git receipt amend` signs for it.",
    "reused": "Record the change again in a session, or sign for it with `git receipt amend`.",
    "other-repository": "Record the change in this repository, or sign for it with `git receipt amend`.",
}
