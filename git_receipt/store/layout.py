"""Where things are: the names of refs, and the paths inside their trees."""

from git_receipt.evidence import canonical
from git_receipt.evidence.patch import TurnId
from git_receipt.evidence.receipt import Receipt

RECEIPTS = "refs/receipts/"
# All that this clone has sealed. `push` copies from it and never sends the ref itself.
LOCAL = RECEIPTS + "local/"
# The same commit again, out of reach of `fetch --prune` with a refs/receipts/* refspec.
SPARE = "refs/receipts-spare/"
# On a remote: one for each signer.
LOGS = RECEIPTS + "log/"
FETCHED = RECEIPTS + "remotes/"
# Fetched logs that their remote has since deleted.
KEPT = RECEIPTS + "kept/"
NOTES = "refs/notes/receipts"
FETCHED_NOTES = "refs/notes/remotes/"

COMMITS = "commits"
# Apart, so that a history with no vouches is never searched for one.
VOUCHES = "vouches"
BUNDLES = (COMMITS, VOUCHES)


def holds_receipts(ref: str) -> bool:
    """Whether a ref of that name, here or on a remote, is one of git-receipt's."""
    fetched_notes = ref.startswith(FETCHED_NOTES) and ref.endswith("/receipts")
    return ref == NOTES or fetched_notes or ref.startswith((RECEIPTS, SPARE))


def _fan_out(name: str) -> str:
    # One level: a server walks every tree of the old tip at each push.
    return f"{name[:2]}/{name[2:]}"


def bundle_prefix(top: str, commit: str) -> str:
    """How the paths of a commit's bundles start, under one of BUNDLES."""
    return f"{top}/{_fan_out(commit)}-"


def bundle_path(receipt: Receipt) -> str:
    """The path of this receipt's bundle."""
    top = VOUCHES if receipt.manifest.kind == "vouch" else COMMITS
    return f"{bundle_prefix(top, receipt.commit or '')}{canonical.digest(receipt.raw)}.json"


def artifact_path(sha256: str) -> str:
    """The path of the artifact with this digest."""
    return "artifacts/" + _fan_out(sha256)


def forgettable_names(receipt: Receipt) -> set[str]:
    """The ids under which `forget` takes this receipt: its own, and its sessions'."""
    return {receipt.id, *(session.id for session in receipt.manifest.sessions)}


def forgotten_path(name: str) -> str:
    """The tombstone of a receipt or a session that must not be published there again."""
    return "forgotten/" + _fan_out(name)


def turn_name(turn: TurnId) -> str:
    """The id under which `forget` takes a turn's private detail, or a gate run's."""
    return f"{turn.session}-{turn.sequence}"


def private_folder(session: str) -> str:
    """Holds the detail of a session that is encrypted to readers."""
    return "private/" + _fan_out(session)


def readers_path(name: str) -> str:
    """The list of keys that the files with this in their name are encrypted to."""
    return "readers/" + name


def disclosed_folder(commit: str) -> str:
    """Lists the withheld documents that go with a commit's receipts. Each is an artifact too."""
    return "disclosed/" + _fan_out(commit)
