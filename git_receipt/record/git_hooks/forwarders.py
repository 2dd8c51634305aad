"""A hooks folder of our own, whose every hook runs the user's from where it is. Nothing of theirs is touched.

core.hooksPath is set in an included file. So the user's own setting stays readable, husky can go on writing
it, and git goes back to it if our folder is deleted.
"""

import os
import re
import shutil
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import scripts
from git_receipt.store import files

_FOLDER = "receipt-hooks"
_INCLUDE = f"{_FOLDER}/config"
_CONFIGS = ("config", "config-here", "config-moved")
_GIT_HOOKS = """
    applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
    post-commit pre-rebase post-checkout post-merge pre-push pre-receive update post-receive post-update
    reference-transaction pre-auto-gc post-rewrite sendemail-validate post-index-change
    p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit
""".split()
# Git acts differently if one of these so much as exists.
_ONLY_IF_PRESENT = ("push-to-checkout", "proc-receive")


def folder(repo: Repo) -> Path:
    """Where the forwarders are, if they are installed."""
    return repo.common_dir / _FOLDER


def users_folder(repo: Repo) -> Path:
    """The folder that git would take hooks from without the forwarders."""
    settings = (repo.ask("config", "--type=path", "--get-all", "core.hooksPath") or "").splitlines()
    theirs = [setting for setting in settings if not setting.endswith(f"/{_FOLDER}")]
    return (repo.top or repo.git_dir) / theirs[-1] if theirs else repo.common_dir / "hooks"


def install(repo: Repo) -> None:
    """Makes the folder, and then points git at it."""
    ours, theirs = folder(repo), users_folder(repo)
    ours.mkdir(exist_ok=True)
    present = files.names(theirs)
    for name in [*_GIT_HOOKS, *(name for name in _ONLY_IF_PRESENT if name in present)]:
        block = scripts.block(name) if name in scripts.wanted(repo) else b""
        files.write(ours / name, scripts.STUB + block + scripts.template("forward.sh", name), 0o755)
    # For a hook that asks git where the hooks are, to find its helpers.
    for name in present:
        if name not in _CONFIGS and not os.path.lexists(ours / name):
            (ours / name).symlink_to(os.path.relpath(theirs / name, ours))
    _point_git_here(repo)


def _point_git_here(repo: Repo) -> None:
    def write(file: str, key: str, value: str) -> None:
        repo.run("config", "--file", str(folder(repo) / file), key, value)

    # An absolute path serves every worktree, but would turn all hooks off once the repository has moved.
    # So it applies only while the repository is here, and a relative path takes over.
    here = re.sub(r"[][*?\\]", r"\\\g<0>", str(repo.common_dir))
    write("config-moved", "core.hooksPath", f".git/{_FOLDER}")
    write("config-here", "core.hooksPath", str(folder(repo)))
    write("config", "includeIf.gitdir:**/.git.path", "config-moved")
    write("config", f"includeIf.gitdir:{here}.path", "config-here")
    write("config", f"includeIf.gitdir:{here}/worktrees/*.path", "config-here")
    repo.run("config", "--local", "--add", "include.path", _INCLUDE)


def uninstall(repo: Repo) -> None:
    """Points git back at the user's folder, and removes ours."""
    ours = folder(repo)
    repo.ask("config", "--local", "--fixed-value", "--unset-all", "include.path", _INCLUDE)
    if not ours.is_dir():
        return
    theirs = users_folder(repo)
    for path in ours.iterdir():
        if _is_ours(path, theirs):
            path.unlink()
        elif theirs.is_dir() and not os.path.lexists(theirs / path.name):
            # Another tool asked git where hooks go, and put one here.
            shutil.move(path, theirs / path.name)
    if any(ours.iterdir()):
        ours.rename(ours.with_name(f"{_FOLDER}.{os.urandom(3).hex()}.kept"))
    else:
        ours.rmdir()


def _is_ours(path: Path, theirs: Path) -> bool:
    if path.is_symlink():
        return not path.exists() or path.resolve() == (theirs / path.name).resolve()
    return path.name in _CONFIGS or (path.is_file() and path.read_bytes().startswith(scripts.STUB))
