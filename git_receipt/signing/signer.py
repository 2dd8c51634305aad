"""Turns a manifest into a bundle."""

from git_receipt.evidence import bundle
from git_receipt.git.repo import Repo
from git_receipt.signing import keys


def sign(repo: Repo, manifest: bytes) -> bytes:
    key = keys.current()
    return bundle.wrap(manifest, keys.public(key), key.sign(bundle.signed_bytes(manifest)))
