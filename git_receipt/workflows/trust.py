"""Changes whom the worktree's policy trusts, and the Sigstore trust root."""

from collections.abc import Iterator
from pathlib import Path

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.policy import allowed_signers, edit, recording
from git_receipt.policy.model import FILE, Signer
from git_receipt.signing import key_formats, keys, roots, ssh_keys
from git_receipt.store import files

PINNED_ROOT = ".git-receipt-root.json"


def public_key(words: tuple[str, ...]) -> str | None:
    """The one key in these arguments, which are its OpenSSH text or a .pub file. None if there are none."""
    text = " ".join(words)
    if len(words) == 1 and text.endswith(".pub"):
        text = Path(text).read_text("utf-8-sig", errors="replace")
    if not text:
        return None
    if len(keys.IN_TEXT.findall(text)) > 1:
        raise ReceiptError("that is more than one key", "Add each with a command of its own.")
    key_formats.as_pem(text.strip())
    return " ".join(text.split()[:2])


def add(repo: Repo, signer: Signer) -> str | None:
    """Lists the signer. If the policy has it already, changes nothing and returns how that entry differs."""
    listed = edit.listed(repo.worktree, signer.who)
    if listed is None:
        edit.add_signer(repo.worktree, signer)
        return None
    text = f"{FILE} lists that signer already, as {listed.name}"
    if listed.revoked:
        return f"{text}, revoked"
    if listed.retired:
        return f"{text}, retired {listed.retired:%Y-%m-%d}"
    if signer.retired:
        retire = f"git receipt trust retire --at {signer.retired:%Y-%m-%dT%H:%M:%S} {listed.who}"
        return f"{text}, with no end; `{retire}` sets one"
    return text


def import_signers(repo: Repo, file: Path | None, name: str | None) -> Iterator[tuple[int, bool, str | None]]:
    """Adds an allowed_signers file or a forge's listing. Yields each line's number, whether it was added, and a remark."""
    if file is None and "gpg.ssh.allowedsignersfile" not in repo.config:
        raise ReceiptError("gpg.ssh.allowedSignersFile is not set", "Name the file.")
    path = file or Path(repo.config["gpg.ssh.allowedsignersfile"]).expanduser()
    owner = name or (path.stem if path.suffix == ".keys" else None)
    for number, signer, remark in allowed_signers.read(path.read_bytes(), owner):
        if signer is None:
            yield number, False, remark
        elif already := add(repo, signer):
            yield number, False, f"is left out: {already}"
        else:
            yield number, True, remark


def choose_listed_key(repo: Repo) -> None:
    """Signs with an SSH key of this person's that the policy trusts, unless they have a trusted key or a choice already."""
    policy = recording.on_default_branch(repo)
    if policy is None or "receipt.signer" in repo.config:
        return
    ended = {entry.who for entry in policy.signers if entry.retired or entry.revoked}
    trusted = {entry.who for entry in policy.signers if entry.key} - ended
    if trusted.isdisjoint(keys.own()[-1:]) and (setting := ssh_keys.setting_for(trusted)):
        repo.set_config("receipt.sshKey", setting)
        repo.set_config("receipt.signer", "ssh")


def refresh(source: Path | None, tuf: str | None, tuf_root: Path | None, pin_in: Repo | None) -> None:
    """Reads or downloads a trust root, checks it, and keeps it: in a repository, or else for this person."""
    from git_receipt.signing.certificates import load

    root = source.read_bytes() if source else roots.download(tuf, tuf_root)
    # An empty file must not pass as a request for the built-in root.
    load(root or b" ")
    if pin_in:
        files.write(pin_in.worktree / PINNED_ROOT, root, 0o644)
        edit.pin_root(pin_in.worktree, PINNED_ROOT)
    else:
        files.write(roots.path(), root)
