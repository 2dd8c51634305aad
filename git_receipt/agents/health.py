"""What `doctor` says of each agent on this machine."""

from collections.abc import Iterator

from git_receipt.agents import ingest, known, settings, spool, vscode
from git_receipt.agents.facts import Adapter
from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.record import always_on
from git_receipt.record.doctor import Finding


def agents(repo: Repo) -> Iterator[Finding]:
    """A finding for each agent that this clone records, and for each other one on this machine."""
    present = known.present()
    for name, adapter in known.ADAPTERS.items():
        hooked = known.hooked_through(adapter)
        if not ingest.opt_in(repo, hooked.name).exists():
            if name in present:
                yield _unrecorded(adapter)
        elif hooked is adapter:
            yield _recorded(repo, adapter)
        elif name in present:
            yield Finding(name, _recorded(repo, hooked).ok, f"it runs the hook of {hooked.name}")


def _fault(adapter: Adapter, detail: str) -> Finding:
    return Finding(adapter.name, False, detail, f"Run `git receipt install {adapter.name}`.")


def _unrecorded(adapter: Adapter) -> Finding:
    detail = "it is on this machine, and its work in this clone is not recorded"
    if adapter is vscode.ADAPTER:
        # Copilot comes with the editor, so its files are no sign that anyone uses it.
        return Finding(
            adapter.name, True, detail, "If you use Copilot there, run `git receipt install vscode`."
        )
    return _fault(adapter, detail)


def _recorded(repo: Repo, adapter: Adapter) -> Finding:
    name = adapter.name
    try:
        if not settings.is_installed(adapter):
            return _fault(adapter, f"{settings.path(adapter)} does not run this install's hook")
    except ReceiptError as error:
        return Finding(name, False, error.cause, f"Mend it, then run `git receipt install {name}`.")
    if not always_on.is_on(repo):
        return _fault(adapter, "recording is off in this clone")
    waiting = [canonical.timestamp(entry.seconds) for entry in spool.waiting(repo) if entry.hook_of == name]
    if heard := max([ingest.opt_in(repo, name).read_text(), *waiting]):
        return Finding(name, True, f"last heard from at {heard[:19]}Z")
    return Finding(name, True, "installed, and never heard from", adapter.trust_step)
