"""The worktree as `git add -A` would stage it, without touching the user's index or objects.

`git status` finds the dirty paths, and only those go through a private index. Git itself hashes
them, so filters, line endings and modes come out as they would in a commit.
"""

import os
import re
import shutil
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, cast

import msgspec

from git_receipt.evidence import limits, paths
from git_receipt.evidence.canonical import Data, well_formed
from git_receipt.evidence.patch import Diff, Mode, Version
from git_receipt.git.repo import Process, Repo, outer_environment

_PRIVATE = f"""-c core.splitIndex=false -c splitIndex.sharedIndexExpire=never -c core.hooksPath={os.devnull}
    -c core.safecrlf=false -c core.sparseCheckout=false -c index.sparse=false -c core.fsmonitor=false
    -c core.untrackedCache=false -c core.ignoreStat=false"""


class Skipped(Data, frozen=True):
    """A file, or a folder if the path is empty or ends in a slash, that is noted but not copied."""

    path: str
    reason: Literal["too-large", "unreadable", "empty-repository"]
    files: int
    size: int

    def holds(self, path: str) -> bool:
        """Whether that path is this file, or is in this folder."""
        return path == self.path or (self.path[-1:] in ("/", "") and path.startswith(self.path))


class Snapshot(Data, frozen=True):
    """How the worktree differs from HEAD."""

    head: str | None
    branch: str | None
    # From HEAD to the worktree.
    changes: Diff
    untracked: frozenset[str]
    skipped: tuple[Skipped, ...]
    edited_submodules: tuple[str, ...]
    # Edits that assume-unchanged or skip-worktree keeps out of any commit. A gate sees them all the same.
    hidden: Diff = msgspec.field(default_factory=dict)
    # Files, and folders ending in a slash. Only a baseline looks for them.
    ignored: tuple[str, ...] = ()


def _version(mode: bytes, oid: bytes) -> Version | None:
    return None if mode == b"000000" else Version(cast(Mode, mode.decode()), oid.decode())


@contextmanager
def private_git(repo: Repo, objects: Path) -> Iterator[Callable[..., Process]]:
    """Starts git commands that write only to an index and an object directory of their own."""
    objects.mkdir(mode=0o700, parents=True, exist_ok=True)
    index = objects / f"index-{os.urandom(8).hex()}"
    quoted = str(repo.objects_dir).replace("\\", "\\\\").replace('"', '\\"')
    env = {
        "GIT_INDEX_FILE": str(index),
        "GIT_OBJECT_DIRECTORY": str(objects),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"',
    }
    # LFS keeps a copy of each file that it hashes.
    lfs = index.with_suffix(".lfs")
    options = [*_PRIVATE.split(), "-c", f"lfs.storage={lfs}"]
    try:
        yield lambda command, *more: repo.start(*options, *command.split(), *more, env=env)
    finally:
        index.unlink(missing_ok=True)
        shutil.rmtree(lfs, ignore_errors=True)


def file_info(repo: Repo, path: str) -> os.stat_result | None:
    """None if the worktree has no such file."""
    try:
        return os.lstat(os.fsencode(repo.worktree) + b"/" + paths.to_bytes(path))
    except OSError:
        return None


def is_untouched_since(repo: Repo, path: str, seconds: float) -> bool:
    """For a file that was too large to hash: whether it is still as it was then."""
    info = file_info(repo, path)
    return info is not None and info.st_ctime <= seconds


def stamp(info: os.stat_result | None) -> str:
    """Changes whenever the file does. It is empty if the file is so new that its time might not show a second write."""
    if info is None:
        return ""
    # A file system that keeps whole seconds may keep only every other one.
    tick = 0.02 if info.st_ctime_ns % 10**9 else 2
    is_settled = time.time() - info.st_ctime > tick
    return f"{info.st_ctime_ns:x} {info.st_size:x} {info.st_ino:x}" if is_settled else ""


class Builder:
    """Makes a snapshot from the output of `git status`."""

    def __init__(self, repo: Repo, known: Mapping[str, tuple[str, Version | None]] | None = None) -> None:
        """With `known`, the stamps and versions of an earlier look, it hashes only what was touched, and copies nothing."""
        self._repo, self._known = repo, known
        self._top = os.fsencode(repo.worktree) + b"/"
        self.stamps: dict[str, str] = {}

    def build(self, status: bytes, objects: Path) -> Snapshot:
        """`objects` is a private object directory."""
        header: dict[bytes, str] = {}
        old: dict[bytes, Version | None] = {}
        new: dict[bytes, Version | None] = {}
        unhashed: list[bytes] = []
        untracked: list[bytes] = []
        submodules: list[str] = []
        ignored: list[str] = []
        for record in status.split(b"\0")[:-1]:
            if record.startswith(b"# "):
                _, key, value = record.split(b" ", 2)
                header[key] = well_formed(os.fsdecode(value))
            elif record.startswith(b"? "):
                untracked.append(record[2:])
            elif record.startswith(b"! "):
                ignored.append(paths.from_bytes(record[2:]))
            elif record.startswith(b"u "):
                _, _, _, _, mode, _, _, _, oid, _, path = record.split(b" ", 10)
                old[path] = new[path] = _version(mode, oid)
                unhashed.append(path)
            else:
                _, state, sub, head_mode, index_mode, file_mode, head_id, index_id, path = record.split(
                    b" ", 8
                )
                old[path] = _version(head_mode, head_id)
                new[path] = (
                    None if file_mode == b"000000" and state[1:] != b"." else _version(index_mode, index_id)
                )
                if state[1:] not in b".D":
                    unhashed.append(path)
                if sub[2:] != b"..":
                    submodules.append(paths.from_bytes(path))
        kept, skipped = self._within_limits(untracked)
        unhashed = self._readable(unhashed + kept, new, skipped)
        untouched = self._untouched(unhashed)
        new |= (
            self._hash({path: new.get(path) for path in unhashed if path not in untouched}, objects)
            | untouched
        )
        if self._known is None:
            self._own([v.id for p, v in new.items() if v and v.mode != "160000" and v != old.get(p)], objects)
        head, branch = header[b"branch.oid"], header[b"branch.head"]
        return Snapshot(
            None if head == "(initial)" else head,
            None if branch == "(detached)" else branch,
            {paths.from_bytes(p): (old.get(p), new[p]) for p in sorted(new) if old.get(p) != new[p]},
            frozenset(paths.from_bytes(path.rstrip(b"/")) for path in kept if path not in old),
            tuple(skipped),
            tuple(submodules),
            ignored=tuple(ignored),
        )

    def _untouched(self, found: list[bytes]) -> dict[bytes, Version | None]:
        if self._known is None:
            return {}
        versions = {}
        for path in found:
            name = paths.from_bytes(path)
            self.stamps[name] = stamp(self._lstat(path))
            earlier, version = self._known.get(name, ("", None))
            if earlier and earlier == self.stamps[name]:
                versions[path] = version
        return versions

    def with_hidden(self, snapshot: Snapshot, flags: bytes, objects: Path) -> Snapshot:
        """Adds the edits that `git status` passed over. `flags` is the output of `git ls-files -v -z`."""
        # A lower-case tag is assume-unchanged, and S is skip-worktree.
        flagged = re.findall(rb"\0([Sa-z]) ([^\0]+)", b"\0" + flags)
        # A sparse checkout leaves files out by design.
        is_sparse = bool(flagged) and self._repo.flag("core.sparsecheckout")
        names = {path for tag, path in flagged if not (is_sparse and tag in b"Ss") or self._lstat(path)}
        if not names:
            return snapshot
        rows = self._repo.run("ls-files", "--stage", "-z").split(b"\0")[:-1]
        staged = {row[50:]: _version(row[:6], row[7:47]) for row in rows if row[50:] in names}
        found, skipped = dict(staged), list(snapshot.skipped)
        found |= self._hash(
            {path: staged[path] for path in self._readable(list(staged), found, skipped)}, objects
        )
        edited = {path: version for path, version in found.items() if version != staged[path]}
        hidden = {paths.from_bytes(path): (staged[path], version) for path, version in edited.items()}
        return msgspec.structs.replace(snapshot, hidden=hidden, skipped=tuple(skipped))

    def _within_limits(self, untracked: list[bytes]) -> tuple[list[bytes], list[Skipped]]:
        sizes = {path: info.st_size for path in untracked if (info := self._lstat(path))}
        huge = {path: size for path, size in sizes.items() if size > limits.UNTRACKED_FILE_BYTES}
        skipped = [Skipped(paths.from_bytes(path), "too-large", 1, size) for path, size in huge.items()]
        kept = [path for path in sizes if path not in huge]
        # Leave out the deepest folder that is over a limit, so that its neighbours stay.
        while (
            len(kept) > limits.UNTRACKED_FOLDER_FILES
            or sum(map(sizes.__getitem__, kept)) > limits.UNTRACKED_FOLDER_BYTES
        ):
            files, total = Counter[bytes](), Counter[bytes]()
            for path in kept:
                folder = path
                while folder := folder.rpartition(b"/")[0]:
                    files[folder] += 1
                    total[folder] += sizes[path]
            over = [
                f
                for f in files
                if files[f] > limits.UNTRACKED_FOLDER_FILES or total[f] > limits.UNTRACKED_FOLDER_BYTES
            ]
            if not over:
                if len(kept) > limits.PATCH_PATHS:
                    return [], [
                        *skipped,
                        Skipped("", "too-large", len(kept), sum(map(sizes.__getitem__, kept))),
                    ]
                break
            folder = max(over, key=len)
            skipped.append(
                Skipped(paths.from_bytes(folder + b"/"), "too-large", files[folder], total[folder])
            )
            kept = [path for path in kept if not path.startswith(folder + b"/")]
        return kept, skipped

    def _lstat(self, path: bytes) -> os.stat_result | None:
        try:
            return os.lstat(self._top + path)
        except OSError:
            return None

    def _readable(
        self, found: list[bytes], new: dict[bytes, Version | None], skipped: list[Skipped]
    ) -> list[bytes]:
        """`update-index` gives up at the first path that it cannot add, so those are settled here."""
        readable = []
        for path in found:
            info, name = self._lstat(path), path.rstrip(b"/")
            if info is None:
                new[name] = None
            elif stat.S_ISDIR(info.st_mode):
                new[name] = self._gitlink(name)
                if new[name] is None and path != name:
                    skipped.append(Skipped(paths.from_bytes(path), "empty-repository", 0, 0))
            elif stat.S_ISLNK(info.st_mode) or (
                stat.S_ISREG(info.st_mode) and os.access(self._top + path, os.R_OK)
            ):
                readable.append(path)
            else:
                skipped.append(Skipped(paths.from_bytes(path), "unreadable", 1, info.st_size))
        return readable

    def _gitlink(self, path: bytes) -> Version | None:
        folder = Path(os.fsdecode(self._top + path))
        args = ("--git-dir=.git", "rev-parse", "--quiet", "--verify", "HEAD")
        code, out, _ = Process(args, folder, outer_environment()).finish()
        return None if code else _version(b"160000", out.strip())

    def _own(self, blobs: list[str], objects: Path) -> None:
        """Git does not write a blob that the repository has, but `gc` can take one that was only ever staged."""
        borrowed = sorted({blob for blob in blobs if not os.path.exists(f"{objects}/{blob[:2]}/{blob[2:]}")})
        if borrowed:
            with private_git(self._repo, objects) as git:
                (objects / "pack").mkdir(exist_ok=True)
                git("pack-objects --quiet --window=0", str(objects / "pack" / "pack")).finish(
                    "\n".join([*borrowed, ""]).encode()
                )

    def _hash(self, staged: dict[bytes, Version | None], objects: Path) -> dict[bytes, Version | None]:
        if not staged:
            return {}
        # The staged entry decides the mode under core.fileMode=false, and line endings under text=auto.
        seeds = b"".join(f"{v.mode} {v.id}\t".encode() + path + b"\0" for path, v in staged.items() if v)
        with private_git(self._repo, objects) as git:
            if seeds:
                git("update-index -z --index-info").output(seeds)
            without_copies = "" if self._known is None else "--info-only"
            git(f"update-index {without_copies} --add --remove --replace -z --stdin").output(
                b"".join(path + b"\0" for path in staged)
            )
            listing = git("ls-files --stage -z").output().split(b"\0")[:-1]
        return dict.fromkeys(staged) | {line[50:]: _version(line[:6], line[7:47]) for line in listing}
