"""A developer's machine: one scratch home and one client, with each command in a jail of its own."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from rig import install, jail
from rig.clients import PROJECT, WORK, Client
from rig.script import PROMPT, Call, Job, Run, Script

_GITCONFIG = "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"


class Machine:
    """A command returns only when all that it started has ended, so no caller needs to wait for a detached process."""

    def __init__(self, home: Path, client: Client) -> None:
        self.home, self.client = home, client
        self.runs: list[Run] = []
        for name, text in {".gitconfig": _GITCONFIG, **client.files}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        self.outside(PROJECT).mkdir(parents=True)

    def outside(self, path: str) -> Path:
        """Where a path in the jail's home really is."""
        return self.home / Path(path).relative_to(jail.HOME)

    def shell(self, script: str, folder: str = PROJECT) -> str:
        """Runs a person's commands, which must succeed. Returns their output."""
        return self._jailed(["bash", "-ec", f"cd {folder}\n{script}"])

    def repository(self, folder: str = PROJECT, recorded: bool = True) -> None:
        """Makes a repository with one commit, which is tagged `start` and pushed to the bare `remote(folder)`."""
        agent = "" if self.client.uses_shim else self.client.name
        script = f"""
            git init -q --bare {remote(folder)}
            git init -q {folder}
            cd {folder}
            git remote add origin {remote(folder)}
            echo '# calc' > README.md
            {"git receipt init --no-hooks" if recorded else ""}
            git add -A
            git commit -qm 'Start {Path(folder).name}'
            git tag start
            git push -q -u origin main start
            git remote set-head origin main
            {f"git receipt install {agent}" if recorded else ""}
        """
        self.shell(script, WORK)

    def rewrite_hooks(self, change: Callable[[str], str]) -> None:
        """Changes the shell command of each installed hook, and keeps its event and its options."""

        def rewrite(entry: dict[str, Any]) -> dict[str, Any]:
            return entry | {"command": change(entry["command"])} if "command" in entry else entry

        assert self.client.hooks_file, f"{self.client.name}'s hooks are not commands"
        file = self.home / self.client.hooks_file
        file.write_text(json.dumps(json.loads(file.read_text(), object_hook=rewrite)))

    def converse(
        self,
        *calls: Call,
        subagent: Sequence[Call] = (),
        subagent_is_late: bool = False,
        folder: str = PROJECT,
        options: str = "",
    ) -> Run:
        """Gives the client a prompt, which the model answers with these calls. All of them must be asked for."""
        client = self.client
        if not install.is_installed(client):
            raise RuntimeError(
                f"{client.name} {client.version} is not in {install.FOLDER}. Run `make agent-clients`."
            )
        served = sum(len(run.requests) for run in self.runs)
        script = Script(list(calls), list(subagent), subagent_is_late, client.shell("").tool, served + 1)
        arguments = shlex.split(client.arguments.format(model=client.model, options=options))
        words = [str(install.modules(client) / client.program), *arguments, PROMPT]
        job = msgspec.json.encode(Job(words, client.environment, folder, script)).decode()
        launcher = ["env", "-C", str(Path(__file__).resolve().parents[1]), sys.executable, "-m", "rig.launch"]
        run = msgspec.json.decode(self._jailed(launcher, job), type=Run)
        self.runs.append(run)
        (self.home.parent / f"{self.home.name}-run-{len(self.runs)}.json").write_bytes(
            msgspec.json.encode(run)
        )
        made, scripted = sum(request.call is not None for request in run.requests), len(calls) + len(subagent)
        if run.exit_code or made != scripted:
            raise RuntimeError(
                f"{client.name} exited {run.exit_code} after {made} of {scripted} calls:\n{run.output}"
            )
        return run

    def _jailed(self, words: list[str], stdin: str = "") -> str:
        git = Path(shutil.which("git") or "/usr/bin/git").resolve().parent
        path = [Path(sys.executable).parent, install.NODE / "bin", git]
        needed = [install.ROOT, install.FOLDER, Path(sys.prefix), Path(sys.base_prefix), git.parent]
        visible = [folder for folder in needed if any(map(folder.is_relative_to, jail.HIDDEN))]
        command = jail.command(self.home, visible, path, words)
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise RuntimeError(f"{words[-1]}\nexited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout


def remote(folder: str = PROJECT) -> str:
    """The path in the jail of that repository's bare remote."""
    return f"{jail.HOME}/remotes/{Path(folder).name}.git"
