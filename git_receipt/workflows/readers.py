"""Changes the readers in the worktree's policy, and finds the ones that a person names."""

import os
from collections.abc import Sequence
from pathlib import Path

from git_receipt.errors import ReceiptError
from git_receipt.evidence import limits
from git_receipt.git.repo import Repo
from git_receipt.policy import edit, reader_keys, readers, recording
from git_receipt.policy.model import FILE, Policy
from git_receipt.record import consent
from git_receipt.record.readers import Reader, every, is_usable

PROBLEMS: dict[readers.Problem, str] = {
    "not-a-signer": "the policy has no signer of that name",
    "keyless": "a keyless signer has no key to encrypt to",
    "unusable-key": "it is not a valid age, Ed25519 or RSA key",
    "revoked": "that signer is revoked",
    "retired": "that signer is retired",
}
_SEE_LIST = "Give a name, key or fingerprint, as `git receipt readers` shows it."


def entry_from(words: Sequence[str], names: Sequence[str]) -> str:
    """The name or public key that these arguments give, as text or as a file. Raises ReceiptError for a private key."""
    text, source = " ".join(words).strip(), "that"
    if text not in names and not reader_keys.is_private(text) and _is_file(text):
        with Path(text).open("rb") as file:
            lines = file.read(limits.POLICY_BYTES).decode("utf-8-sig", errors="replace").splitlines()
        source = text
        text = "\n".join(line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#"))
        if not (reader_keys.fault(text) or reader_keys.split(text)):
            raise ReceiptError(f"{source} holds no public key", "Give a .pub file, or an age recipient.")
    if fault := reader_keys.fault(text):
        raise ReceiptError(f"{source} {fault}", "Give one public key, a .pub file, or a signer's name.")
    return text


def _is_file(text: str) -> bool:
    return reader_keys.split(text) is None and (text.endswith(".pub") or os.path.isfile(text))


def _is_named(reader: Reader | readers.Listed, entry: str) -> bool:
    if parts := reader_keys.split(entry):
        return reader.key == parts[0]
    return entry == reader.name or (reader.key is not None and entry == reader_keys.fingerprint(reader.key))


def named(repo: Repo, words: Sequence[str]) -> list[Reader]:
    """The readers that these arguments name. Raises ReceiptError if there is none."""
    listed = every(repo)
    entry = entry_from(words, [reader.name for reader in listed])
    found = [reader for reader in listed if _is_named(reader, entry)]
    if not found:
        raise ReceiptError(f"{entry[:100]} is not a reader in {FILE}", _SEE_LIST)
    return found


def to_accept(repo: Repo, words: Sequence[str]) -> list[Reader]:
    """The waiting readers, or else the named ones that are not accepted yet, even if they were declined."""
    if not words:
        return [reader for reader in every(repo) if reader.consent == "waiting"]
    found = named(repo, words)
    usable = [reader for reader in found if not reader.problem]
    if not usable and found[0].problem:
        raise ReceiptError(f"{found[0].name} gets nothing: {PROBLEMS[found[0].problem]}", _SEE_LIST)
    # Anyone can give a key a colleague's name as its comment.
    if len(usable) > 1 and not all(reader.signer for reader in usable):
        raise ReceiptError(f"several keys are called {found[0].name}", "Name one by its fingerprint.")
    return [reader for reader in usable if reader.consent != "accepted"]


def _stage(repo: Repo) -> None:
    repo.run("add", "--force", "--sparse", "--", f":/{FILE}")


def _worktree_policy(repo: Repo) -> Policy:
    policy = recording.in_worktree(repo)
    if policy is None:
        raise ReceiptError(f"this worktree has no {FILE}", "Run `git receipt install` first.")
    return policy


def add(repo: Repo, words: Sequence[str]) -> tuple[str, bool]:
    """Lists a reader and stages the policy. Returns the reader's name, and False if it was listed already."""
    policy = _worktree_policy(repo)
    entry = entry_from(words, [signer.name for signer in policy.signers])
    found = list(readers.of_entry(policy, entry))
    if not any(reader.key and not reader.problem and is_usable(reader.key) for reader in found):
        raise ReceiptError(
            f"{entry[:60]} cannot be a reader: {PROBLEMS[found[-1].problem or 'unusable-key']}",
            "Give a name from `git receipt trust list`, or a public key: age, or Ed25519 or RSA in OpenSSH form.",
        )
    if _plain(entry) in map(_plain, policy.readers):
        return found[0].name, False
    edit.add_reader(repo.worktree, entry)
    given = consent.answers(repo)
    consent.withdraw(repo, [r.key for r in found if r.key and given.get(r.key) == "removed"])
    _stage(repo)
    return found[0].name, True


def _plain(entry: str) -> str:
    parts = reader_keys.split(entry)
    return parts[0] if parts else entry.strip()


def remove(repo: Repo, words: Sequence[str]) -> tuple[str, bool]:
    """Withdraws this person's consent to a reader, takes it out of the policy and stages that.

    Returns the reader's name, and False if only the default branch listed it.
    """
    policy, found = _worktree_policy(repo), named(repo, words)
    leaving = {reader.key or reader.name for reader in found}
    consent.withdraw(repo, leaving)
    if landed := [reader.key for reader in found if reader.key and reader.landed]:
        consent.note_removed(repo, landed)
    entries = []
    for entry in policy.readers:
        meant = list(readers.of_entry(policy, entry))
        others = [reader for reader in meant if (reader.key or reader.name) not in leaving]
        if len(others) == len(meant):
            continue
        if any(not reader.problem for reader in others):
            raise ReceiptError(
                f"{FILE} lists that key through the name {entry}, which has other keys too",
                "Your own consent is withdrawn. Remove the name, or end that key with `git receipt trust retire`.",
            )
        entries.append(entry)
    if entries:
        edit.remove_readers(repo.worktree, entries)
        _stage(repo)
    return found[0].name, bool(entries)
