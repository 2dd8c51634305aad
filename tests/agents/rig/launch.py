"""Runs in the jail: reads a Job from stdin, serves its script while the client runs, and prints the Run."""

import os
import subprocess
import sys
import tempfile
import threading
import time

import msgspec

from rig import jail
from rig.model import Model
from rig.script import Job, Run

# A client that hangs is killed after this long, and its run has a negative exit code.
TIMEOUT_SECONDS = 300


def launch(job: Job) -> Run:
    """Runs the client to its end. Exits at once if this is not a jail."""
    jail.require_inside()
    model = Model(job.script)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    # A pipe would stay open for as long as any process that the client leaves behind.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        began = time.monotonic()
        client = subprocess.Popen(
            job.words,
            cwd=job.folder,
            env=os.environ | job.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        # A wait with a timeout polls, which would blur the time of the exit.
        watchdog = threading.Timer(TIMEOUT_SECONDS, client.kill)
        watchdog.start()
        code, ended = client.wait(), time.monotonic()
        watchdog.cancel()
        output.seek(0)
        return Run(code, output.read(), began, ended, model.requests)


if __name__ == "__main__":
    run = launch(msgspec.json.decode(sys.stdin.buffer.read(), type=Job))
    sys.stdout.buffer.write(msgspec.json.encode(run))
