"""What `doctor` says of each agent on this machine."""

from collections.abc import Iterator

from git_receipt.agents import ingest, known, settings
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.record import always_on
from git_receipt.record.doctor import Finding


def agents(repo: Repo) -> Iterator[Finding]:
    """A finding for each agent that this clone records, and a fault for each other one on this machine."""
    for name, adapter in known.ADAPTERS.items():
        marker = ingest.opt_in(repo, name)
        if not marker.exists():
            if known.is_present(adapter):
                detail = "it is on this machine, and its work in this clone is not recorded"
                yield Finding(name, False, detail, f"Run `git receipt install {name}`.")
            continue
        waiting = [
            canonical.timestamp(entry.seconds) for entry in ingest.spooled(repo) if entry.hook_of == name
        ]
        heard = max([marker.read_text(), *waiting])
        if not settings.is_installed(adapter):
            detail = f"{settings.path(adapter)} does not run this install's hook"
            yield Finding(name, False, detail, f"Run `git receipt install {name}`.")
        elif not always_on.is_on(repo):
            yield Finding(name, False, "recording is off in this clone", f"Run `git receipt install {name}`.")
        elif heard:
            yield Finding(name, True, f"last heard from at {heard[:19]}Z")
        else:
            yield Finding(name, True, "installed, and never heard from", adapter.trust_step)
