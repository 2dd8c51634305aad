"""The policy file: its fields, and errors that name the one at fault."""

import re
import tomllib
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from git_receipt.errors import ReceiptError
from git_receipt.evidence import baseline, limits
from git_receipt.evidence.canonical import Strict, Text
from git_receipt.policy import reader_keys

FILE = ".git-receipt.toml"

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=400)]
Key = Annotated[str, msgspec.Meta(pattern=r"^\s*(ssh|ecdsa)-\S+ +AAAA[A-Za-z0-9+/]+={0,2}(\s.*)?$")]


Word = Annotated[str, msgspec.Meta(pattern=r"^\S+$")]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Signer(Strict, frozen=True):
    """One entry of `[[signers]]`."""

    name: Name
    key: Key | None = None
    identity: Word | None = None
    issuer: Word | None = None
    owner: Name | None = None
    retired: Moment | None = None
    revoked: bool | Moment = False

    def __post_init__(self) -> None:
        if (bool(self.key), bool(self.identity), bool(self.issuer)) not in (
            (True, False, False),
            (False, True, True),
        ):
            raise ValueError("a signer needs a `key`, or else both an `identity` and an `issuer`")
        if self.key and not isinstance(self.revoked, bool):
            raise ValueError(
                "a key can backdate, so it cannot be revoked from a time; write `revoked = true`"
            )

    @classmethod
    def of(cls, name: str, who: str) -> "Signer":
        """The entry for a key or an identity, as a signature names it."""
        identity, _, issuer = who.partition(" ")
        return cls(name, who) if issuer.startswith("AAAA") else cls(name, None, identity, issuer)

    @property
    def who(self) -> str:
        """As a signature names it."""
        return " ".join(self.key.split()[:2]) if self.key else f"{self.identity} {self.issuer}"


class Gate(Strict, frozen=True):
    """One entry of `[gates]`."""

    run: Text
    required: bool = True
    fresh: Literal["change", "tree"] = "change"
    # Empty: any trusted signer.
    by: tuple[Name, ...] = ()
    stale_after_days: Annotated[float, msgspec.Meta(gt=0)] | None = None
    timeout_seconds: Annotated[int, msgspec.Meta(gt=0)] = 3600
    # The JUnit report that it writes: a path or a glob from the top of the worktree.
    junit: Name | None = None

    def __post_init__(self) -> None:
        if not self.run.strip():
            raise ValueError("`run` is empty")


class Capture(baseline.Capture, frozen=True, forbid_unknown_fields=True):
    """What is published beyond the default."""


class Policy(Strict, frozen=True):
    """The whole file. docs/policy.md explains each key."""

    unrecorded: Literal["fail", "allow"] = "fail"
    exempt_paths: tuple[Name, ...] = ()
    min_grade: Literal["partial", "verified"] = "partial"
    require_vouch: bool = False
    claims: Literal["report", "require"] = "report"
    # A Sigstore trusted_root.json, by its path from the policy's own folder.
    trusted_root: Name | None = None
    # Signers' names, or SSH or age public keys.
    readers: tuple[Annotated[str, msgspec.Meta(min_length=1)], ...] = ()
    signers: tuple[Signer, ...] = ()
    gates: dict[Name, Gate] = msgspec.field(default_factory=dict)
    capture: Capture = Capture()

    def __post_init__(self) -> None:
        for number, entry in enumerate(self.readers, 1):
            if fault := reader_keys.fault(entry):
                raise ValueError(f"entry {number} of `readers` {fault}")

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
        """Without the gates and the vouch that only someone else can give."""
        return replace(
            self,
            require_vouch=False,
            gates={key: gate for key, gate in self.gates.items() if not gate.by or name in gate.by},
        )


def parse(raw: bytes, source: str) -> Policy:
    """Reads a policy file. Raises ReceiptError, which names `source` and the line, if it is not valid."""
    remedy = "Correct it; docs/policy.md lists every key."
    if len(raw) > limits.POLICY_BYTES:
        raise ReceiptError(f"{source} is over {limits.POLICY_BYTES} bytes", remedy)
    text = raw.decode("utf-8-sig", errors="replace")
    try:
        return msgspec.convert(_with_times(tomllib.loads(text)), Policy)
    except msgspec.ValidationError as error:
        unknown = re.search(r"unknown field `(\w+)`", str(error))
        if unknown and unknown[1] in Policy.__struct_encode_fields__:
            remedy = (
                f"Move `{unknown[1]}` above the first [section]: TOML reads it as part of the one before it."
            )
        raise ReceiptError(f"{source}{_line(text, str(error))}: {error}", remedy) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ReceiptError(f"{source} is not valid UTF-8 TOML: {error}", remedy) from error


def _with_times(value: object) -> object:
    """A bare date means its first moment, in UTC."""
    if isinstance(value, dict):
        return {key: _with_times(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_times, value))
    return datetime.combine(value, time(), UTC) if type(value) is date else value


def _line(text: str, error: str) -> str:
    """Where the key or the signer that an error names is, if that can be told."""

    def starting(pattern: str) -> list[int]:
        return [number for number, line in enumerate(text.split("\n"), 1) if re.match(r"\s*" + pattern, line)]

    named = re.search(r"(?:unknown field|entry \d+ of) `(.+?)`", error)
    named = named or re.search(r"\.(readers(?=\[)|\w+(?=`$))", error)
    found = starting(rf"\[*\"?{re.escape(named[1])}\b") if named else []
    signer, headers = re.search(r"\.signers\[(\d+)\]", error), starting(r"\[\[\s*signers")
    if signer and int(signer[1]) < len(headers):
        header = headers[int(signer[1])]
        found = [next((number for number in found if number > header), header)]
    elif not named and ".gates" in error:
        found = starting(r"\[\s*gates")
    return f", line {' or '.join(map(str, found[:5]))}" if found else ""
