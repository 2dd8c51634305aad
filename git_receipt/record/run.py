"""Runs a gate's command: streams its output, keeps a bounded copy, and leaves no process behind."""

import os
import selectors
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_receipt import posix
from git_receipt.evidence.limits import GATE_OUTPUT_BYTES

_HALF = GATE_OUTPUT_BYTES // 2
_GRACE_SECONDS = 2


class Ran(NamedTuple):
    """How a command ended, with an excerpt of its output."""

    # None if it was interrupted or ran out of time.
    exit_code: int | None
    interrupted: bool
    duration_ms: int
    output: str
    # The middle of the output is not in the excerpt.
    is_cut: bool = False


class _Excerpt:
    """The start and the end of the output."""

    def __init__(self) -> None:
        self._head, self._tail, self._cut = b"", b"", 0

    def add(self, data: bytes) -> None:
        room = _HALF - len(self._head)
        self._head += data[:room]
        tail = self._tail + data[room:]
        self._cut += max(0, len(tail) - _HALF)
        self._tail = tail[-_HALF:]

    @property
    def is_cut(self) -> bool:
        return self._cut > 0

    def text(self) -> str:
        if not self.is_cut:
            return (self._head + self._tail).decode(errors="replace")
        # Whole lines only: half of a credential would escape redaction.
        head, tail = self._head.rpartition(b"\n")[0], self._tail.partition(b"\n")[2]
        return (head + b"\n[output cut]\n" + tail).decode(errors="replace")


def run(command: str, cwd: Path, env: dict[str, str], timeout: float) -> Ran:
    """Runs a shell command, relaying its output, and ends its children when it ends or runs out of time."""
    began, excerpt = time.monotonic(), _Excerpt()
    interrupted = finished = False
    sys.stdout.flush()
    # In a session of its own, so that its children can be ended with it.
    process = posix.start(
        ["sh", "-c", command],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        detached=True,
    )
    handlers = {number: signal.signal(number, signal.default_int_handler) for number in posix.ENDING_SIGNALS}
    try:
        finished = _relay(process, excerpt, began + timeout)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        _end(process)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
    duration_ms = round((time.monotonic() - began) * 1000)
    return Ran(code if finished else None, interrupted, duration_ms, excerpt.text(), excerpt.is_cut)


def _relay(process: subprocess.Popen[bytes], excerpt: _Excerpt, deadline: float) -> bool:
    assert process.stdout is not None
    with selectors.DefaultSelector() as selector, process.stdout as pipe:
        selector.register(pipe, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            # A child that outlives the command can hold the pipe open, so its end is not waited for.
            ended = process.poll() is not None
            if ended:
                posix.end_group(process, force=True)
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            if not selector.select(0 if ended else 0.05):
                if ended:
                    break
            elif data := os.read(pipe.fileno(), 1 << 16):
                excerpt.add(data)
                with suppress(BrokenPipeError):
                    sys.stdout.buffer.write(data)
                    sys.stdout.buffer.flush()
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(0.0, deadline - time.monotonic()))
                break
    return process.poll() is not None


def _end(process: subprocess.Popen[bytes]) -> None:
    posix.end_group(process, force=False)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    posix.end_group(process, force=True)
    process.wait()
