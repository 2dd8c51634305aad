"""Answers that are kept for as long as they are true."""

import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

# Past either of these, the answers that were least recently used are dropped.
MOST_BYTES = 32 << 20
MOST_ANSWERS = 2000


class Answer(NamedTuple):
    """A response's body, and the time from which it may be wrong even if the repository has not changed."""

    body: bytes
    expires: float


class Cache:
    """A bounded set of answers. It is for one thread."""

    def __init__(self) -> None:
        self._answers: OrderedDict[Hashable, Answer] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable) -> bytes | None:
        """The body that is kept under this key, unless it has expired."""
        answer = self._answers.get(key)
        if answer is None or answer.expires <= time.time():
            return None
        self._answers.move_to_end(key)
        return answer.body

    def put(self, key: Hashable, answer: Answer) -> None:
        """Keeps the answer, and drops older ones to make room."""
        if key in self._answers:
            self._bytes -= len(self._answers.pop(key).body)
        self._answers[key] = answer
        self._bytes += len(answer.body)
        while self._bytes > MOST_BYTES or len(self._answers) > MOST_ANSWERS:
            self._bytes -= len(self._answers.popitem(last=False)[1].body)
