"""The grade is derived from the layers, never stored."""

from collections.abc import Iterable
from typing import get_args

from git_receipt.evidence.patch import Origin
from git_receipt.verify.result import Grade, Layers

ORDER: tuple[Grade, ...] = get_args(Grade)


def of(layers: Layers, origins: Iterable[Origin | None]) -> Grade:
    if layers.patch.reason == "exempt":
        return "exempt"
    trust = (layers.schema, layers.integrity, layers.signature, layers.baseline)
    if layers.patch.reason == "no-receipt" or any(layer.status == "fail" for layer in trust):
        return "unverified"
    caveat = any(gate.required and gate.extras for gate in layers.gates.gates)
    if not holds(layers) or caveat or any(origin != "session" for origin in origins):
        return "partial"
    return "verified"


def holds(layers: Layers) -> bool:
    covered = layers.patch.status == "pass" or layers.patch.reason == "exempt"
    return covered and all(layer.status != "fail" for layer in layers.by_name().values())


def lowest(grades: Iterable[Grade]) -> Grade:
    return min(grades, key=ORDER.index)
