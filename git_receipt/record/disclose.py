"""Withheld detail that may be published: command text and gate output. The signed digests vouch for it."""

from collections.abc import Iterable

from git_receipt.evidence import cost, events
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.store.withheld import Withheld

_COMMANDS = (events.ToolProposed, events.CommandStart)


def documents(
    repo: Repo, receipts: Iterable[Receipt], commands: bool = True, output: bool = True
) -> dict[str, bytes]:
    """By digest, as far as this machine still has them. Commands are those of each receipt's own share."""
    found: dict[str, bytes] = {}
    for receipt in receipts:
        for session in receipt.manifest.sessions:
            wanted = [run.result.output for run in receipt.manifest.gates if output]
            for entry in (
                cost.recent(session, receipt.read, *(kind.TYPE for kind in _COMMANDS)) if commands else ()
            ):
                if (
                    isinstance(entry.payload, _COMMANDS)
                    and entry.payload.programs
                    and session.bears(entry.event.sequence)
                ):
                    wanted.append(entry.payload.detail)
            kept = Withheld(repo, session.id).documents() if wanted else {}
            found |= {sha256: kept[sha256] for sha256 in wanted if sha256 in kept}
    return found
