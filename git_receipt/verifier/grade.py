"""The grade is derived from the layers, never stored."""

from collections.abc import Iterable
from typing import get_args

from git_receipt.verifier.cover import Cover
from git_receipt.verifier.result import Grade, Layers

ORDER: tuple[Grade, ...] = get_args(Grade)


def of(layers: Layers, cover: Cover, is_contradicted: bool) -> Grade:
    """`verified` only if everything holds, every file was changed in a session, and no standing claim is contradicted."""
    if cover.exempt:
        return "partial" if is_contradicted else "exempt"
    if layers.patch.reason == "no-receipt" or cover.audit.failed:
        return "unverified"
    ran_with_extras = any(gate.required and gate.extras for gate in layers.gates.gates)
    all_from_sessions = all(file.origin == "session" for file in cover.files) and not cover.has_unrecorded
    dropped = any(receipt.patch.dropped for receipt in cover.receipts)
    if not holds(layers) or ran_with_extras or dropped or is_contradicted or not all_from_sessions:
        return "partial"
    return "verified"


def holds(layers: Layers) -> bool:
    """Whether the commit is covered or exempt, and no layer failed."""
    covered = layers.patch.status == "pass" or layers.patch.reason == "exempt"
    return covered and all(layer.status != "fail" for layer in layers.by_name().values())


def lowest(grades: Iterable[Grade]) -> Grade:
    """The worst of the grades."""
    return min(grades, key=ORDER.index)
