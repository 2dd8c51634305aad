"""Adds a commit's withheld commands and gate output to what is published."""

from collections.abc import Callable

from git_receipt.errors import ReceiptError
from git_receipt.record.disclose import documents
from git_receipt.store.reader import Store
from git_receipt.store.withheld import content_of
from git_receipt.store.writer import Writer


def disclose(store: Store, commit: str, only: str | None, agrees: Callable[[list[object]], bool]) -> int:
    """Stores the detail of this clone's own receipts, if `agrees` does on seeing it. Returns how many items."""
    own = [receipt for receipt in store.about(commit) if store.sealed_here(receipt)]
    found = documents(store.repo, own, commands=only != "gate-output", output=only != "commands")
    if not found:
        raise ReceiptError(
            f"this clone has no withheld detail for {commit[:7]}",
            "Only the recording clone has it, for a limited time.",
        )
    if not agrees([content_of(document) for document in found.values()]):
        raise ReceiptError("nothing was disclosed", "Answer yes, or pass --yes.")
    Writer(store).add([], disclosed={commit: found})
    return len(found)
