"""The one encoding of signed data: RFC 8785 JSON, named by its SHA-256."""

import hashlib
import time
from typing import Annotated, TypeVar

import msgspec

from git_receipt.errors import BadEvidence
from git_receipt.evidence import limits

T = TypeVar("T")

Digest = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
ObjectId = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{40}$", max_length=40)]
SessionId = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$", max_length=32)]
Time = Annotated[str, msgspec.Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$", max_length=24)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53 - 1)]
Integer = Annotated[int, msgspec.Meta(ge=-(2**53 - 1), le=2**53 - 1)]
Text = Annotated[str, msgspec.Meta(max_length=limits.TEXT_CHARACTERS)]


class Data(msgspec.Struct, frozen=True):
    """A document whose fields are an allow-list: nothing else is written. A reader passes over other fields."""


class Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A document in which an unknown field is an error, as a typo in a policy must be."""


class Output(msgspec.Struct, frozen=True):
    """A document for other programs. Later releases may add fields."""


def encode(value: object) -> bytes:
    """The value as RFC 8785 JSON."""
    import rfc8785

    return rfc8785.dumps(msgspec.to_builtins(value))


# For documents with no floats and only ASCII keys, sorted JSON is RFC 8785, at a twentieth of the cost.
encode_plain = msgspec.json.Encoder(order="sorted").encode


def parse(raw: bytes, kind: type[T], what: str) -> T:
    """Parses JSON as `kind`. Raises BadEvidence, naming `what`, if it does not fit."""
    try:
        return msgspec.json.decode(raw, type=kind)
    except (ValueError, RecursionError) as error:
        raise BadEvidence("malformed", f"{what} is malformed: {error}") from error


def parse_plain(raw: bytes, kind: type[T], what: str, extensible: bool = False) -> T:
    """Parses a document that must be in canonical form. If `extensible`, it may have fields that `kind` lacks."""
    value = parse(raw, kind, what)
    if encode_plain(value) != raw and not (extensible and is_canonical(raw)):
        raise not_canonical(what)
    return value


def is_canonical(raw: bytes) -> bool:
    """Whether these bytes are JSON in RFC 8785 form, whatever fields they have."""
    try:
        return encode(msgspec.json.decode(raw)) == raw
    except (ValueError, RecursionError):
        return False


def not_canonical(what: str) -> BadEvidence:
    """The error for a document that parses and is not in canonical form."""
    # Duplicate keys land here too: two readers could otherwise see two documents.
    return BadEvidence("malformed", f"{what} is not in canonical form")


def digest(data: bytes) -> str:
    """The SHA-256, in hex."""
    return hashlib.sha256(data).hexdigest()


def timestamp(seconds: float | None = None) -> str:
    """A Unix time, by default now, in the form that is signed."""
    whole, millis = divmod(int((time.time() if seconds is None else seconds) * 1000), 1000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(whole))}.{millis:03d}Z"


def time_of(text: str) -> str:
    """Someone else's ISO 8601 time, in our form."""
    from datetime import UTC, datetime

    return (
        datetime.fromisoformat(text).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    )


def seconds(stamp: str) -> float:
    """The Unix time of a signed timestamp. Raises BadEvidence if it is no real time."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(stamp).timestamp()
    except ValueError as error:
        raise BadEvidence("malformed", f"{stamp} is not a time") from error


def well_formed(text: str) -> str:
    """Arguments and file names can hold bytes that JSON cannot."""
    return text.encode(errors="replace").decode()
