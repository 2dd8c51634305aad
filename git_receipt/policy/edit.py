"""Changes the worktree's policy file and keeps its comments."""

from pathlib import Path

import tomlkit

from git_receipt.policy.model import FILE, Signer, parse

_NEW = """\
# Who may sign receipts, and what a commit must have passed.
# Verifiers read this file from the default branch, never from the work under test.

# [gates.test]
# run = "make test"
"""


def add_signer(worktree: Path, signer: Signer) -> bool:
    """False if the file lists that signer already."""
    path = worktree / FILE
    raw = path.read_bytes() if path.exists() else _NEW.encode()
    if any(known.who == signer.who for known in parse(raw, FILE).signers):
        return False
    document = tomlkit.parse(raw.decode("utf-8-sig"))
    document.setdefault("signers", tomlkit.aot()).append({"name": signer.name, "key": signer.key})
    path.write_bytes(tomlkit.dumps(document).encode())
    return True
