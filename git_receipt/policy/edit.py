"""Changes the signers and readers in the worktree's policy file, and keeps its comments."""

import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from git_receipt.errors import ReceiptError
from git_receipt.policy.model import FILE, Signer, parse
from git_receipt.store import files

_NEW = """\
# Who may sign receipts, and what a commit must have passed.
# Verifiers read this file from the default branch, never from the work under test.

"""


def _new(test_command: str | None = None, agreed: bool = False) -> bytes:
    mark = "" if agreed else "# "
    return f'{_NEW}{mark}[gates.test]\n{mark}run = "{test_command or "make test"}"\n'.encode()


def create(worktree: Path, test_command: str | None, agreed: bool) -> None:
    """Writes a policy with no signers. Its test gate is commented out unless the user has agreed to it."""
    files.write((worktree / FILE).resolve(), _new(test_command, agreed), 0o644)


def trust_command(name: str, who: str) -> str:
    """The command that a maintainer runs to trust this signer."""
    signer = Signer.of(name or "NAME", who)
    words = [signer.key] if signer.key else [f"--identity={signer.identity}", f"--issuer={signer.issuer}"]
    # The name is the signer's own claim, and must not be read as an option.
    return shlex.join(["git", "receipt", "trust", "add", signer.name.lstrip("-"), *words])


def _with_readers(text: str) -> str:
    """Adds an empty list under the opening comment. Further down, a table that is commented out could take it in."""
    opening = re.match(r"(?:#(?!\s*\[).*\n)+\s*\n", text)
    end = opening.end() if opening else 0
    return f"{text[:end]}readers = []\n\n{text[end:]}"


@contextmanager
def _document(worktree: Path, needs_readers: bool = False) -> Iterator[tuple[Any, tuple[Signer, ...]]]:
    import tomlkit

    path = worktree / FILE
    raw = path.read_bytes() if path.exists() else _new()
    signers = parse(raw, FILE).signers
    text = raw.decode("utf-8-sig", errors="surrogateescape")
    document = tomlkit.parse(text)
    if needs_readers and "readers" not in document:
        document = tomlkit.parse(_with_readers(text))
    yield document, signers
    if (edited := tomlkit.dumps(document)) != text:
        if "\r\n" in text:
            edited = re.sub(r"\r?\n", "\r\n", edited)
        data = edited.encode(errors="surrogateescape")
        parse(data, f"{FILE}, as it would be")
        files.write(path.resolve(), data, path.stat().st_mode & 0o777 if path.exists() else 0o644)


def add_signer(worktree: Path, signer: Signer) -> bool:
    """False if the file lists that signer already."""
    import tomlkit

    with _document(worktree) as (document, signers):
        new = all(known.who != signer.who for known in signers)
        if new:
            fields = {name: value for name, value in msgspec.structs.asdict(signer).items() if value}
            document.setdefault("signers", tomlkit.aot()).append(fields)
    return new


def listed(worktree: Path, who: str) -> Signer | None:
    """The entry that the worktree's policy has for this key or identity."""
    with _document(worktree) as (_, signers):
        return next((signer for signer in signers if signer.who == who), None)


def end_trust(worktree: Path, named: str, how: Literal["retired", "revoked"], at: datetime | None) -> Signer:
    """`named` is a key, an identity, or a name that has just one entry still in force."""
    with _document(worktree) as (document, signers):
        wanted = " ".join(named.split()[:2])
        found = [n for n, s in enumerate(signers) if wanted in (s.who, s.identity) or named == s.name]
        found = [n for n in found if not getattr(signers[n], how)] or found
        if len(found) != 1:
            problem = "has several entries" if found else "is not"
            raise ReceiptError(
                f"{named} {problem} in {FILE}",
                "Name the key or identity, as `git receipt trust list` shows it.",
            )
        document["signers"][found[0]][how] = at or True
    return signers[found[0]]


def add_reader(worktree: Path, entry: str) -> None:
    """Appends to `readers`. A list that was empty gets an entry on each line."""
    with _document(worktree, needs_readers=True) as (document, _):
        listed = document["readers"]
        if not listed:
            listed.multiline(True)
        listed.append(entry)


def remove_readers(worktree: Path, entries: Collection[str]) -> None:
    """Takes these very entries out of `readers`."""
    with _document(worktree) as (document, _):
        listed = document["readers"]
        for number in reversed(range(len(listed))):
            if listed[number] in entries:
                del listed[number]


def pin_root(worktree: Path, path: str) -> None:
    """Sets `trusted_root` in the policy file of the worktree."""
    with _document(worktree) as (document, _):
        document["trusted_root"] = path
