"""What the commit in progress will hold."""

import os
from typing import cast

from git_receipt.evidence import paths
from git_receipt.evidence.patch import Mode, Version
from git_receipt.git.repo import Repo


def changes(repo: Repo) -> dict[str, Version | None]:
    """The staged version of each path that differs from HEAD; None for a deletion."""
    # `commit -a` and `commit PATH` stage into a temporary index.
    index = os.environ.get("GIT_INDEX_FILE")
    env = {"GIT_INDEX_FILE": os.path.abspath(index)} if index else {}
    args = "diff --cached --raw -z --no-abbrev --no-renames --no-relative --ignore-submodules=none".split()
    return parse(repo.run(*args, env=env))


def parse(raw: bytes) -> dict[str, Version | None]:
    """The new version of each path in the output of `git diff --raw -z`; None for a deletion."""
    fields = raw.split(b"\0")
    found: dict[str, Version | None] = {}
    for header, path in zip(fields[::2], fields[1::2], strict=False):
        _, mode, _, oid, _ = header.decode().split()
        found[paths.from_bytes(path)] = None if mode == "000000" else Version(cast(Mode, mode), oid)
    return found
