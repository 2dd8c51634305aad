"""Follows a session live, and notes the files that change. Those notes never stand in for the patch."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import watchfiles

from git_receipt.agents import ingest, spool
from git_receipt.evidence import canonical, chain, events
from git_receipt.record.lock import writing
from git_receipt.record.names import Names
from git_receipt.record.session import Session, worktree_dir
from git_receipt.store import files
from git_receipt.store.withheld import Batch

_TICK_MS = 300


def _observe(session: Session, changed: set[str]) -> None:
    repo = session.repo
    names = b"".join(os.fsencode(path) + b"\0" for path in changed)
    ignored = set(os.fsdecode(repo.start("check-ignore", "-z", "--stdin").finish(names)[1]).split("\0"))
    seen = sorted(path for path in changed - ignored if not os.path.isdir(path))
    with writing(repo):
        batch = Batch(session.withheld)
        paths = Names(session, batch)
        observed = [
            events.FileObserved(paths.of(path, ""), os.path.lexists(path))
            for path in seen[: session.journal.room()]
        ]
        batch.save()
        paths.save()
        session.journal.extend(("watcher", payload, canonical.timestamp()) for payload in observed)


def follow(session: Session) -> Iterator[chain.Entry]:
    """Each event as it joins the chain, until the session is stopped."""
    repo = session.repo

    def wanted(_: watchfiles.Change, path: str) -> bool:
        return ".git" not in Path(path).relative_to(repo.worktree).parts

    changes = watchfiles.watch(
        repo.worktree,
        watch_filter=wanted,
        debounce=_TICK_MS,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    offsets: dict[Path, int] = {}
    for batch in changes:
        current = Session.current(repo)
        running = current is not None and current.id == session.id
        if running and batch:
            _observe(session, {path for _, path in batch})
        if running and files.names(worktree_dir(repo) / "spool"):
            with writing(repo):
                ingest.Ingest(session).run(spool.ready(repo), read_logs=True)
        yield from _new_events(session, offsets)
        if not running:
            return


def _new_events(session: Session, offsets: dict[Path, int]) -> list[chain.Entry]:
    """Those of the session and of its marks, past `offsets`, which it moves on."""
    entries: list[chain.Entry] = []
    with writing(session.repo):
        for source in (session, *(Session(session.repo, marks.session) for marks in session.tally.marks)):
            with suppress(FileNotFoundError), source.journal.path.open("rb") as journal:
                journal.seek(offsets.get(source.journal.path, 0))
                found = (chain.read_line(line[:-1]) for line in journal)
                entries += (entry for entry in found if source is session or entry.event.sequence > 0)
                offsets[source.journal.path] = journal.tell()
    return entries
