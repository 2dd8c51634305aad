"""How many of a repository's real pull requests verify after a forge's squash, and the longest wait on the way.

    python benchmarks/squashes.py PATH/TO/REPOSITORY [--count 15] [--also BRANCH]

A forge gets a copy of the history in which the chosen pull requests were squashed. One clone, after
`git receipt install`, makes each one's commits and merges again and pushes them. The forge then lands the
squash and deletes the branch, and a fresh clone verifies it. With one line altered, it must no longer verify.
"""

import argparse
import json
import random
import re
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pygit2
from scratch import Scratch

POLICY = ".git-receipt.toml"
# A forge puts the pull request's number in the subject of its merge.
_NUMBERED = re.compile(r"^Merge pull request #\d+|\(#\d+\)$")


class PullRequest(NamedTuple):
    """A pull request, by the commits of the real history."""

    merge: str
    base: str
    head: str
    into: str
    merged_at: int
    holds_merge: bool


def pull_requests(source: Scratch, branches: list[str], count: int) -> list[PullRequest]:
    """For each branch, the newest `count` that hold a merge and the newest `count` that do not, oldest first."""
    lines = {branch: source.git("rev-list", "--first-parent", branch).split() for branch in branches}
    shared = set(source.git("rev-list", "--first-parent", *branches).split())
    rows = source.git("log", "--min-parents=2", "--max-parents=2", "--format=%H %P %ct %s", *branches)
    merges = {merge: rest for merge, *rest in (row.split(" ", 4) for row in rows.split("\n"))}
    numbered = {merge for merge, (*_, subject) in merges.items() if _NUMBERED.search(subject)}
    found = []
    unclaimed = numbered.copy()
    for branch, line in lines.items():
        taken = Counter[bool]()
        for merge in filter(unclaimed.__contains__, line):
            base, head, merged_at, _ = merges[merge]
            commits = set(source.git("rev-list", head, f"^{base}").split())
            holds_merge = not commits.isdisjoint(merges)
            # One that brings another shared branch is not one person's work.
            if commits.isdisjoint(shared) and commits.isdisjoint(numbered) and taken[holds_merge] < count:
                taken[holds_merge] += 1
                found.append(PullRequest(merge, base, head, branch, int(merged_at), holds_merge))
            if taken.total() == 2 * count:
                break
        unclaimed -= set(line)
    return sorted(found, key=lambda pull: pull.merged_at)


def copy_history(forge: Scratch, tips: list[str], squashed: set[str], policy: bytes) -> dict[str, str]:
    """Maps each commit to a copy that has the policy file, and only one parent if it is in `squashed`."""
    repo = pygit2.Repository(str(forge.path))
    blob = repo.create_blob(policy)
    copies: dict[str, str] = {}
    for name in forge.git("rev-list", "--topo-order", "--reverse", *tips).split():
        commit = repo[name].peel(pygit2.Commit)
        tree = repo.TreeBuilder(commit.tree)
        tree.insert(POLICY, blob, pygit2.enums.FileMode.BLOB)
        parents = [copies[str(parent)] for parent in commit.parent_ids]
        if name in squashed:
            del parents[1:]
        copy = repo.create_commit(None, commit.author, commit.committer, name, tree.write(), list(parents))
        copies[name] = str(copy)
    return copies


class Author:
    """The one clone that records every pull request."""

    def __init__(self, clone: Scratch, forge: Scratch) -> None:
        self._clone, self._forge = clone, forge
        self.waits: dict[str, list[float]] = {"commit": [], "merge": [], "push": []}

    def _timed(self, command: str, *args: str, check: bool = True) -> None:
        began = time.perf_counter()
        self._clone.git(command, "-q", *args, check=check)
        self.waits[command].append(time.perf_counter() - began)

    def _edit(self, commit: str) -> None:
        """Stages that commit's files. Only their content comes over, so the clone never sees the commit."""
        tree, have = self._forge.git("rev-parse", f"{commit}^{{tree}}", f"{commit}^^{{tree}}").split()
        pack = self._forge.raw(
            "pack-objects", "-q", "--revs", "--stdout", stdin=f"{tree}\n^{have}\n".encode()
        )
        self._clone.git("unpack-objects", "-q", stdin=pack)
        self._clone.git("read-tree", "-u", "--reset", tree)

    def record(self, branch: str, base: str, head: str) -> None:
        """Makes the commits and merges from `base` to `head` again, and pushes them as `branch`."""
        clone = self._clone
        clone.git("fetch", "-q", "--prune")
        made: dict[str, str] = {}
        rows = self._forge.git("rev-list", "--topo-order", "--reverse", "--parents", head, f"^{base}")
        for commit, *parents in map(str.split, rows.splitlines()):
            first, *others = (made.get(parent, parent) for parent in parents)
            if not made or clone.git("rev-parse", "HEAD") != first:
                clone.git("checkout", "-qf", "-b", f"{branch}-{len(made)}", first)
            if others and automatic_merge(self._forge, parents) == tree_of(self._forge, commit):
                self._timed("merge", "--no-ff", "--no-edit", *others)
            else:
                if others:
                    self._timed("merge", "--no-ff", "--no-commit", *others, check=False)
                self._edit(commit)
                self._timed("commit", "--allow-empty", "-m", "work")
            made[commit] = clone.git("rev-parse", "HEAD")
        clone.git("branch", "-m", branch)
        self._timed("push", "-u", "origin", branch)


def tree_of(forge: Scratch, commit: str) -> str:
    """The id of a commit's tree."""
    return forge.git("rev-parse", f"{commit}^{{tree}}")


def automatic_merge(forge: Scratch, parents: list[str]) -> str | None:
    """The tree that git merges two commits to, or None if they conflict."""
    lines = forge.git("merge-tree", "--write-tree", *parents, check=False).splitlines()
    return lines[0] if len(lines) == 1 else None


def verify(visitor: Scratch, commit: str) -> tuple[bool, str]:
    """Whether the commit passes, and its grade or else what failed."""
    report = json.loads(visitor.git("receipt", "verify", "--json", commit, check=False))
    if "error" in report:
        return False, str(report["error"])
    (result,) = report["commits"]
    failed = {name: layer for name, layer in result["layers"].items() if layer["status"] == "fail"}
    return report["ok"], report["grade"] if report["ok"] else json.dumps(failed)[:400]


def altered(visitor: Scratch, squash: str, seed: str) -> str:
    """A copy of the squash with one line changed, in a file that the pull request touched if it left any."""
    chance, base = random.Random(seed), f"{squash}^"
    listing = {
        row.partition("\t")[2]: row
        for row in visitor.git("ls-tree", "-rz", squash).split("\0")
        if row.startswith("100")
    }
    touched = sorted(
        listing.keys() & set(visitor.git("diff-tree", "-r", "-z", "--name-only", base, squash).split("\0"))
    )
    path = chance.choice(touched or sorted(listing))
    mode, _, blob = listing[path].partition("\t")[0].split()
    lines = visitor.raw("cat-file", "blob", blob).splitlines(keepends=True) or [b""]
    before = set(visitor.raw("cat-file", "blob", f"{base}:{path}", check=False).splitlines(keepends=True))
    line = chance.choice([n for n, text in enumerate(lines) if text not in before] or range(len(lines)))
    lines[line] = b" " + lines[line]
    blob = visitor.git("hash-object", "-w", "--stdin", stdin=b"".join(lines))
    visitor.git("read-tree", squash)
    visitor.git("update-index", "--cacheinfo", f"{mode},{blob},{path}")
    return visitor.git("commit-tree", "-p", base, "-m", "altered", visitor.git("write-tree"))


def cloned(root: Path, name: str, forge: Scratch, *options: str) -> Scratch:
    """A new clone, made through a URL so that it gets only what the forge's branches reach."""
    shutil.rmtree(root / name, ignore_errors=True)
    forge.git("clone", "-q", *options, forge.path.as_uri(), str(root / name))
    return Scratch(root, root / name)


def measure(repository: Path, also: list[str], count: int, root: Path) -> None:
    """Prints each miss and wrong pass, then the totals and the waits."""
    source = Scratch(root, repository)
    branches = [source.git("symbolic-ref", "--short", "HEAD"), *also]
    pulls = pull_requests(source, branches, count)
    forge = Scratch.new(root, "forge", "--bare", f"--initial-branch={branches[0]}")
    objects = source.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    (forge.path / "objects/info/alternates").write_text(objects + "\n")
    founder = Scratch.new(root, "founder")
    founder.git("receipt", "init", "--no-hooks")
    tips, policy = source.git("rev-parse", *branches).split(), (founder.path / POLICY).read_bytes()
    copies = copy_history(forge, tips, {pull.merge for pull in pulls}, policy)

    def move_branches(pull: PullRequest) -> None:
        for branch in branches:
            tip = source.git("rev-list", "-1", "--first-parent", f"--before={pull.merged_at - 1}", branch)
            forge.git("update-ref", f"refs/heads/{branch}", copies[pull.base if branch == pull.into else tip])

    move_branches(pulls[0])
    clone = cloned(root, "author", forge)
    # Files must be committed again exactly as they were.
    (clone.path / ".git/info/attributes").write_text("* -text -eol -filter -ident\n")
    clone.git("checkout", "-qf")
    clone.git("receipt", "install")
    author = Author(clone, forge)
    # It saves each fresh clone from copying the old history, and has nothing of the pull requests.
    cache = cloned(root, "cache", forge, "--bare")
    tally = Counter({"verified": 0, "missed": 0, "wrong passes": 0})
    for pull in pulls:
        base, head, squash = copies[pull.base], copies[pull.head], copies[pull.merge]
        tree = tree_of(forge, squash)
        # A forge refuses to squash a branch that conflicts, or that changes nothing.
        if automatic_merge(forge, [base, head]) != tree or tree == tree_of(forge, base):
            tally["left out"] += 1
            continue
        move_branches(pull)
        branch = f"pull-{pull.merge[:8]}"
        author.record(branch, base, head)
        forge.git("update-ref", f"refs/heads/{pull.into}", squash)
        forge.git("update-ref", "-d", f"refs/heads/{branch}")
        visitor = cloned(root, "visitor", forge, "--no-checkout", f"--reference={cache.path}")
        cache.git("fetch", "-q", "origin", "+refs/heads/*:refs/heads/*")
        _, how = verify(visitor, squash)
        tally["verified" if how == "verified" else "missed"] += 1
        tally[f"into {pull.into}"] += 1
        tally["holding a merge"] += pull.holds_merge
        if how != "verified":
            print(f"miss {pull.merge} as {squash}: {how}", flush=True)
        if verify(visitor, altered(visitor, squash, pull.merge))[0]:
            tally["wrong passes"] += 1
            print(f"wrong pass {pull.merge}", flush=True)
    print(dict(tally))
    for command, waits in author.waits.items():
        print(f"git {command}: {len(waits)} runs, the longest {max(waits, default=0):.2f} s")


def main() -> None:
    """Runs the benchmark on the repository that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repository", type=Path)
    parser.add_argument(
        "--count", type=int, default=15, help="per branch, so many that hold a merge and so many that do not"
    )
    parser.add_argument("--also", action="append", default=[], help="take pull requests into this branch too")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(args.repository.resolve(), args.also, args.count, (args.keep or Path(folder)).resolve())


if __name__ == "__main__":
    main()
