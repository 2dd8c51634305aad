"""The package leaves the host's libgit2 as it found it, and the user's settings do not reach a merge."""

import sys

HOST = """
import pygit2
from pygit2.enums import ConfigLevel, Option

def state():
    try:
        pygit2.Repository(".").TreeBuilder().insert("file", "2" * 40, 0o100644)
        strict = False
    except pygit2.GitError:
        strict = True
    return strict, pygit2.settings.search_path[ConfigLevel.GLOBAL], pygit2.Repository(".").config["user.name"]

for strict in (True, False):
    pygit2.option(Option.ENABLE_STRICT_OBJECT_CREATION, strict)
    before = state()
    assert before[0] == strict
    from git_receipt.git.repo import Repo
    from git_receipt.match.clone import Clone
    from git_receipt.match.merges import resolved_by_hand
    assert state() == before
    clone = Clone(Repo.discover())
    head = clone.repo.commit("HEAD")
    print(sorted(resolved_by_hand(clone, head)))
    assert state() == before
"""


def test_a_merge_neither_reads_nor_changes_the_hosts_settings(ana):
    ana.sh("mkdir -p ~/.config/git; echo '* merge=union' | tee ~/.config/git/attributes > ~/attributes")
    ana.sh("git config --global merge.default union; git config --global core.attributesFile ~/attributes")
    ana.sh("git checkout -qb work")
    ana.plain("a.txt", 1)
    ana.sh("git checkout -q main")
    ana.plain("a.txt", 1)
    ana.sh("git merge -q -m merged work")
    assert ana.sh(f"{sys.executable} -", stdin=HOST).splitlines() == ["['a.txt']"] * 2
