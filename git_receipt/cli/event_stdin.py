"""What `git receipt event` does with its standard input. It skips click: an agent is waiting."""

import sys
from contextlib import suppress

from git_receipt.agents import event_input
from git_receipt.errors import PastLimit, ReceiptError


def _record_all() -> None:
    events = event_input.read(sys.stdin.buffer)
    event_input.require_valid(events)
    for event in events:
        event_input.deliver(event)


def _record_quietly() -> None:
    try:
        events = event_input.read(sys.stdin.buffer)
    except PastLimit:
        # The sender must not be left writing to a closed pipe.
        while sys.stdin.buffer.read(1 << 20):
            pass
        event_input.report_unreadable()
        return
    for event in events:
        with suppress(ReceiptError):
            event_input.deliver(event)


def run(quiet: bool) -> None:
    """Records the events. Any failure is a message and exit status 2, or with `quiet` neither."""
    try:
        if quiet:
            _record_quietly()
        else:
            _record_all()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if not quiet:
            from git_receipt.cli.problems import complain

            complain(error)
            sys.exit(2)
