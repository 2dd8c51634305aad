"""Turns a session that is one JSON document into records: an `opencode export`, or an older log of Gemini's."""

from collections.abc import Iterator

import msgspec

from git_receipt.agents.facts import Json


class _Document(msgspec.Struct, rename="camel"):
    # Each is decoded only when its turn comes, so the file is in memory once.
    messages: list[msgspec.Raw]
    info: Json | None = None
    session_id: str = ""
    project_hash: str = ""


class _Message(msgspec.Struct):
    info: Json
    parts: list[msgspec.Raw]


class _Lines:
    """Finds the lines of a document's values, which must be asked for in order."""

    def __init__(self, text: bytearray, first: int) -> None:
        self._text, self._line, self._offset = text, first, 0

    def of(self, value: msgspec.Raw, key: bytes) -> int:
        """The line of this key in the value, or else of the value's start."""
        raw = bytes(value)
        start = self._text.index(raw, self._offset)
        line = self._line + self._text.count(b"\n", self._offset, start)
        self._line, self._offset = line + raw.count(b"\n"), start + len(raw)
        return line + raw.count(b"\n", 0, max(0, raw.find(key)))


def records(text: bytearray, first_line: int) -> Iterator[tuple[int, Json]]:
    """Each record, with the line of its words. Raises ValueError if this is no such document."""
    document, lines = msgspec.json.decode(text, type=_Document), _Lines(text, first_line)
    if document.info is None:
        if document.session_id:
            yield first_line, {"sessionId": document.session_id, "projectHash": document.project_hash}
        for raw in document.messages:
            yield lines.of(raw, b'"content":'), msgspec.json.decode(raw, type=dict)
        return
    yield first_line, {"table": "session", "row": document.info}
    for number, raw in enumerate(document.messages):
        message = msgspec.json.decode(raw, type=_Message)
        yield first_line, {"table": "message", "row": {"id": number, "data": message.info}}
        for part in message.parts:
            row = {"message_id": number, "data": msgspec.json.decode(part)}
            yield lines.of(part, b'"text":'), {"table": "part", "row": row}
