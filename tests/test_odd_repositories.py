"""Recording gives the tree that `git commit` would, wherever and however the worktree is set up."""

import pytest
from world import eventually, git_version, need

SETUPS = {
    "clean-filter": "git config filter.up.clean 'tr a-z A-Z'; echo '*.up filter=up' > .git/info/attributes",
    "crlf": "git config core.autocrlf true; git config core.safecrlf warn",
    "text-auto": "printf 'x\\r\\n' > dos.txt; git add dos.txt; git commit -qm dos; echo '* text=auto' > .git/info/attributes",
    "encoding": "echo '*.gbk working-tree-encoding=GBK' > .git/info/attributes",
    "sparse": "mkdir out; echo x > out/x; git add out; git commit -qm out; git sparse-checkout set --sparse-index in",
    "split-index": "git config core.splitIndex true; git update-index --split-index",
    "no-file-mode": "chmod +x a.txt; git commit -qam mode; git config core.fileMode false; chmod -x a.txt",
    "worktree-config": "git config extensions.worktreeConfig true; git config --worktree core.autocrlf input",
    "hidden-untracked": "git config status.showUntrackedFiles no; git config diff.renames copies",
    "negated-ignore": "mkdir in; echo '*.txt' > .git/info/exclude; echo '!dos.txt' > in/.gitignore; git add in; git commit -qm x",
    "lfs": "git lfs install --local --skip-repo; echo '*.up filter=lfs -text' > .git/info/attributes",
}
WORK = """git receipt start; mkdir -p in
echo more >> a.txt; echo lower > x.up; printf 'y\\r\\n' | tee -a dos.txt > in/dos.txt; printf '\\xc4\\xe3\\n' > x.gbk
git mv b.txt in/b.txt; echo x > in/intent; git add -N in/intent; git rm -q --cached c.txt
git receipt stop; git add -A; git commit -qm work"""


@pytest.mark.parametrize("setup", SETUPS)
def test_the_same_tree_as_git_commit(ana, setup):
    if setup == "lfs":
        need("git-lfs")
    ana.sh(SETUPS[setup])
    ana.sh(WORK)
    assert ana.passes()["match"] == "exact"


@pytest.mark.skipif(git_version() < (2, 45), reason="this git has no reftable")
def test_reftable(world):
    ana = world.project(options="--ref-format=reftable")
    ana.sh(WORK + "; git commit -q --amend -m again; git push -q")
    world.clone(options="--ref-format=reftable").passes()


def test_stash_switch_return_pop(world, dev):
    world.clone("ben").sh(
        "git checkout -qb theirs; echo x >> b.txt; git commit -qam theirs; git push -q origin theirs"
    )
    dev.sh(
        "git receipt start; echo x >> a.txt; echo x > new; git stash -qu; git fetch -q; git checkout -q theirs"
    )
    dev.sh("git receipt mark looking; git checkout -q main; git stash pop -q")
    dev.commit()
    assert [file["path"] for file in dev.passes()["files"]] == ["a.txt", "new"]
    dev.fails("patch", "no-receipt", "theirs")


def test_what_a_pull_brings_is_not_the_sessions(world, dev):
    world.upstream("echo x >> b.txt")
    assert "changed nothing" in dev.sh("git receipt start; git pull -q; git receipt stop")
    dev.fails("patch", "no-receipt")


@pytest.mark.parametrize("script", ["git stash -qu; git receipt start", "git receipt start; git stash -qu"])
def test_earlier_work_is_known_when_it_returns_from_the_stash(ana, script):
    ana.sh(f"echo old >> b.txt; echo old > new; {script}; git stash pop -q; echo x >> a.txt; echo x >> new")
    ana.commit()
    assert [file["origin"] for file in ana.passes(grade="partial")["files"]] == [
        "session",
        "pre-existing",
        "mixed",
    ]


def test_a_linked_worktree_that_is_then_removed(dev):
    dev.sh(
        "git receipt start; git worktree add -q ../linked -b work; cd ../linked; git receipt start; echo x >> a.txt"
    )
    dev.sh("cd ../linked; git commit -qam work; git receipt stop")
    dev.sh("git worktree remove ../linked; git gc -q --prune=now; git receipt mark still-open")
    dev.passes("work")


def test_the_repository_moves_mid_session(dev):
    dev.sh("git receipt start; echo x >> a.txt; git receipt gate -- true")
    dev.path = dev.path.rename(dev.path.with_name('moved: it\'s "here"'))
    dev.sh("mkdir sub; cd sub; echo x > new; git receipt stop; git add -A; git commit -qm work")
    dev.passes()


def test_submodules_and_nested_repositories(world, ana):
    ana.sh(
        f"git receipt start; git submodule -q add {world.origin} sub; git init -q empty; git receipt stop; git commit -qm sub"
    )
    ana.passes()
    ana.sh(
        "git receipt start; cd sub; git commit -q --allow-empty -m moved; echo x >> a.txt; cd ..; git receipt stop"
    )
    ana.sh("git commit -qam bump")
    assert "submodule-edited" in ana.passes()["coverage"]["reasons"]


@pytest.mark.parametrize("stopped", [False, True])
def test_a_formatter_in_a_commit_hook(ana, stopped):
    ana.sh(
        "echo 'echo formatted >> a.txt; git add a.txt' >> .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    )
    ana.sh("git receipt start; echo x >> a.txt" + "; git receipt stop" * stopped)
    ana.commit()
    assert ana.report()["commits"][0]["match"] == ("different" if stopped else "exact")


def test_huge_untracked_data_is_noted_and_not_copied(ana):
    ana.sh("truncate -s 20G huge; mkdir -p in/many; cd in/many; seq 20001 | xargs touch")
    ana.sh("git receipt start; echo x > in/new; git receipt stop")
    assert int(ana.sh("du -sk .git/receipt").split()[0]) < 1000
    ana.sh("git add in/new; git commit -qm work")
    assert "not-snapshotted" in ana.passes()["coverage"]["reasons"]


def test_recording_in_a_shallow_clone(world, ana):
    world.upstream("echo x >> b.txt")
    shallow = world.clone("ana", "--depth=1")
    shallow.sh("git receipt init; git checkout -qb work")
    shallow.record("a.txt", 1)
    shallow.push()
    # A single-branch clone has no tracking ref for the branch, so its receipts follow the push.
    eventually(lambda: world.server.sh("git for-each-ref refs/notes"))
    world.upstream("echo x >> a.txt")
    world.land("work").passes()


def test_with_no_reflog(ana):
    ana.sh("git config core.logAllRefUpdates false; rm -r .git/logs; git receipt start")
    ana.plain("a.txt", 1)
    ana.passes()
