"""The repository as the server reads it: in threads that share no clone, and through the cache."""

import asyncio
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from pathlib import Path
from typing import Literal, TypeVar

from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.policy.source import Policies
from git_receipt.server import state
from git_receipt.server.cache import Answer, Cache
from git_receipt.server.state import State

T = TypeVar("T")
Kind = Literal["verdict", "page"]
# Makes a response's body from a clone and its refs.
View = Callable[[Clone, dict[str, str]], bytes]

# For each kind, so that slow pages cannot hold up verdicts. Further requests wait their turn.
_THREADS = 2


async def _in_thread(work: Callable[[], T]) -> T:
    """A pool's threads are waited for at exit, so Ctrl-C would have to wait for a long page. These are not."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Repository:
    """Gives answers that are true of the repository as it is when they are asked for. Use it from one event loop."""

    def __init__(self, repo: Repo, cache_dir: Path) -> None:
        """The verifier's indexes go in `cache_dir`, so that nothing is written to the repository."""
        self._repo, self._cache_dir = repo, cache_dir
        self.folders = [repo.top or repo.git_dir, repo.git_dir, repo.common_dir, repo.objects_dir, cache_dir]
        self._cache = Cache()
        self._running: dict[Hashable, asyncio.Task[bytes]] = {}
        self._threads = {kind: asyncio.Semaphore(_THREADS) for kind in ("verdict", "page")}
        self._reading = asyncio.Lock()
        self._next_state: asyncio.Task[State] | None = None

    async def answer(self, kind: Kind, question: Hashable | None, view: View) -> bytes:
        """What the view gives. Equal questions share one answer, and with None it is neither shared nor kept."""
        now = await self._state()
        if question is None:
            return (await self._work_out(kind, now, view)).body
        key = (now.digest, question)
        if (body := self._cache.get(key)) is not None:
            return body
        if key not in self._running:
            self._running[key] = asyncio.create_task(self._work_out_and_keep(kind, key, now, view))
        return await asyncio.shield(self._running[key])

    async def _state(self) -> State:
        """Requests share a reading, but only one that begins after they arrive: an earlier one could miss a push."""
        if self._next_state is None:
            self._next_state = asyncio.create_task(self._read_state())
        return await asyncio.shield(self._next_state)

    async def _read_state(self) -> State:
        async with self._reading:
            self._next_state = None
            return await _in_thread(lambda: state.read(self._repo))

    async def _work_out_and_keep(self, kind: Kind, key: Hashable, before: State, view: View) -> bytes:
        try:
            answer = await self._work_out(kind, before, view)
            # An answer made during a push may belong to either state.
            if (await self._state()).digest == before.digest:
                self._cache.put(key, answer)
            return answer.body
        finally:
            del self._running[key]

    async def _work_out(self, kind: Kind, now: State, view: View) -> Answer:
        def work() -> Answer:
            # A Repo and a Clone remember what they have read and are not made for threads, so each job has its own.
            repo = Repo.discover(self._repo.top or self._repo.git_dir)
            repo.offline, repo.cache_dir = True, self._cache_dir
            clone = Clone(repo)
            expires = state.holds_until(Policies(clone.trees, clone.history).current)
            return Answer(view(clone, now.refs), expires)

        async with self._threads[kind]:
            return await _in_thread(work)
