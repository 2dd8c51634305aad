"""How many of a repository's real pull requests still verify after a forge's squash.

    python benchmarks/squashes.py PATH/TO/REPOSITORY [--count 100]

Each of the newest merges on the first-parent line stands for a pull request. Its commits are made again in a
session, with a gate. Git then squashes the branch onto the main of that day, in a clone that has the receipts
but none of the branch. Last, one line of the squash is altered, and it must no longer verify.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

from scratch import Scratch


def pull_requests(source: Scratch, count: int) -> list[list[str]]:
    merges = source.git(
        "rev-list", "--first-parent", "--min-parents=2", "--max-parents=2", "--parents", "HEAD"
    )
    return [line.split() for line in merges.splitlines()[:count]][::-1]


def record(author: Scratch, main: str, head: str) -> str | None:
    """Returns the new tip of the branch."""
    commits = [
        line.split()
        for line in author.git(
            "rev-list", "--topo-order", "--reverse", "--parents", head, f"^{main}"
        ).splitlines()
    ]
    if not commits or any(len(commit) not in (2, 3) for commit in commits):
        return None
    author.git("update-ref", "refs/remotes/origin/main", main)
    author.git("checkout", "-qf", "--detach", commits[0][1])
    author.git("receipt", "start")
    made: dict[str, str] = {}
    for commit, *parents in commits:
        first, *others = (made.get(parent, parent) for parent in parents)
        if author.git("rev-parse", "HEAD") != first:
            author.git("checkout", "-qf", "--detach", first)
        author.git("read-tree", "-u", "--reset", commit)
        if others:
            (author.path / ".git/MERGE_HEAD").write_text(others[0] + "\n")
        author.git("commit", "-q", "--allow-empty", "-m", commit)
        made[commit] = author.git("rev-parse", "HEAD")
    author.git("receipt", "gate", "check", "--", "true")
    author.git("receipt", "stop")
    author.git("receipt", "push", "origin", made[head])
    return made[head]


def verify(visitor: Scratch, tree: str, main: str, policy: Path) -> tuple[bool, str]:
    squash = visitor.git("commit-tree", "-p", main, "-m", "squash", tree)
    report = json.loads(
        visitor.git("receipt", "verify", "--json", "--offline", f"--policy={policy}", squash, check=False)
    )
    if "error" in report:
        return False, report["error"]
    (result,) = report["commits"]
    failed = {name: layer for name, layer in result["layers"].items() if layer["status"] == "fail"}
    return report["ok"], result["match"] if report["ok"] else json.dumps(failed)[:400]


def altered(visitor: Scratch, tree: str, main: str, seed: str) -> str:
    """The tree with one line changed, in a file that the pull request touched if it left any."""
    chance = random.Random(seed)
    listing = {
        row.partition("\t")[2]: row
        for row in visitor.git("ls-tree", "-rz", tree).split("\0")
        if row.startswith("100")
    }
    touched = sorted(
        listing.keys() & set(visitor.git("diff-tree", "-r", "-z", "--name-only", main, tree).split("\0"))
    )
    path = chance.choice(touched or sorted(listing))
    mode, _, blob = listing[path].partition("\t")[0].split()
    lines = visitor.raw("cat-file", "blob", blob).splitlines(keepends=True) or [b""]
    before = set(visitor.raw("cat-file", "blob", f"{main}:{path}", check=False).splitlines(keepends=True))
    line = chance.choice([n for n, text in enumerate(lines) if text not in before] or range(len(lines)))
    lines[line] = b" " + lines[line]
    blob = visitor.git("hash-object", "-w", "--stdin", stdin=b"".join(lines))
    visitor.git("read-tree", tree)
    visitor.git("update-index", "--cacheinfo", f"{mode},{blob},{path}")
    return visitor.git("write-tree")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repository", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(dict(measure(args.repository.resolve(), args.count, args.keep or Path(folder))))


def measure(repository: Path, count: int, root: Path) -> Counter[str]:
    source = Scratch(root, repository)
    author, visitor = Scratch.new(root, "author"), Scratch.new(root, "visitor", "--bare")
    objects = source.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    (author.path / ".git/objects/info/alternates").write_text(objects + "\n")
    # Files must be committed again exactly as they were.
    (author.path / ".git/info/attributes").write_text("* -text -eol -filter -ident\n")
    author.git("remote", "add", "origin", str(visitor.path))
    author.git("receipt", "init", "--no-hooks")
    policy = root / "policy.toml"
    policy.write_text((author.path / ".git-receipt.toml").read_text() + '[gates.check]\nrun = "true"\n')
    author.git("rm", "-qf", ".git-receipt.toml")
    tally = Counter[str]()
    for merge, base, head in pull_requests(source, count):
        # A forge refuses to squash a branch that conflicts, or that changes nothing.
        merged = author.git("merge-tree", "--write-tree", base, head, check=False).splitlines()
        if (
            len(merged) != 1
            or merged[0] == author.git("rev-parse", f"{base}^{{tree}}")
            or not record(author, base, head)
        ):
            tally["cannot be squashed"] += 1
            continue
        have = visitor.git("for-each-ref", "--format=^%(objectname)", "refs/heads")
        pack = author.raw(
            "pack-objects", "-q", "--revs", "--stdout", stdin=f"{base}\n{merged[0]}\n{have}\n".encode()
        )
        visitor.git("unpack-objects", "-q", stdin=pack)
        visitor.git("update-ref", "refs/heads/main", base)
        ok, how = verify(visitor, merged[0], base, policy)
        tally[how if ok else "missed"] += 1
        if not ok:
            print(f"miss {merge}: {how}", flush=True)
        if verify(visitor, altered(visitor, merged[0], base, merge), base, policy)[0]:
            tally["ALTERED AND PASSED"] += 1
            print(f"wrong pass {merge}", flush=True)
    return tally


if __name__ == "__main__":
    main()
