"""Reads a policy, and the trusted root that it names, from a commit."""

from git_receipt.errors import ReceiptError
from git_receipt.git.trees import Trees
from git_receipt.policy.model import FILE, Policy, parse

# A walk through history meets few versions of the policy, and each of them many times.
_parsed: dict[str, Policy] = {}


def policy_at(trees: Trees, commit: str | None, name: str) -> Policy | None:
    """The commit's policy, or None if it has no such file. Errors call the commit by `name`."""
    version = trees.file(trees.objects.tree_of(commit), FILE)
    if version is None:
        return None
    if version.id not in _parsed:
        _parsed[version.id] = parse(trees.objects.read(version.id), f"{name}:{FILE}")
    return _parsed[version.id]


def root_at(trees: Trees, commit: str | None, policy: Policy) -> bytes | None:
    """The Sigstore trusted root that the policy pins, or None if it pins none."""
    if policy.trusted_root is None:
        return None
    version = trees.file(trees.objects.tree_of(commit), policy.trusted_root)
    if version is None:
        raise ReceiptError(
            f"the policy's trusted_root, {policy.trusted_root}, is not beside it", "Commit that file too."
        )
    # An empty file must not read as no pin.
    return trees.objects.read(version.id) or b" "
