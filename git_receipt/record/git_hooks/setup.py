"""Installs the git hooks beside whatever is there, takes them out again, and tells which of them would run."""

import os
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import blocks, configured, forwarders, scripts


def install(repo: Repo) -> str:
    """Installs or mends the hooks in the way that disturbs least, and returns where they went."""
    # Hook files show that an older git works in this repository too, and that one ignores the config.
    in_files = forwarders.folder(repo).is_dir() or blocks.present(repo.common_dir / "hooks")
    _remove_files(repo)
    scripts.write_runner(repo)
    if configured.possible(repo) and not in_files:
        configured.install(repo)
        return "the repository's config"
    configured.uninstall(repo)
    theirs = forwarders.users_folder(repo)
    if blocks.possible(repo, theirs):
        blocks.install(repo, theirs)
        return os.path.relpath(theirs)
    forwarders.install(repo)
    return f"{os.path.relpath(forwarders.folder(repo))}, and run your own from {os.path.relpath(theirs)}"


def uninstall(repo: Repo) -> None:
    """Leaves the user's hooks and config as they were before `install`."""
    configured.uninstall(repo)
    _remove_files(repo)
    scripts.runner(repo).unlink(missing_ok=True)


def _remove_files(repo: Repo) -> None:
    blocks.yielded(repo).unlink(missing_ok=True)
    forwarders.uninstall(repo)
    theirs = forwarders.users_folder(repo)
    # core.hooksPath may have been set since. Release 0.1.0 also wrote to husky's files, above its folder.
    for folder in {repo.common_dir / "hooks", theirs.parent if theirs.name == "_" else theirs}:
        blocks.uninstall(repo, folder)


def _active_folder(repo: Repo) -> Path:
    if repo.config.get("core.hookspath") == "":
        # That is how Gemini turns hook files off, and git cannot make a path of it.
        return Path(os.devnull)
    return Path(repo.lines("rev-parse", "--path-format=absolute", "--git-path", "hooks")[0])


def dead(repo: Repo) -> list[str]:
    """The hooks that would not reach git-receipt."""
    if scripts.program_in_runner(repo) is None:
        return scripts.wanted(repo)
    folder = _active_folder(repo)
    return [
        name
        for name in scripts.wanted(repo)
        if not (configured.runs(repo, name) or blocks.runs(folder, name))
    ]


def through_framework(repo: Repo) -> bool:
    """Whether pre-commit is installed for pushes, and is configured with our hook."""
    if repo.top is None:
        return False
    config, hook = repo.top / ".pre-commit-config.yaml", _active_folder(repo) / "pre-push"
    return all(
        path.is_file() and sign in path.read_bytes()
        for path, sign in ((config, b"git-receipt-pre-push"), (hook, b"hook-impl"))
    )


def installed(repo: Repo) -> bool:
    """Whether the user has chosen to have receipts published without a command of their own."""
    return scripts.runner(repo).exists() or through_framework(repo)
