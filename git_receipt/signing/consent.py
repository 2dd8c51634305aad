"""What this person has agreed to put in which transparency log."""

from pathlib import Path

from git_receipt.signing.keys import home

NOTICE = """\
Keyless signing writes to a transparency log. Anyone who can read the log sees the entry, and it can never be removed.
  identity  {identity}
  issuer    {issuer}
  log       {log}
The entry holds that identity (in CI: the repository, workflow and commit), the time and the signature.
A Rekor v1 log is also sent each manifest: commit ids, your user.email, gate commands and results, cost and digests."""


def _file() -> Path:
    return home() / "consent"


def _lines() -> list[str]:
    return _file().read_text(encoding="utf-8").splitlines() if _file().exists() else []


def given(who: str, log: str) -> bool:
    """Whether this person has agreed to sign as `who` in this log."""
    return f"{who}\t{log}" in _lines()


def remember(who: str, log: str) -> None:
    """Notes that agreement."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    with _file().open("a", encoding="utf-8") as file:
        file.write(f"{who}\t{log}\n")


def identities() -> list[str]:
    """The keyless identities that this person has agreed to sign as, oldest first."""
    return list(dict.fromkeys(line.partition("\t")[0] for line in _lines() if line))
