"""Shows and rotates the key that this person signs with. Outside a repository that is the key file."""

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.policy.edit import trust_command
from git_receipt.signing import keys, signer


def current(repo: Repo | None) -> str:
    """Who this person signs as, in the policy's form."""
    who = signer.current(repo) if repo else keys.current().public
    if who is None:
        raise ReceiptError("you sign keyless, and have not logged in yet", "Run `git receipt sign`.")
    return who


def rotate(repo: Repo | None) -> list[str]:
    """Makes a new key. Returns the commands that trust it and retire the one before it."""
    if repo and signer.method(repo) != "key":
        raise ReceiptError(
            "receipt.signer is not `key`, so no key file signs here", "Rotate it where it lives."
        )
    earlier = keys.own()
    keys.create()
    commands = [trust_command(repo.email if repo else "NAME", current(repo))]
    if earlier:
        commands.append(f"git receipt trust retire '{earlier[-1]}'")
    return commands
