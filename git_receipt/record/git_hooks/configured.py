"""Hooks in the repository's config, which git runs beside the user's own from version 2.54."""

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import scripts

_SINCE = (2, 54)


def possible(repo: Repo) -> bool:
    """Whether this git runs hooks from its config."""
    return repo.version >= _SINCE


def install(repo: Repo) -> None:
    """Adds an entry for each hook, or brings it up to date."""
    for name in scripts.wanted(repo):
        repo.set_config(f"hook.receipt-{name}.command", scripts.command(name))
        repo.set_config(f"hook.receipt-{name}.event", name)
        if not repo.flag(f"hook.receipt-{name}.enabled", True):
            repo.set_config(f"hook.receipt-{name}.enabled", None)


def uninstall(repo: Repo) -> None:
    """Removes the entries."""
    for name in scripts.NAMES:
        if f"hook.receipt-{name}.command" in repo.config:
            repo.ask("config", "--local", "--remove-section", f"hook.receipt-{name}")


def runs(repo: Repo, name: str) -> bool:
    """Whether git would call the runner for that hook by way of its config."""
    return (
        repo.config.get(f"hook.receipt-{name}.command") == scripts.command(name)
        and repo.flag(f"hook.receipt-{name}.enabled", True)
        and possible(repo)
    )
