"""libgit2's settings belong to the whole process, so they are changed only for the length of a call."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pygit2
from pygit2.enums import ConfigLevel, FileMode, Option

_LEVELS = (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL)
_NO_SUCH_OBJECT = "1" * 40
_LOCK = threading.RLock()


@contextmanager
def without_user_files() -> Iterator[None]:
    """Hides the user's and the system's attributes and configuration, which could change a merge."""
    with _LOCK:
        paths = {level: pygit2.option(Option.GET_SEARCH_PATH, level) for level in _LEVELS}
        try:
            for level in paths:
                pygit2.option(Option.SET_SEARCH_PATH, level, "")
            yield
        finally:
            for level, path in paths.items():
                pygit2.option(Option.SET_SEARCH_PATH, level, path)


@contextmanager
def for_merging(repository: pygit2.Repository) -> Iterator[None]:
    """Hides the user's files, and lets a tree name blobs that a partial clone lacks."""
    with without_user_files():
        was_strict = _is_strict(repository)
        pygit2.option(Option.ENABLE_STRICT_OBJECT_CREATION, False)
        try:
            yield
        finally:
            pygit2.option(Option.ENABLE_STRICT_OBJECT_CREATION, was_strict)


def _is_strict(repository: pygit2.Repository) -> bool:
    # libgit2 has no call that reads this setting.
    try:
        repository.TreeBuilder().insert("file", _NO_SUCH_OBJECT, FileMode.BLOB)
    except pygit2.GitError:
        return True
    return False
