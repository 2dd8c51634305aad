"""A person's own Ed25519 keys. The first is made on first use; the newest signs."""

import base64
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from git_receipt.errors import ReceiptError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

# Both forms of an Ed25519 key are a fixed prefix and 32 bytes. Importing a general parser would slow each command by a tenth.
OPENSSH = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"
_PKCS8 = bytes.fromhex("302e020100300506032b657004220420")
# A public key in OpenSSH form, wherever it stands in a text.
IN_TEXT = re.compile(r"(?:ssh|ecdsa|sk)-\S+\s+AAAA")


def home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git-receipt"


def _files() -> list[Path]:
    """Oldest first."""
    return sorted((home() / "keys").glob("[0-9]*.key"))


def _newest_note() -> Path:
    """The file that names the newest key, so that its loss is noticed when an older one remains."""
    return home() / "newest-key"


def create() -> None:
    """Makes a key, which signs from now on."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    pem = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    folder = home() / "keys"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    number = max((int(path.stem) for path in _files()), default=0) + 1
    draft = folder / f".draft-{os.getpid()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(pem)
            file.flush()
            os.fsync(file.fileno())
        # Unlike a rename, a link never replaces a key that a racing process has signed with.
        os.link(draft, folder / f"{number:03d}.key")
        _newest_note().write_text(f"{number:03d}.key")
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)


def _load(path: Path) -> "Ed25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    try:
        body = b"".join(line for line in path.read_bytes().splitlines() if b"-----" not in line)
        return Ed25519PrivateKey.from_private_bytes(base64.b64decode(body).removeprefix(_PKCS8))
    except ValueError as error:
        raise ReceiptError(
            f"{path} is not an Ed25519 key", "Restore it from a backup, or move it away to get a new one."
        ) from error


def current() -> "Ed25519PrivateKey":
    """The key that signs. If it has to be made, or an older one has to stand in, that is said once on stderr."""
    folder, note = home() / "keys", _newest_note()
    if not _files():
        create()
        _announce(f"there was no signing key in {folder}, so a new key was made")
    newest = _files()[-1]
    with suppress(OSError):
        if not (folder / note.read_text(errors="replace")).exists():
            _announce(f"your newest signing key is missing from {folder}, so {newest.name} signs")
            note.write_text(newest.name)
    return _load(newest)


def _announce(change: str) -> None:
    # Any command or hook can be the first to need the key, so this is said here and not by each of them.
    advice = "Its receipts hold only where the policy trusts it; `git receipt doctor` checks that."
    print(f"git-receipt: {change}. {advice}", file=sys.stderr)


def public(key: "Ed25519PrivateKey") -> str:
    return "ssh-ed25519 " + base64.b64encode(OPENSSH + key.public_key().public_bytes_raw()).decode()


def own() -> list[str]:
    """Every public key of this person, oldest first."""
    return [public(_load(path)) for path in _files()]


def pem(key: str) -> str:
    """An OpenSSH public key in the form that cosign takes."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_ssh_public_key

    try:
        return (
            load_ssh_public_key(key.encode())
            .public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
            .decode()
        )
    except (ValueError, UnsupportedAlgorithm) as error:
        raise ReceiptError(
            f"{key[:40]} is not an OpenSSH public key", "Copy the whole line of the .pub file."
        ) from error
