"""A repository for a benchmark, with a scratch HOME and the git-receipt that is installed beside this Python."""

import os
import subprocess
import sys
from pathlib import Path

_TIMER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print((time.perf_counter() - began) * 1000, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Scratch:
    def __init__(self, root: Path, path: Path) -> None:
        self.path = path
        home = root / "home"
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitconfig").write_text(
            "[user]\nname = bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n"
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n[receive]\nautogc = false\n"
        )
        search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {"HOME": str(home), "PATH": search, "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}

    @classmethod
    def new(cls, root: Path, name: str, *options: str) -> "Scratch":
        (root / name).mkdir(parents=True)
        scratch = cls(root, root / name)
        scratch.git("init", "-q", *options)
        return scratch

    def raw(self, *args: str, stdin: bytes = b"", check: bool = True) -> bytes:
        done = subprocess.run(["git", *args], cwd=self.path, env=self.env, input=stdin, capture_output=True)
        if check and done.returncode:
            sys.exit(f"git {' '.join(args)}\n{(done.stdout + done.stderr).decode(errors='replace')}")
        return done.stdout

    def git(self, *args: str, stdin: bytes = b"", check: bool = True) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, check=check)).strip()

    def sh(self, script: str) -> str:
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.path, env=self.env, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{script}\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def timed(self, command: str | list[str], stdin: bytes = b"") -> tuple[float, float]:
        """Milliseconds and peak megabytes of a whole process. A string goes through the shell, as a hook does."""
        words = ["sh", "-ec", command] if isinstance(command, str) else command
        # Through a small parent, since a child's peak starts at the size of the process that forked it.
        done = subprocess.run(
            [sys.executable, "-ISc", _TIMER, *words],
            cwd=self.path,
            env=self.env,
            input=stdin,
            capture_output=True,
        )
        if done.returncode:
            sys.exit(f"{command}\n{done.stderr.decode(errors='replace')}")
        milliseconds, peak = map(float, done.stdout.split())
        return milliseconds, peak / (1e6 if sys.platform == "darwin" else 1e3)
