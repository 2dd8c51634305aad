"""What later statements add to a cover. No verdict rests on this."""

from git_receipt.evidence.manifest import Coverage
from git_receipt.evidence.receipt import Receipt
from git_receipt.store.reader import Store
from git_receipt.verifier.cover import Cover


def addenda(store: Store, cover: Cover) -> list[Receipt]:
    """The addenda to the cover's commits, oldest first, trusted or not."""
    subjects = dict.fromkeys([*(r.commit for r in cover.receipts if r.readable), cover.target.commit])
    return [r for subject in subjects if subject for r in reversed(store.about(subject, "addendum"))]


def coverage(cover: Cover, statements: list[Receipt]) -> Coverage | None:
    """How much of the agents was seen. A session's last word stands: a log can be read after the commit."""
    own = set(cover.receipts)
    bearing = [r for r in statements if r in own or any(session.share for session in r.manifest.sessions)]
    # A commit by hand leaves no gap in what was seen of the agents.
    bearing = [receipt for receipt in bearing if not receipt.is_by_hand] or bearing
    latest = {r.manifest.sessions[0].id: r.manifest.coverage for r in bearing}.values()
    if not latest:
        return None
    levels = {each.level for each in latest}
    reasons = tuple(dict.fromkeys(reason for each in latest for reason in each.reasons))
    return Coverage(levels.pop() if len(levels) == 1 else "partial", reasons)
