"""Which keys a policy lets read private detail."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from git_receipt.policy import reader_keys
from git_receipt.policy.model import Policy, Signer

Problem = Literal["not-a-signer", "keyless", "unusable-key", "revoked", "retired"]


class Listed(NamedTuple):
    """A key that `readers` lists or names, or a name that has no key."""

    # A signer's name, or else the key's comment, or else its fingerprint.
    name: str
    key: str | None
    is_signer: bool
    # Why nothing is encrypted to it.
    problem: Problem | None


def _problem(key: str, holders: list[Signer]) -> Problem | None:
    if any(signer.revoked for signer in holders):
        return "revoked"
    if any(signer.retired for signer in holders):
        return "retired"
    return None if key.startswith(("age1", "ssh-ed25519 ", "ssh-rsa ")) else "unusable-key"


def _of_key(policy: Policy, key: str, name: str) -> Listed:
    # By fingerprint, since base64 can spell one key in several ways.
    fingerprint = reader_keys.fingerprint(key)
    holders = [s for s in policy.signers if s.key and reader_keys.fingerprint(s.who) == fingerprint]
    if holders and all(signer.name != name for signer in holders):
        name = holders[0].name
    return Listed(name or fingerprint, key, bool(holders), _problem(key, holders))


def of_entry(policy: Policy, entry: str) -> Iterator[Listed]:
    """What one entry stands for. A name stands for every key of that signer."""
    if parts := reader_keys.split(entry):
        yield _of_key(policy, *parts)
        return
    name = entry.strip()
    signers = [signer for signer in policy.signers if signer.name == name]
    if not any(signer.key for signer in signers):
        yield Listed(name, None, bool(signers), "keyless" if signers else "not-a-signer")
    yield from (_of_key(policy, signer.who, name) for signer in signers if signer.key)


def listed(policy: Policy) -> list[Listed]:
    """Every reader once, in the policy's order."""
    found: dict[str, Listed] = {}
    for entry in policy.readers:
        for reader in of_entry(policy, entry):
            found.setdefault(reader.key or reader.name, reader)
    return list(found.values())


def keys(policy: Policy) -> dict[str, str]:
    """Each key that may be encrypted to now, in its plain form, with the reader's name."""
    return {reader.key: reader.name for reader in listed(policy) if reader.key and not reader.problem}
