"""Fresh network, mount and PID namespaces: loopback only, an empty environment and a scratch home.

`command` gives the words that enter a jail. This file then runs as its first process, and everything ends with it.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

HOME = "/home/dev"
# Each is replaced by an empty folder, so that a client finds nobody's settings, keys or sockets.
HIDDEN = (
    *("/tmp", "/run", "/home", "/root"),
    *("/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode", "/etc/github-copilot"),
)
# How long detached processes may outlive the command. Past it they are killed, and the command fails.
LINGER_SECONDS = 90

_SYSTEM_PATH = "/usr/sbin:/usr/bin:/bin"
_UNSHARE = "unshare --net --mount --pid --fork --kill-child --mount-proc --propagation private".split()
_ENVIRONMENT = {
    "HOME": HOME,
    "USER": "dev",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "TERM": "xterm-256color",
}


def obstacle() -> str | None:
    """Why this process cannot make a jail, or None if it can."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "Real clients run only in namespaces of their own, which need root on Linux. Run this as root."
    for program, package in (("unshare", "util-linux"), ("ip", "iproute2")):
        if not shutil.which(program, path=_SYSTEM_PATH):
            return f"The rig needs `{program}`. Install {package}."
    trial = subprocess.run([*_UNSHARE, "true"], env={"PATH": _SYSTEM_PATH}, capture_output=True, text=True)
    if trial.returncode:
        return (
            f"Root cannot make namespaces here, and a container needs CAP_SYS_ADMIN for that: {trial.stderr}"
        )
    return None


def command(home: Path, visible: Sequence[Path], path: Sequence[Path], words: Sequence[str]) -> list[str]:
    """The command that runs `words` in a jail, with `home` as HOME. Folders in `visible` keep their places."""
    for folder in visible:
        if str(folder) in HIDDEN or folder == Path.home():
            raise ValueError(
                f"A client must not see all of {folder}. Move what it needs to a folder of its own."
            )
    plan = {
        "mounts": [(str(home), HOME), *((str(folder), str(folder)) for folder in visible)],
        "path": ":".join([*map(str, path), "/usr/bin", "/bin"]),
        "words": words,
    }
    return ["env", "-i", f"PATH={_SYSTEM_PATH}", *_UNSHARE, sys.executable, "-IS", __file__, json.dumps(plan)]


def require_inside() -> None:
    """Exits unless this process is the command of a jail."""
    if os.getppid() != 1 or _interfaces() != ["lo"] or os.environ.get("HOME") != HOME:
        sys.exit("Refusing to start a client outside the jail.")


def _interfaces() -> list[str]:
    return [line.split(":")[0].strip() for line in Path("/proc/net/dev").read_text().splitlines()[2:]]


def _mount(mounts: list[list[str]]) -> None:
    # Opened first, since most of them are inside what is about to be hidden.
    opened = [(os.open(source, os.O_RDONLY | os.O_DIRECTORY), target) for source, target in mounts]
    for folder in filter(os.path.isdir, HIDDEN):
        subprocess.run(["mount", "-n", "-t", "tmpfs", "none", folder], check=True)
    for descriptor, target in opened:
        os.makedirs(target, exist_ok=True)
        bind = ["mount", "-n", "--no-canonicalize", "--bind", f"/proc/self/fd/{descriptor}", target]
        subprocess.run(bind, pass_fds=[descriptor], check=True)
        os.close(descriptor)


def _give_up(*_: object) -> NoReturn:
    left = [file.read_text().replace("\0", " ") for file in Path("/proc").glob("[0-9]*/cmdline")]
    sys.exit(f"Still running {LINGER_SECONDS} seconds after the command: {left[1:]}")


def _reap(child: int) -> int:
    """Waits for the child and for every process that it leaves behind. Returns the child's exit code."""
    code = 1
    signal.signal(signal.SIGALRM, _give_up)
    with suppress(ChildProcessError):
        while True:
            ended, status = os.wait()
            if ended == child:
                code = os.waitstatus_to_exitcode(status)
                signal.alarm(LINGER_SECONDS)
    return code


def _main() -> int:
    plan = json.loads(sys.argv[1])
    if os.getpid() != 1 or _interfaces() != ["lo"]:
        sys.exit(
            f"Refusing to run outside fresh namespaces: process {os.getpid()}, interfaces {_interfaces()}."
        )
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    _mount(plan["mounts"])
    os.chdir(HOME)
    child = subprocess.Popen(plan["words"], env=_ENVIRONMENT | {"PATH": plan["path"]})
    return _reap(child.pid)


if __name__ == "__main__":
    sys.exit(_main())
