"""`claims --log`: judges the claims in an agent's log. It needs no repository, and writes nothing."""

from pathlib import Path

from git_receipt.verifier.result import JudgedClaim


def of(file: Path) -> list[JudgedClaim]:
    """The log's claims, in order."""
    raise NotImplementedError(file)
