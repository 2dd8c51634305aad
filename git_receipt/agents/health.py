"""What `doctor` says of each agent that this repository records."""

from collections.abc import Iterator

from git_receipt.agents import ingest, known, settings
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.record.doctor import Finding


def agents(repo: Repo) -> Iterator[Finding]:
    """A finding for each agent that this repository has opted in to."""
    for name, adapter in known.ADAPTERS.items():
        marker = ingest.opt_in(repo, name)
        if not marker.exists():
            continue
        waiting = [
            canonical.timestamp(entry.seconds) for entry in ingest.spooled(repo) if entry.hook_of == name
        ]
        heard = max([marker.read_text(), *waiting])
        if not settings.is_installed(adapter):
            detail = f"{settings.path(adapter)} does not run this install's hook"
            yield Finding(name, False, detail, f"Run `git receipt install {name}`.")
        elif heard:
            yield Finding(name, True, f"last heard from at {heard[:19]}Z")
        else:
            yield Finding(name, True, "installed, and never heard from", adapter.trust_step)
