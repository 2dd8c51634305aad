"""Finds the repository and runs git in it."""

import os
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from git_receipt import posix
from git_receipt.errors import GitError, ReceiptError

MINIMUM_VERSION = (2, 39)
NOBODY = "git-receipt@localhost"

# Hooks inherit these. They would point git at the index of a commit in progress, or another repository.
_LOCAL_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_PATHSPEC_VARIABLES = tuple(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"))


def outer_environment() -> dict[str, str]:
    """This process's environment, without the variables that tie git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _LOCAL_VARIABLES}


class Process:
    """A running git command, so that a scan can overlap other work."""

    def __init__(
        self, args: tuple[str, ...], cwd: Path, env: Mapping[str, str], detached: bool = False
    ) -> None:
        self.args = args
        pipe = subprocess.PIPE
        try:
            self._process = posix.start(
                ["git", *args], detached, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except FileNotFoundError as error:
            raise GitError(f"cannot start git in {cwd}", "Check that git is on PATH.") from error

    def finish(self, stdin: bytes = b"", timeout: float | None = None) -> tuple[int, bytes, str]:
        """Waits for the exit status, output and error text. Past the timeout, git is ended and the status is 1."""
        try:
            out, err = self._process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            import psutil

            # Its ssh or credential helper would otherwise keep the terminal.
            git = psutil.Process(self._process.pid)
            for process in [*git.children(recursive=True), git]:
                with suppress(psutil.Error):
                    process.terminate()
            self._process.wait()
            return 1, b"", f"no answer in {timeout:g} seconds"
        return self._process.returncode, out, err.decode(errors="replace").strip()

    def output(self, stdin: bytes = b"") -> bytes:
        """Waits for the output. Raises GitError if git fails."""
        code, out, err = self.finish(stdin)
        if code:
            command = next(arg for arg in self.args if not arg.startswith("-") and "=" not in arg)
            raise GitError(f"git {command} failed: {err}")
        return out


class Repo:
    """One worktree of a repository, or a bare one."""

    def __init__(
        self, git_dir: Path, common_dir: Path, objects_dir: Path, top: Path | None, shallow: bool
    ) -> None:
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.objects_dir = objects_dir
        self.top = top
        self.shallow = shallow
        # For what can be rebuilt. A reader that must not write here names another folder.
        self.cache_dir = common_dir / "receipt"
        self.offline = False
        # For remotes, where nobody is waiting on purpose.
        self.timeout: float | None = None
        # Whether a remote may ask for a password.
        self.prompts = True
        # How long another git-receipt may have held the recorder's lock before this one gives up.
        self.lock_seconds = 60
        self._env = outer_environment() | {
            "GIT_DIR": str(git_dir),
            # A replace ref or a graft could show the verifier a history that was never committed.
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_GRAFT_FILE": str(common_dir / "receipt" / "no-grafts"),
            "GIT_OPTIONAL_LOCKS": "0",
            "LC_MESSAGES": "C",
            "LANGUAGE": "C",
        }
        for name in _PATHSPEC_VARIABLES:
            self._env.pop(name, None)
        if top:
            self._env["GIT_WORK_TREE"] = str(top)

    @classmethod
    def discover(cls, start: Path | None = None) -> "Repo":
        """The repository around `start`, or the one that git would use here."""
        questions = (
            "--git-dir --git-common-dir --git-path objects --show-object-format --is-shallow-repository"
        )
        args = ("rev-parse", "--path-format=absolute", *questions.split(), "--show-toplevel")
        _, out, err = Process(args, start or Path(), outer_environment() if start else os.environ).finish()
        # A bare repository answers all but the last question.
        answers = os.fsdecode(out).split("\n")[:-1]
        if len(answers) < 5:
            raise ReceiptError(err.removeprefix("fatal: "), "Run this inside a git repository.")
        if answers[3] != "sha1":
            raise ReceiptError(
                "this repository does not use SHA-1 object ids, and libgit2 cannot read it yet",
                "Use a repository made with `git init --object-format=sha1`.",
            )
        git_dir, common_dir, objects = map(Path, answers[:3])
        return cls(
            git_dir, common_dir, objects, Path(answers[5]) if answers[5:] else None, answers[4] == "true"
        )

    @property
    def worktree(self) -> Path:
        """The top of the worktree. Raises ReceiptError in a bare repository."""
        if self.top is None:
            raise ReceiptError("this command needs a worktree", "Run it in a checkout of the repository.")
        return self.top

    def start(self, *args: str, env: Mapping[str, str] | None = None, detached: bool = False) -> Process:
        """Starts git and returns at once. A `detached` one outlives signals to our process group."""
        return Process(args, self.top or self.git_dir, self._env | dict(env or {}), detached)

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Git's output. Raises GitError if it fails."""
        return self.start(*args, env=env).output(stdin)

    def lines(self, *args: str, stdin: str = "") -> list[str]:
        """Git's output as lines. Raises GitError if it fails."""
        return os.fsdecode(self.run(*args, stdin=os.fsencode(stdin))).split("\n")[:-1]

    def ask(self, *args: str) -> str | None:
        """The output of a command whose failure means "none"."""
        code, out, _ = self.start(*args).finish()
        return None if code else os.fsdecode(out).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        """The commit that a revision names, or None."""
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}")

    def commit(self, revision: str) -> str:
        """The commit that a revision names. Raises ReceiptError if there is none."""
        commit = self.resolve(revision)
        if commit is None:
            raise ReceiptError(
                f"{revision} is not a commit here", "Check the name, or fetch or commit first."
            )
        return commit

    @cached_property
    def branch(self) -> str | None:
        """The one that is checked out."""
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def stashes(self) -> tuple[str, ...]:
        """The stash's commits, newest first."""
        return tuple((self.ask("rev-list", "-g", "refs/stash", "--") or "").split())

    @cached_property
    def branch_is_on_every_remote(self) -> bool:
        """Whether the checked-out branch's name is no news to any remote."""
        tracking = [f"refs/remotes/{remote}/{self.branch}" for remote in self.remotes]
        return bool(tracking) and set(tracking) <= set(
            self.lines("for-each-ref", "--format=%(refname)", *tracking)
        )

    @cached_property
    def config(self) -> dict[str, str]:
        """Every setting's last value, by its key as `git config -l` prints it."""
        entries = (entry.partition("\n") for entry in os.fsdecode(self.run("config", "-z", "-l")).split("\0"))
        return {key: value if given else "true" for key, given, value in entries if key}

    def flag(self, key: str, default: bool = False) -> bool:
        """A boolean setting."""
        if key not in self.config:
            return default
        return self.config[key].lower() not in ("false", "no", "off", "0", "")

    def number(self, key: str, default: float) -> float:
        """A numeric setting. Raises ReceiptError if it is not a number."""
        try:
            return float(self.config.get(key, default))
        except ValueError as error:
            raise ReceiptError(f"{key} is not a number", "Correct it with `git config`.") from error

    def set_config(self, key: str, value: str | None) -> None:
        """Sets a key in this repository's configuration, or removes it for None."""
        if value is None:
            self.ask("config", "--local", "--unset-all", key)
        else:
            self.run("config", "--local", "--replace-all", key, value)
        vars(self).pop("config", None)

    @property
    def remotes(self) -> list[str]:
        """The names of the remotes."""
        return [key[7:-4] for key in self.config if key.startswith("remote.") and key.endswith(".url")]

    @property
    def email(self) -> str:
        """This person's address."""
        return self.config.get("user.email") or self.identity.partition("<")[2].partition(">")[0]

    @cached_property
    def identity(self) -> str:
        """Name, address and time, as a commit made now would have them."""
        # A CI job or a visitor has none, and still merges fetched notes.
        return self.ask("var", "GIT_COMMITTER_IDENT") or f"git-receipt <{NOBODY}> {int(time.time())} +0000"

    @cached_property
    def version(self) -> tuple[int, ...]:
        """Git's version. Raises ReceiptError if it is too old."""
        number = self.lines("version")[0].split()[2]
        version = tuple(int(part) for part in number.split(".")[:3] if part.isdigit())
        if version < MINIMUM_VERSION:
            raise ReceiptError(f"git {number} is too old", "Install git 2.39 or later.")
        return version
