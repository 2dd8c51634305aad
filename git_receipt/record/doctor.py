"""Looks for faults in the set-up, and names the fix for each."""

import shlex
from collections.abc import Callable, Iterator

from git_receipt.errors import ReceiptError
from git_receipt.evidence.canonical import Output
from git_receipt.git.repo import Repo
from git_receipt.policy import recording
from git_receipt.policy.edit import trust_command
from git_receipt.policy.model import FILE, Policy
from git_receipt.policy.signers import Distrusted, trusted_signer
from git_receipt.record import damage, status
from git_receipt.record.git_hooks import health, setup
from git_receipt.signing import keys, signer


class Finding(Output, frozen=True):
    """The result of one check, with the remedy if it failed."""

    check: str
    ok: bool
    detail: str
    fix: str | None = None


class Checkup(Output, frozen=True):
    """Every finding of `doctor`, and whether all are good."""

    ok: bool
    findings: tuple[Finding, ...]


def _set_up_command(repo: Repo) -> str:
    """`init` mends a clone and keeps its way of recording. One that was never set up needs `install`."""
    return "`git receipt init`" if setup.installed(repo) else "`git receipt install`"


def _hooks(repo: Repo) -> Iterator[Finding]:
    ok, detail = health.examine(repo)
    yield Finding("hooks", ok, detail, None if ok else f"Run {_set_up_command(repo)}.")


def _signer(repo: Repo) -> Iterator[Finding]:
    if signer.method(repo) == "key" and not keys.own():
        yield Finding(
            "key",
            False,
            f"there is none in {keys.home() / 'keys'}",
            f"Restore it, or run {_set_up_command(repo)}.",
        )
        return
    who = signer.current(repo)
    if who is None:
        yield Finding("key", False, "you sign keyless, and have not logged in yet", "Run `git receipt sign`.")
        return
    if signer.method(repo) == "ssh":
        signer.with_key(repo, "ssh", b"doctor")
    yield Finding("key", True, who)
    local = recording.in_worktree(repo)
    policy = recording.on_default_branch(repo) if repo.remotes else local
    if policy:
        yield _standing(repo, policy, who)
    else:
        fix = f"Commit {shlex.quote(FILE)} and push it there." if local else f"Run {_set_up_command(repo)}."
        yield Finding("signer", False, "the default branch has no policy", fix)


def _receipts(repo: Repo) -> Iterator[Finding]:
    state = status.of(repo)
    if count := len(state.unpublished) if repo.remotes else 0:
        yield Finding(
            "receipts", False, f"unpublished, on {count} of this branch's commits", "Run `git receipt push`."
        )
    else:
        yield Finding("receipts", True, "none is waiting to be published")
    if state.unsigned:
        yield Finding(
            "receipts", False, f"unsigned, on {len(state.unsigned)} commits", "Run `git receipt sign`."
        )
    if damaged := damage.find(repo):
        yield Finding("state", False, f"damaged: {', '.join(damaged[:5])}", "Run `git receipt attach`.")
    if state.failures:
        yield Finding(
            "recorder",
            False,
            f"it failed at {state.failures[-1]}",
            "Mend that, then run `git receipt attach`.",
        )


def examine(repo: Repo, *more: Callable[[Repo], Iterator[Finding]]) -> Checkup:
    """Checks the hooks, the signer and the receipts, then runs `more`. A check that raises becomes a finding."""
    findings = [Finding("git", True, ".".join(map(str, repo.version)))]
    for check in (_hooks, _signer, _receipts, *more):
        try:
            findings += check(repo)
        except ReceiptError as error:
            findings.append(Finding(check.__name__.lstrip("_"), False, error.cause, error.remedy))
    return Checkup(all(finding.ok for finding in findings), tuple(findings))


def _standing(repo: Repo, policy: Policy, who: str) -> Finding:
    try:
        return Finding("signer", True, f"trusted as {trusted_signer(policy, who).name}")
    except Distrusted as distrusted:
        if distrusted.reason != "unknown-signer":
            fix = "Run `git receipt key rotate`."
            return Finding("signer", False, "the policy has retired or revoked you", fix)
    fix = f"A maintainer runs this and lands the edit: {trust_command(repo.email, who)}"
    return Finding("signer", False, "the default branch's policy does not trust your key", fix)
