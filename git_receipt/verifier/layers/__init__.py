"""The six layers of docs/format.md, one module each."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from git_receipt.errors import BadEvidence
from git_receipt.verifier.result import Layer

T = TypeVar("T")

# The reason of a layer that was skipped because an earlier one failed.
BLOCKED = "not-checked"


def run_layer(check: Callable[[T], object], items: Iterable[T]) -> Layer:
    """Passes unless the check raises BadEvidence for one of the items."""
    try:
        for item in items:
            check(item)
    except BadEvidence as problem:
        return Layer("fail", problem.reason, problem.detail)
    return Layer("pass")
