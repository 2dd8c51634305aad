"""Encrypts private detail that is in git already to one more reader, for `disclose --to`."""

from git_receipt.errors import ReceiptError
from git_receipt.match.clone import Clone
from git_receipt.policy import readers, recording
from git_receipt.policy.model import Policy
from git_receipt.record.git_hooks import setup
from git_receipt.signing import age
from git_receipt.store import backlog, private, remotes
from git_receipt.store.reader import Store
from git_receipt.store.writer import Writer
from git_receipt.workflows import fetch, publish, verify
from git_receipt.workflows.readers import PROBLEMS, entry_from
from git_receipt.workflows.sharing import Parcel


def _keys(to: str, policy: Policy, local: Policy) -> tuple[str, ...]:
    """The keys that a name, a public key or a file with one stands for. Raises ReceiptError if none may read."""
    listed = readers.listed(policy)
    entry = entry_from([to], [signer.name for signer in policy.signers] + [reader.name for reader in listed])
    found = list(readers.of_entry(policy, entry))
    # A key's comment names it too, unless several keys have that comment.
    called = [reader for reader in listed if reader.name == entry]
    if found[0].problem == "not-a-signer" and len(called) == 1:
        found = called
    # What the worktree revokes counts at once. What it adds does not, since it may be anyone's branch.
    for number, reader in enumerate(found):
        if reader.key and not reader.problem:
            found[number] = next(readers.of_entry(local, reader.key))
    keys = tuple(dict.fromkeys(reader.key for reader in found if reader.key and not reader.problem))
    if not keys:
        raise ReceiptError(
            f"nothing can be passed on to {entry[:60]}: {PROBLEMS[found[-1].problem or 'unusable-key']}",
            "Give a name from `git receipt trust list`, or a public key: age, or Ed25519 or RSA in OpenSSH form.",
        )
    for key in keys:
        age.recipient(key)
    return keys


def prepare(clone: Clone, rev: str, to: str) -> tuple[verify.Verified, tuple[str, ...]]:
    """The verdicts on `rev`, and the keys that `to` stands for, both as the remote has things now."""
    # A key may have been revoked, or a turn forgotten, since this clone last looked.
    if problem := fetch.attempt(clone):
        raise ReceiptError(problem.cause, "Nothing was passed on. Try again when the remote can be reached.")
    verified = verify.revision(clone, rev)
    local = recording.in_worktree(clone.repo) or Policy()
    return verified, _keys(to, verified.verifier.policies.current.policy, local)


def carry_out(store: Store, parcels: list[Parcel], commits: list[str]) -> None:
    """Encrypts and stores the parcels, to go with the next push of these commits' receipts."""
    files: dict[str, bytes] = {}
    for parcel in parcels:
        encrypted = age.encrypt(private.plain_text(parcel.documents.values()), parcel.readers)
        files |= private.entries(parcel.file, encrypted, parcel.readers)
    backlog.UNPUBLISHED.add(store.repo, commits)
    Writer(store).add([], private=files)


def publish_waiting(clone: Clone, console: publish.Console, commits: list[str]) -> None:
    """Publishes what waits for these commits now, where the hooks are installed. A failure leaves them for `push`."""
    repo = clone.repo
    waiting = sorted(set(commits).intersection(backlog.UNPUBLISHED.all(repo)))
    remote = remotes.code_remote(repo, repo.branch)
    # Not `publish.after_command`, which looks only on the remote's branches, where a squashed commit is not.
    if waiting and remote and setup.installed(repo):
        repo.timeout = repo.number("receipt.timeout", publish.PUSH_SECONDS)
        publish.send_if_there(clone, console, remote, waiting)
