"""Checksums for the caches that a verdict rests on, so that damage is never read as an answer."""

import hashlib

_SIZE = hashlib.sha256().digest_size


def added(data: bytes) -> bytes:
    """`data` with its checksum in front."""
    return hashlib.sha256(data).digest() + data


def checked(stored: bytes) -> bytes:
    """The data that `added` was given. Raises ValueError if it has changed since."""
    data = stored[_SIZE:]
    if added(data) != stored:
        raise ValueError("the checksum does not match")
    return data
