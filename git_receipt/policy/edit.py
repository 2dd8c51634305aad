"""Changes the worktree's policy file and keeps its comments."""

import shlex
from pathlib import Path

from git_receipt.policy.model import FILE, Signer, parse

_NEW = """\
# Who may sign receipts, and what a commit must have passed.
# Verifiers read this file from the default branch, never from the work under test.

# [gates.test]
# run = "make test"
"""


def trust_command(name: str, who: str) -> str:
    return shlex.join(["git", "receipt", "trust", "add", name, who])


def add_signer(worktree: Path, signer: Signer) -> bool:
    """False if the file lists that signer already."""
    import tomlkit

    path = worktree / FILE
    raw = path.read_bytes() if path.exists() else _NEW.encode()
    if any(known.who == signer.who for known in parse(raw, FILE).signers):
        return False
    document = tomlkit.parse(raw.decode("utf-8-sig"))
    document.setdefault("signers", tomlkit.aot()).append({"name": signer.name, "key": signer.key})
    edited = tomlkit.dumps(document).encode()
    parse(edited, "that signer")
    path.write_bytes(edited)
    return True
