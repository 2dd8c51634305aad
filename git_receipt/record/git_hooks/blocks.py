"""A marked block in each hook of .git/hooks. It leaves core.hooksPath unset, as hook managers require."""

import os
import re
import shutil
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import scripts
from git_receipt.store import files

_BLOCK = re.compile(rb"# >>> git-receipt.*?# <<< git-receipt\n", re.DOTALL)
_SHEBANG = re.compile(rb"#! ?\S*/(?:env +)?(?:ba|da|a)?sh(?: +-[eu]+)? *\n")
_OWN_FOLDER_OR_NAME = re.compile(rb'(?:dirname|basename)(?: --)? "?\$0')
_OWN_FILE = re.compile(rb"\$\{?0|BASH_SOURCE|LINENO")
# pre-commit and lefthook rename a hook that they find.
_SUFFIXES = ("", ".legacy", ".old")
# Release 0.1.0 moved a hook that could not take a block to a folder with this suffix, and ran it from a stub.
_ASIDE = ".before-receipt"
_CHAIN = b'theirs="${0%/*}.before-receipt/@NAME@"\nif [ -x "$theirs" ]; then exec "$theirs" "$@"; fi\n'
# Git LFS refuses to install over a hook, unless the first kilobyte is blank. Git gives a file with no `#!` to sh.
_LFS_HOOKS = ("post-commit", "post-merge", "pre-push")
_YIELDING_STUB = b" " * 1024 + b"\n# Made by `git receipt init`. `git lfs install` may replace it.\n"


def _text(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _can_take_block(path: Path) -> bool:
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not os.access(path, os.X_OK):
        return False
    # A script that reads its own file, say to hand it to another language, would meet the block.
    text = _text(path)
    return bool(_SHEBANG.match(text)) and not _OWN_FILE.search(_OWN_FOLDER_OR_NAME.sub(b"", text))


def possible(repo: Repo, folder: Path) -> bool:
    """Whether `folder` is this repository's alone, and a block would change nothing that its hooks do."""
    private = folder == repo.common_dir / "hooks" and not folder.is_symlink()
    return private and all(_can_take_block(folder / name) for name in scripts.wanted(repo))


def present(folder: Path) -> bool:
    """Whether any hook there has a block, of whichever release."""
    return any(_BLOCK.search(_text(folder / name)) for name in scripts.NAMES)


def install(repo: Repo, folder: Path) -> None:
    """Puts the block below each hook's first line. A hook that is not there is made."""
    folder.mkdir(exist_ok=True)
    for name in scripts.wanted(repo):
        path = folder / name
        if path.exists():
            shebang, newline, rest = path.read_bytes().partition(b"\n")
            files.write(path, shebang + newline + scripts.block(name) + rest, path.stat().st_mode & 0o7777)
        else:
            stub = _YIELDING_STUB if name in _LFS_HOOKS and _may_get_lfs(repo) else scripts.STUB
            files.write(path, stub + scripts.block(name), 0o755)
    if any(_text(folder / name).startswith(_YIELDING_STUB) for name in _LFS_HOOKS):
        yielded(repo).touch()


def _may_get_lfs(repo: Repo) -> bool:
    # The pre-commit framework takes hooks over too, and cannot run one that has no `#!`.
    return bool(shutil.which("git-lfs")) and not (
        repo.top and (repo.top / ".pre-commit-config.yaml").exists()
    )


def yielded(repo: Repo) -> Path:
    """Exists while a hook may be replaced. The runner has the hooks installed again if one is newer than this."""
    return files.state_dir(repo) / "hooks-yield"


def uninstall(repo: Repo, folder: Path) -> None:
    """Restores the hooks in `folder` byte for byte, unless the block is committed or serves other repositories."""
    folder = folder.resolve()
    if not any(top and folder.is_relative_to(top.resolve()) for top in (repo.common_dir, repo.top)):
        return
    aside = folder.with_name(folder.name + _ASIDE)
    for name in scripts.NAMES:
        for suffix in _SUFFIXES:
            path = folder / (name + suffix)
            if not path.is_symlink() and _BLOCK.search(_text(path)) and not _block_is_tracked(repo, path):
                _restore(path, aside / name)
    if aside.is_dir() and all(
        item.is_symlink() and item.name not in scripts.NAMES for item in aside.iterdir()
    ):
        shutil.rmtree(aside)


def _block_is_tracked(repo: Repo, path: Path) -> bool:
    if repo.top is None or path.is_relative_to(repo.common_dir.resolve()):
        return False
    staged = repo.ask("cat-file", "blob", f":{path.relative_to(repo.top.resolve())}") or ""
    return "# >>> git-receipt" in staged


def _restore(path: Path, moved: Path) -> None:
    rest = _BLOCK.sub(b"", path.read_bytes(), count=1)
    if rest.startswith(_YIELDING_STUB):
        rest = scripts.STUB + rest.removeprefix(_YIELDING_STUB)
    if rest not in (scripts.STUB, scripts.STUB + _CHAIN.replace(b"@NAME@", moved.name.encode())):
        files.write(path, rest, path.stat().st_mode & 0o7777)
    elif os.path.lexists(moved):
        moved.replace(path)
    else:
        path.unlink()


def runs(folder: Path, name: str) -> bool:
    """Whether the hook of that name in `folder` would call the runner."""
    candidates = (folder / name, folder / f"{name}.legacy")
    return os.access(folder / name, os.X_OK) and any(
        scripts.block(name) in _text(path) for path in candidates
    )
