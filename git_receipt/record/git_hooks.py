"""Installs the git hooks beside whatever is there, and takes them out again byte for byte."""

import os
import re
import shlex
import shutil
import sys
from importlib.resources import files as package_files
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.store import files

NAMES = ("pre-commit", "post-commit", "post-rewrite", "pre-push", "commit-msg")
_CONFIG_HOOKS = (2, 54)
_BLOCK = re.compile(rb"# >>> git-receipt.*?# <<< git-receipt\n", re.DOTALL)
_SHELL = re.compile(rb"#![^\n]*\b(?:ba|da|z|k|a)?sh\b[^\n]*\n")
_STUB = b"#!/bin/sh\n# Made by `git receipt init`.\n"
# A folder at the same depth, so that a moved hook keeps its name and its relative paths.
_ASIDE = ".before-receipt"
_CHAIN = (
    b'theirs="${0%/*}' + _ASIDE.encode() + b'/@NAME@"\nif [ -x "$theirs" ]; then exec "$theirs" "$@"; fi\n'
)


def template(name: str) -> bytes:
    return (package_files("git_receipt_data") / "hooks" / name).read_bytes()


def program() -> str:
    """By its full path, since an editor's or an agent's PATH may not have it."""
    beside = Path(sys.executable).with_name("git-receipt")
    started = Path(sys.argv[0]).absolute()
    return str(
        started
        if started.name == "git-receipt"
        else beside
        if beside.exists()
        else shutil.which("git-receipt") or ""
    )


def runner(repo: Repo) -> Path:
    return files.state_dir(repo) / "git-hook.sh"


def folder(repo: Repo) -> Path:
    path = Path(repo.lines("rev-parse", "--path-format=absolute", "--git-path", "hooks")[0])
    # Husky rewrites its own folder, and runs the files of the one above.
    return path.parent if path.parts[-2:] == (".husky", "_") else path


def _command(name: str) -> str:
    script = '"$(git rev-parse --git-common-dir)/receipt/git-hook.sh"'
    return f'receipt() {{ hook={script}; [ ! -f "$hook" ] || sh "$hook" {name} - "$@"; }}; receipt'


def _wanted(repo: Repo) -> tuple[str, ...]:
    return NAMES if repo.flag("receipt.trailer") else NAMES[:-1]


def install(repo: Repo) -> str:
    """Returns where they went."""
    script = template("git-hook.sh").replace(b"@PROGRAM@", os.fsencode(shlex.quote(program())))
    files.write(runner(repo), script)
    place = folder(repo)
    # Blocks that are there already may be shared with colleagues whose git is older.
    if repo.version >= _CONFIG_HOOKS and not any(_has_block(place / name) for name in NAMES):
        for name in _wanted(repo):
            repo.set_config(f"hook.receipt-{name}.command", _command(name))
            repo.set_config(f"hook.receipt-{name}.event", name)
        return "the repository's config"
    _remove_config(repo)
    place.mkdir(parents=True, exist_ok=True)
    for name in _wanted(repo):
        if not _has_block(place / name) and not _has_block(place / f"{name}.legacy"):
            _insert(place / name)
    return os.path.relpath(place)


def _has_block(path: Path) -> bool:
    return path.is_file() and _BLOCK.search(path.read_bytes()) is not None


def _insert(path: Path) -> None:
    block = template("block.sh").replace(b"@NAME@", path.name.encode())
    husky = path.parent.name == ".husky"
    if path.is_file() and not path.is_symlink() and (husky or os.access(path, os.X_OK)):
        theirs = path.read_bytes()
        shebang = _SHELL.match(theirs)
        if shebang or husky:
            cut = shebang.end() if shebang else 0
            files.write(path, theirs[:cut] + block + theirs[cut:], path.stat().st_mode & 0o7777)
            return
    chain = b""
    if os.path.lexists(path):
        aside = path.parent.with_name(path.parent.name + _ASIDE)
        aside.mkdir(exist_ok=True)
        for sibling in path.parent.iterdir():
            if (
                sibling.name not in NAMES
                and sibling.suffix != ".sample"
                and not os.path.lexists(aside / sibling.name)
            ):
                (aside / sibling.name).symlink_to(Path("..", path.parent.name, sibling.name))
        path.replace(aside / path.name)
        chain = _CHAIN.replace(b"@NAME@", path.name.encode())
    files.write(path, _STUB + block + chain, 0o755)


def _remove_config(repo: Repo) -> None:
    for name in NAMES:
        if f"hook.receipt-{name}.command" in repo.config:
            repo.ask("config", "--local", "--remove-section", f"hook.receipt-{name}")


def uninstall(repo: Repo) -> None:
    _remove_config(repo)
    runner(repo).unlink(missing_ok=True)
    # core.hooksPath may have been set since.
    for place in {folder(repo), repo.common_dir / "hooks"}:
        aside = place.with_name(place.name + _ASIDE)
        for name in NAMES:
            # pre-commit and lefthook rename a hook that they find.
            for path in filter(_has_block, (place / f"{name}{suffix}" for suffix in ("", ".legacy", ".old"))):
                rest = _BLOCK.sub(b"", path.read_bytes(), count=1)
                if rest not in (_STUB, _STUB + _CHAIN.replace(b"@NAME@", name.encode())):
                    files.write(path, rest, path.stat().st_mode & 0o7777)
                elif os.path.lexists(aside / name):
                    (aside / name).replace(path)
                else:
                    path.unlink()
        if aside.is_dir() and all(item.is_symlink() and item.name not in NAMES for item in aside.iterdir()):
            shutil.rmtree(aside)


def dead(repo: Repo) -> list[str]:
    """The hooks that would not reach git-receipt."""
    if not runner(repo).exists():
        return list(_wanted(repo))
    place = folder(repo)
    configured = repo.version >= _CONFIG_HOOKS

    def alive(name: str) -> bool:
        if configured and f"hook.receipt-{name}.command" in repo.config:
            return repo.flag(f"hook.receipt-{name}.enabled", True)
        entry = place / "_" / name if place.name == ".husky" else place / name
        return os.access(entry, os.X_OK) and (
            _has_block(place / name) or _has_block(place / f"{name}.legacy")
        )

    return [name for name in _wanted(repo) if not alive(name)]


def installed_program(repo: Repo) -> str:
    line = os.fsdecode(runner(repo).read_bytes()).partition("\nprogram=")[2].partition("\n")[0]
    return "".join(shlex.split(line))


def through_framework(repo: Repo) -> bool:
    """Whether pre-commit is installed for pushes, and is configured with our hook."""
    config, hook = repo.worktree / ".pre-commit-config.yaml", folder(repo) / "pre-push"
    return all(
        path.is_file() and mark in path.read_bytes()
        for path, mark in ((config, b"git-receipt-pre-push"), (hook, b"hook-impl"))
    )
