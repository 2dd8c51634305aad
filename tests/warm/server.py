"""Runs the real command in forks of one process that has imported it already.

Most of a command's time is its imports. `client.py` stands on PATH as `git-receipt`, so git's hooks come here too.
"""

import gc
import marshal
import os
import pkgutil
import posix
import runpy
import signal
import socket
import sys
from importlib import import_module

import git_receipt
from git_receipt.cli import entry

# These would make every fork slow, and few tests use them.
HEAVY = ("keyless", "certificates", "mcp_server", "__main__")
LIBRARIES = ("cryptography.hazmat.primitives.serialization", "genai_prices", "pathspec", "rfc8785", "tomlkit")


def hand_over(_, words):
    """In place of the agent hook's exec of a new interpreter."""
    import_module(words[2]).main([os.fsdecode(word) for word in words[3:]])


def run(connection):
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as file:
        sys.argv, environment, folder, parent = marshal.load(file)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environb.update(environment)
    posix.environ = environment
    os.getppid = lambda: parent
    try:
        if sys.argv[1:3] == ["-I", "-S"]:
            posix.execv, posix._exit, sys.argv = hand_over, sys.exit, sys.argv[3:]
            runpy.run_path(sys.argv[0], run_name="__main__")
        else:
            entry.main()
    except SystemExit as ended:
        return ended.code or 0
    return 0


def serve(address):
    for module in pkgutil.walk_packages(git_receipt.__path__, "git_receipt."):
        if not module.name.endswith(HEAVY):
            import_module(module.name)
    for library in LIBRARIES:
        import_module(library)
    # No test here cuts the power.
    os.fsync = lambda _: None
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen(64)
    print("ready", flush=True)
    while True:
        connection, _ = listener.accept()
        if os.fork():
            connection.close()
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        listener.close()
        code, first = 1, os.getpid()
        try:
            code = run(connection)
            sys.stdout.flush()
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            if os.getpid() == first:
                connection.send(bytes([code]))
            os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1])
