"""Which remote receipts go to and come from."""

import re

from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo


def main_remote(repo: Repo) -> str | None:
    """The one whose default branch holds the policy."""
    return "origin" if "origin" in repo.remotes else next(iter(repo.remotes), None)


def code_remote(repo: Repo, branch: str | None) -> str | None:
    """The one that a plain `git push` would use."""
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    return next((repo.config[key] for key in keys if repo.config.get(key, ".") != "."), main_remote(repo))


def for_receipts(repo: Repo, code: str | None) -> str:
    """`receipt.remote` never falls back to the code's remote: it exists to keep evidence off that one."""
    remote = repo.config.get("receipt.remote") or code
    if remote is None:
        raise ReceiptError("this repository has no remote", "Add one with `git remote add origin URL`.")
    return remote


def key(remote: str) -> str:
    """A name for it that is safe in a ref."""
    plain = re.fullmatch(r"[A-Za-z0-9][\w-]*", remote, re.ASCII)
    return remote if plain else "url-" + canonical.digest(remote.encode(errors="replace"))[:12]
