"""A person's own Ed25519 keys. The first is made on first use; the newest signs."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_receipt.errors import ReceiptError

# A public key in OpenSSH form, wherever it stands in a text.
IN_TEXT = re.compile(r"(?:ssh|ecdsa|sk)-\S+\s+AAAA")


class Key(NamedTuple):
    """A key file: its public half in OpenSSH form, and a function that signs with it."""

    public: str
    sign: Callable[[bytes], bytes]


def home() -> Path:
    """The folder of this person's keys and settings."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git-receipt"


def files() -> list[Path]:
    """This person's key files, oldest first."""
    return sorted((home() / "keys").glob("[0-9]*.key"))


def _newest_note() -> Path:
    """The file that names the newest key, so that its loss is noticed when an older one remains."""
    return home() / "newest-key"


def create() -> None:
    """Makes a key, which signs from now on."""
    from git_receipt.signing import key_formats

    folder = home() / "keys"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    number = max((int(path.stem) for path in files()), default=0) + 1
    draft = folder / f".draft-{os.getpid()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(key_formats.new_key_file())
            file.flush()
            os.fsync(file.fileno())
        # Unlike a rename, a link never replaces a key that a racing process has signed with.
        os.link(draft, folder / f"{number:03d}.key")
        _newest_note().write_text(f"{number:03d}.key")
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)


def create_first() -> None:
    """Makes a key without remark, if this person has never had one."""
    if not files() and not _newest_note().exists():
        create()


def _load(path: Path) -> Key:
    from git_receipt.signing import key_formats

    key = key_formats.read_key_file(path.read_bytes())
    if key is None:
        raise ReceiptError(
            f"{path} is not an Ed25519 key", "Restore it from a backup, or move it away to get a new one."
        )
    return Key(key_formats.as_openssh(key), key.sign)


def current() -> Key:
    """The key that signs. If it has to be made, or an older one has to stand in, that is said once on stderr."""
    folder, note = home() / "keys", _newest_note()
    if not files():
        create()
        _announce(f"there was no signing key in {folder}, so a new key was made")
    newest = files()[-1]
    with suppress(OSError):
        if not (folder / note.read_text(errors="replace")).exists():
            _announce(f"your newest signing key is missing from {folder}, so {newest.name} signs")
            note.write_text(newest.name)
    return _load(newest)


def _announce(change: str) -> None:
    # Any command or hook can be the first to need the key, so this is said here and not by each of them.
    advice = "Its receipts hold only where the policy trusts it; `git receipt doctor` checks that."
    print(f"git-receipt: {change}. {advice}", file=sys.stderr)


def own() -> list[str]:
    """Every public key of this person, oldest first."""
    return [_load(path).public for path in files()]
