"""Finds the private keys with which this person can open age files. None is ever written or converted on disk."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import click

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.signing import age, keys, private_keys, ssh_agent

# Far more than any key takes. The rest of a longer file is not read.
_KEY_FILE_BYTES = 256 * 1024
# As ssh allows. After that the key stays locked for this command.
_PASSPHRASE_TRIES = 3
_KINDS = "Give a file from `age-keygen`, or an Ed25519 or RSA private key from `ssh-keygen`."


class Key(NamedTuple):
    """A private key: an age key's line, or an SSH key's file."""

    path: Path
    public: str
    secret: bytes
    is_locked: bool = False


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            text = file.read(_KEY_FILE_BYTES).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise ReceiptError(f"cannot read the identity {path}: {error.strerror}", _KINDS) from error
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _ssh_key(path: Path, lines: list[str]) -> Key:
    # The older PEM form needs a blank line after its headers.
    pem = "".join(f"{line}\n\n" if line.startswith("DEK-Info:") else f"{line}\n" for line in lines).encode()
    try:
        public, is_locked = private_keys.public_half(pem)
    except ValueError as error:
        raise ReceiptError(f"the key in {path} is damaged", _KINDS) from error
    if public is None:
        beside = Path(f"{path}.pub")
        if not beside.is_file():
            raise ReceiptError(
                f"{path} is locked, and does not say which key it is",
                f"Write its public half to {beside.name}; `ssh-keygen -y` prints it.",
            )
        public = " ".join(" ".join(_lines(beside)).split()[:2])
    if not public.startswith(("ssh-ed25519 ", "ssh-rsa ")):
        raise ReceiptError(f"{path} is a kind of key that age cannot use", _KINDS)
    return Key(path, public, pem, is_locked)


def read(path: Path) -> list[Key]:
    """The keys in an age identity file or an SSH private key file. Raises ReceiptError if it is neither."""
    lines = _lines(path)
    first = lines[0] if lines else ""
    if first.startswith("-----BEGIN ") and "PRIVATE KEY" in first:
        return [_ssh_key(path, lines)]
    if first.startswith(("age-encryption.org/", "-----BEGIN AGE ")):
        raise ReceiptError(f"{path} is itself encrypted", "Pass it as `--identity <(age -d FILE)`.")
    if first.startswith(("ssh-", "age1")):
        raise ReceiptError(f"{path} is a public key, which cannot decrypt", "Give its private key file.")
    found = [Key(path, public, line.encode()) for line in lines if (public := age.public_of(line))]
    if not found:
        raise ReceiptError(f"{path} holds no private key that age can use", _KINDS)
    return found


def _usual_files(repo: Repo) -> Iterator[Path]:
    yield from keys.files()
    for setting in ("receipt.sshkey", "user.signingkey"):
        if name := repo.config.get(setting):
            yield Path(os.path.expanduser(name.removesuffix(".pub")))
    yield from sorted((Path.home() / ".ssh").glob("*"))


class Keyring:
    """This person's keys. It asks for a passphrase only when a file is encrypted to that key."""

    def __init__(self, repo: Repo, given: Sequence[Path] = (), may_prompt: bool = False) -> None:
        """Raises ReceiptError if a file that is `given`, or that receipt.identity names, holds no key."""
        named = [key for path in given for key in read(path)]
        if setting := repo.config.get("receipt.identity"):
            try:
                named += read(Path(repo.top or ".", os.path.expanduser(setting)))
            except ReceiptError as error:
                raise ReceiptError(f"receipt.identity: {error.cause}", error.remedy) from error
        for path in filter(os.path.isfile, _usual_files(repo)):
            # Most files in ~/.ssh are not keys.
            with suppress(ReceiptError):
                named += read(path)
        self.keys: dict[str, Key] = {}
        for key in sorted(named, key=lambda key: key.is_locked):
            self.keys.setdefault(key.public, key)
        self._may_prompt = may_prompt
        self._loaded: dict[str, age.Identity | None] = {}

    def candidates(self, tags: Collection[str]) -> list[Key]:
        """The keys that may open a file with these tags in its header. An age key has no tag."""
        return [k for k in self.keys.values() if k.public.startswith("age1") or age.tag(k.public) in tags]

    def identity(self, key: Key) -> age.Identity | None:
        """The key as pyrage takes it, or None if it stays locked or is damaged."""
        if key.public not in self._loaded:
            secret = self._unlocked(key) if key.is_locked else private_keys.for_age(key.secret)
            self._loaded[key.public] = age.identity(secret) if secret else None
        return self._loaded[key.public]

    def _unlocked(self, key: Key) -> bytes | None:
        if not (self._may_prompt and sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        for _ in range(_PASSPHRASE_TRIES):
            question = f"Passphrase for {click.format_filename(key.path)} (Enter to skip)"
            passphrase = click.prompt(question, "", hide_input=True, show_default=False, err=True)
            if not passphrase:
                break
            if secret := private_keys.for_age(key.secret, os.fsencode(passphrase)):
                return secret
            click.echo("That passphrase is wrong.", err=True)
        return None

    @cached_property
    def tags_in_agent(self) -> set[str]:
        """The tags of the keys in ssh-agent, which signs and cannot decrypt."""
        return set(map(age.tag, ssh_agent.held()))
