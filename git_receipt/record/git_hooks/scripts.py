"""The shell side of the hooks: the runner, and the text that calls it."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.resources import files as package_files
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.store import files

NAMES = (
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "post-merge",
    "post-rewrite",
    "pre-push",
    "reference-transaction",
)
STUB = b"#!/bin/sh\n# Made by `git receipt init`.\n"
# Git runs these hooks for each ref update, or for each commit of a rebase. These tests start no process on Linux.
_GIT_MAY_BE_PUSHING = (
    "receipt_words=; if [ -r /proc/$PPID/cmdline ]; then read -r receipt_words </proc/$PPID/cmdline || :; "
    "else receipt_words=$(ps -o args= -p $PPID) || :; fi; "
    "case $receipt_words in *push*) ;; *) return @OTHERWISE@ ;; esac"
)
_NOT_REBASING = '[ ! -d "${GIT_DIR:-.git}/rebase-merge" ] || return @OTHERWISE@'
_WORTH_RUNNING = {
    "reference-transaction": _GIT_MAY_BE_PUSHING,
    "prepare-commit-msg": _NOT_REBASING,
    "post-commit": _NOT_REBASING,
}


def wanted(repo: Repo) -> list[str]:
    """The names of the hooks that this repository needs."""
    return [name for name in NAMES if name != "commit-msg" or repo.flag("receipt.trailer")]


def template(file: str, name: str = "") -> bytes:
    """One of the packaged scripts, for the hook of that name."""
    text = (package_files("git_receipt_data") / "hooks" / file).read_bytes()
    return text.replace(b"@NAME@", name.encode())


def block(name: str) -> bytes:
    """Lines for the top of a shell script, which run the rest of that script and then the runner."""
    test = _WORTH_RUNNING.get(name, ":").replace("@OTHERWISE@", "1")
    return template("block.sh", name).replace(b"@WANTED@", test.encode())


def command(name: str) -> str:
    """The value of `hook.*.command` that calls the runner."""
    steps = [_WORTH_RUNNING.get(name, ":").replace("@OTHERWISE@", "0")]
    steps += ['hook="$(git rev-parse --git-common-dir)/receipt/git-hook.sh"', '[ -f "$hook" ] || return 0']
    if name == "pre-commit":
        steps.append('sh "$hook" note-staged -')
    steps += [f'GIT_RECEIPT_GIT=$PPID sh "$hook" {name} - "$@"', "[ $? != 75 ]"]
    return f"receipt() {{ {'; '.join(steps)}; }}; receipt"


def runner(repo: Repo) -> Path:
    """Where the script is that every hook calls."""
    return files.state_dir(repo) / "git-hook.sh"


def _program() -> str:
    """By its full path, since an editor's or an agent's PATH may not have it."""
    started = Path(sys.argv[0]).absolute()
    if started.name == "git-receipt":
        return str(started)
    beside = Path(sys.executable).with_name("git-receipt")
    return str(beside) if beside.exists() else shutil.which("git-receipt") or ""


def write_runner(repo: Repo) -> None:
    """Writes the runner anew, naming this installation of git-receipt."""
    program = os.fsencode(shlex.quote(_program()))
    files.write(runner(repo), template("git-hook.sh").replace(b"@PROGRAM@", program))


def program_in_runner(repo: Repo) -> str | None:
    """The program that the runner starts. None if the runner is missing, damaged or of another release."""
    before, _, after = template("git-hook.sh").partition(b"@PROGRAM@")
    try:
        text = runner(repo).read_bytes()
        if not (text.startswith(before) and text.endswith(after)):
            return None
        return "".join(shlex.split(os.fsdecode(text[len(before) : -len(after)])))
    except (OSError, ValueError):
        return None


def note_sources() -> None:
    """Does what the runner does for prepare-commit-msg, for a hook manager that calls the program itself."""
    subprocess.run(["sh", "-s", "prepare-commit-msg", "-"], input=template("git-hook.sh"), check=True)
