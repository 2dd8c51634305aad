"""Adds a signature to receipts that this clone has sealed."""

from collections.abc import Iterable

from git_receipt.evidence.receipt import Receipt
from git_receipt.store import backlog, files
from git_receipt.store.reader import Store
from git_receipt.store.writer import Writer


def lacking(store: Store, commits: Iterable[str], keyless: bool = False) -> list[Receipt]:
    """One bundle of each receipt that has no signature, or with `keyless` none of that kind."""

    def done(receipt: Receipt) -> bool:
        return receipt.signed and not (keyless and receipt.bundle.verification_material.public_key)

    # Only what was sealed here: signing someone else's manifest would claim their session.
    own = [
        receipt
        for commit in dict.fromkeys(commits)
        for receipt in store.about(commit)
        if store.sealed_here(receipt)
    ]
    signed = {receipt.id for receipt in own if done(receipt)}
    return list({receipt.id: receipt for receipt in own if receipt.id not in signed}.values())


def keep(store: Store, bundles: Iterable[bytes]) -> list[Receipt]:
    """Stores the bundles that were made, even if making the next one fails."""
    made: list[Receipt] = []
    try:
        made.extend(map(store.receipt, bundles))
    finally:
        with files.locked(store.repo):
            Writer(store).add(made)
            commits = {receipt.commit for receipt in made if receipt.commit}
            backlog.UNSIGNED.remove(
                store.repo, (commit for commit in commits if not lacking(store, [commit]))
            )
    return made
