"""How this person signs: with a key file, through ssh-agent, or keyless."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from git_receipt.errors import ReceiptError, Unsigned
from git_receipt.evidence import bundle
from git_receipt.git.repo import Repo
from git_receipt.signing import consent, keys

Method = Literal["key", "ssh", "sigstore"]
METHODS: tuple[Method, ...] = get_args(Method)


def method(repo: Repo) -> Method:
    """The method that receipt.signer names; by default, a key file."""
    setting = repo.config.get("receipt.signer", "key")
    if setting not in METHODS:
        raise ReceiptError(f"receipt.signer is {setting!r}", f"Set it to one of: {', '.join(METHODS)}.")
    return setting


def _ssh_key(repo: Repo) -> str:
    # Only those who sign through ssh-agent pay for importing sockets.
    from git_receipt.signing.ssh_agent import public_key

    return public_key(repo)


def _with_ssh(repo: Repo, message: bytes) -> bytes:
    from git_receipt.signing import ssh_agent

    key = _ssh_key(repo)
    try:
        return ssh_agent.sign(key, message)
    except Unsigned:
        path = os.path.expanduser(repo.config.get("receipt.sshkey", ""))
        if not os.path.isfile(f"{path}.pub"):
            raise
        from git_receipt.signing.ssh_keys import sign_with_file

        return sign_with_file(Path(path), key, message)


def with_key(repo: Repo, how: Method, manifest: bytes) -> bytes:
    """The manifest's bundle, signed with the key file or through ssh-agent."""
    message = bundle.signed_bytes(manifest)
    if how == "ssh":
        return bundle.wrap(manifest, _ssh_key(repo), _with_ssh(repo, message))
    key = keys.current()
    return bundle.wrap(manifest, key.public, key.sign(message))


def seal(repo: Repo, manifest: bytes) -> bytes:
    """Never the network, and never a login: a keyless receipt stays unsigned until `sign` or a push."""
    how = method(repo)
    with suppress(Unsigned):
        if how != "sigstore":
            return with_key(repo, how, manifest)
    return bundle.wrap(manifest)


def own(repo: Repo) -> list[str]:
    """All that this person signs or has signed as, in the policy's form. The one in use is last."""
    found = {"key": keys.own(), "sigstore": consent.identities(), "ssh": []}
    if method(repo) == "ssh":
        with suppress(Unsigned):
            found["ssh"] = [_ssh_key(repo)]
    current = found.pop(method(repo))
    return [who for group in found.values() for who in group] + current


def current(repo: Repo) -> str | None:
    """Makes a key file if that is the method and there is none. None if no keyless login has been made."""
    how = method(repo)
    if how == "sigstore":
        return next(reversed(consent.identities()), None)
    return _ssh_key(repo) if how == "ssh" else keys.current().public
