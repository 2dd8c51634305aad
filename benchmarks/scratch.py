"""A repository for a benchmark, with a scratch HOME and the git-receipt that is installed beside this Python."""

import os
import subprocess
import sys
from pathlib import Path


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
