"""Divides a turn between commits that are sealed together afterwards, as when git's hooks were off."""

from contextlib import suppress

from git_receipt.evidence import canonical, cost
from git_receipt.git.repo import Repo
from git_receipt.record.progress import Made
from git_receipt.record.sealing.share import Shares
from git_receipt.record.session import Session


def until(repo: Repo, shares: Shares, made: Made) -> Shares:
    """Those of the events that had happened when the commit was made."""
    moment = canonical.timestamp(_made_at(repo, made))
    spans = {}
    for name, whole in shares.spans.items():
        events = (entry.event for entry in Session(repo, name).journal.readable())
        later = ((event.sequence, event.sequence + 1) for event in events if event.captured_at > moment)
        spans[name] = cost.without(whole, cost.joined(later))
    return shares._replace(spans=spans)


def _made_at(repo: Repo, made: Made) -> float:
    """Git keeps whole seconds, in which an agent can do much. The commit's own file, until it is packed, is exact."""
    with suppress(OSError):
        return (repo.objects_dir / made.commit[:2] / made.commit[2:]).stat().st_mtime
    return made.at + 1
