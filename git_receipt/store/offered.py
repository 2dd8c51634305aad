"""Where this clone has pushed, and the tips it pushed there that no tracking ref remembers.

It is only a hint of which remote to ask. A lost or damaged file costs nothing but that hint.
"""

from collections.abc import Sequence
from pathlib import Path

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.store import files

# For each remote. A later statement about an older push waits for `git receipt push`.
_REMEMBERED_TIPS = 200


def _path(repo: Repo) -> Path:
    return files.state_dir(repo) / "offered.json"


def load(repo: Repo) -> dict[str, list[str]]:
    """The tips for each remote's name or URL."""
    try:
        return files.load(_path(repo), dict[str, list[str]]) or {}
    except ReceiptError:
        return {}


def update(repo: Repo, remote: str, add: Sequence[str] = ()) -> None:
    """Remembers the remote, and these tips. A URL that holds a password is not written down."""
    if remote.startswith("http") and without_credentials(remote) != remote:
        return
    known = load(repo)
    tips = list(dict.fromkeys([*add, *known.get(remote, [])]))
    if known.get(remote) != tips:
        files.save(_path(repo), known | {remote: tips[:_REMEMBERED_TIPS]})
