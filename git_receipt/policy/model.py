"""The policy file: its fields, and errors that name the one at fault."""

import re
import tomllib
from collections.abc import Collection
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from git_receipt.errors import ReceiptError
from git_receipt.evidence import limits
from git_receipt.evidence.baseline import Capture
from git_receipt.evidence.canonical import Data, Text

FILE = ".git-receipt.toml"

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=400)]
Key = Annotated[str, msgspec.Meta(pattern=r"^\s*(ssh|ecdsa)-\S+ +AAAA[A-Za-z0-9+/]+={0,2}(\s.*)?$")]


class Signer(Data, frozen=True):
    name: Name
    key: Key

    @property
    def who(self) -> str:
        """As a signature names it: the key without its comment."""
        return " ".join(self.key.split()[:2])


class Gate(Data, frozen=True):
    run: Text
    required: bool = True
    fresh: Literal["change", "tree"] = "change"
    # Empty: any trusted signer.
    by: tuple[Name, ...] = ()
    stale_after_days: Annotated[float, msgspec.Meta(gt=0)] | None = None
    timeout_seconds: Annotated[int, msgspec.Meta(gt=0)] = 3600

    def __post_init__(self) -> None:
        if not self.run.strip():
            raise ValueError("`run` is empty")


class Policy(Data, frozen=True):
    unrecorded: Literal["fail", "allow"] = "fail"
    exempt_paths: tuple[Name, ...] = ()
    min_grade: Literal["partial", "verified"] = "partial"
    signers: tuple[Signer, ...] = ()
    gates: dict[Name, Gate] = msgspec.field(default_factory=dict)
    capture: Capture = Capture()

    def exempts(self, paths: Collection[str]) -> bool:
        """Whether exempt_paths covers them all. No pattern covers the policy itself."""
        if not paths or not self.exempt_paths or FILE in paths:
            return False
        from pathspec import GitIgnoreSpec

        try:
            return all(map(GitIgnoreSpec.from_lines(self.exempt_paths).match_file, paths))
        except ValueError as error:
            raise ReceiptError(
                f"exempt_paths in {FILE}: {error}", "Write patterns as in .gitignore."
            ) from error

    def for_signer(self, name: str) -> "Policy":
        """Without the gates that only someone else can run."""
        return replace(
            self, gates={key: gate for key, gate in self.gates.items() if not gate.by or name in gate.by}
        )


def parse(raw: bytes, source: str) -> Policy:
    remedy = "Correct it; docs/policy.md lists every key."
    if len(raw) > limits.POLICY_BYTES:
        raise ReceiptError(f"{source} is over {limits.POLICY_BYTES} bytes", remedy)
    text = raw.decode("utf-8-sig", errors="replace")
    try:
        return msgspec.convert(tomllib.loads(text), Policy, builtin_types=())
    except msgspec.ValidationError as error:
        raise ReceiptError(f"{source}{_line(text, str(error))}: {error}", remedy) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ReceiptError(f"{source} is not valid UTF-8 TOML: {error}", remedy) from error


def _line(text: str, error: str) -> str:
    """Where the key that an error names is set, if in just one place."""
    named = re.search(r"unknown field `(.+?)`", error) or re.search(r"\.(\w+)(?:\[\d+\])?`$", error)
    pattern = re.compile(rf"\s*\[*\"?{re.escape(named[1])}\b") if named else None
    found = [number for number, line in enumerate(text.split("\n"), 1) if pattern and pattern.match(line)]
    return f", line {found[0]}" if len(found) == 1 else ""
