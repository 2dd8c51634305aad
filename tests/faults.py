"""Runs one command in a fork, with a fault at its Nth write, rename or ref update.

    python faults.py FOLDER MODE STRIDE COMMAND RECOVERY...

FOLDER is restored for each point. MODE is `kill`, or the name of an errno that every write gives from then on.
Then COMMAND runs again, and each RECOVERY step, which must succeed. Prints how many points there are.
"""

import errno
import os
import shlex
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

from git_receipt.cli import agent_turn, entry
from git_receipt.git.objects import Objects

WRITING_GIT = {"update-ref", "update-index", "push", "fetch", "add", "symbolic-ref", "--replace-all"}
SPARED = 99


def arm(point, mode):
    seen = count(1)
    reached = []

    def step():
        if next(seen) == point:
            reached.append(True)
            if mode == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
        if reached:
            raise OSError(getattr(errno, mode), os.strerror(getattr(errno, mode)))

    def audit(event, args):
        opens = event == "open" and not isinstance(args[0], int) and args[2] & (os.O_WRONLY | os.O_RDWR)
        frees = event == "os.remove" and mode != "ENOSPC"
        git = (
            event == "subprocess.Popen"
            and WRITING_GIT.intersection(args[1])
            and "--quiet" not in args[1][1:3]
        )
        if opens or frees or git or event in ("os.rename", "os.link", "os.mkdir", "os.truncate"):
            step()

    def before(function):
        return lambda *args: (step(), function(*args))[1]

    os.fsync, Objects._write = before(os.fsync), before(Objects._write)
    sys.addaudithook(audit)
    return reached


def run(command, point=0, mode=""):
    """The exit status and the output."""
    if command.startswith("!"):
        done = subprocess.run(
            ["sh", "-ec", command[1:]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        return done.returncode, done.stdout
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        reached, code = arm(point, mode) if point else [], 0
        try:
            sys.argv[1:] = shlex.split(command)
            agent_turn.main([os.getcwd()]) if command == "turn" else entry.main()
        except SystemExit as ended:
            code = ended.code
        except BaseException:
            sys.excepthook(*sys.exc_info())
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(SPARED if point and not reached else code)
    os.close(writer)
    with open(reader, errors="replace") as pipe:
        output = pipe.read()
    assert "Traceback" not in output and "internal error" not in output, f"{command}, point {point}\n{output}"
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), output


def drive(folder, mode, stride, command, *recovery):
    for name in (
        "main",
        "gate",
        "stopping",
        "verifying",
        "push",
        "install",
        "attach",
        "forget",
        "replay",
        "show",
    ):
        import_module(f"git_receipt.cli.{name}")
    for name in ("workflows.turn", "signing.key_formats"):
        import_module(f"git_receipt.{name}")
    here, saved = Path.cwd(), shutil.copytree(folder, f"{folder}.saved", symlinks=True)
    for point in count(1, int(stride)):
        shutil.rmtree(folder)
        shutil.copytree(saved, folder, symlinks=True)
        os.chdir(here)
        index = (here / ".git/index").read_bytes()
        if run(command, point, mode)[0] == SPARED:
            print(point - 1)
            return
        run(command)
        assert command == "init" or (here / ".git/index").read_bytes() == index, (
            f"point {point} changed the index"
        )
        for step in (
            *recovery,
            "!git fsck --no-dangling 2>&1 | { ! grep -v ^notice; }; ! find .. -name '*.lock' | grep .",
        ):
            code, output = run(step)
            assert code == 0, f"after {mode} at point {point} of `{command}`: {step}\n{output}"


if __name__ == "__main__":
    drive(*sys.argv[1:])
