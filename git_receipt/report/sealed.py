"""One line for a receipt that has just been made."""

from collections import Counter

from git_receipt.evidence.patch import Patch
from git_receipt.evidence.receipt import Receipt
from git_receipt.report.text import plural, some


def files(patch: Patch) -> str:
    """How many files the patch has, and how many of them are not the session's."""
    origins = Counter(change.origin for change in patch.changes if change.origin != "session")
    kinds = ", ".join(f"{count} {origin}" for origin, count in origins.items())
    return plural(len(patch.changes), "file") + (f" ({kinds})" if kinds else "")


def line(receipt: Receipt, differing: list[str]) -> str:
    """What the receipt covers, or else the `differing` paths that it does not."""
    start = f"receipt {receipt.id[:8]} for {(receipt.commit or '')[:7]}"
    if not receipt.signed:
        start += " (unsigned until `git receipt sign` or the next push)"
    if differing:
        amend = f"git receipt amend {(receipt.commit or 'HEAD')[:12]}"
        return f"{start} does not cover {some(differing)}; commit what was recorded, or run `{amend}`"
    if receipt.manifest.kind == "addendum":
        return f"{start}: {plural(len(receipt.manifest.gates), 'gate run')}"
    return f"{start}: {'a merge' if receipt.patch.merge else files(receipt.patch)}"
