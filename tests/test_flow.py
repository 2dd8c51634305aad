"""The main job, from `init` to a stranger's `verify`."""

import os

from world import POLICY, numbered


def origins(result):
    return {file["path"]: file["origin"] for file in result["files"]}


def test_the_readme_flow_verifies_in_a_strangers_clone(world):
    world.folder().sh(f"git init -q --bare {world.origin}")
    ana = world.clone("ana")
    ana.write("a.txt", numbered("a"))
    ana.commit()
    ana.sh("git push -q; git receipt init; git receipt start; echo more >> a.txt; git receipt stop")
    assert "receipt" in ana.says("git commit -qam work && git push -q")
    result = world.clone().passes(grade="partial")
    assert origins(result) == {POLICY: "pre-existing", "a.txt": "session"}
    assert (result["match"], result["layers"]["signature"]["signer"]) == ("exact", "ana@example.com")


def test_a_commit_after_stop(dev):
    dev.record("a.txt", 3)
    dev.passes()
    dev.push()
    result = dev.world.clone().passes()
    assert [layer["status"] for layer in result["layers"].values()] == ["pass"] * 5 + ["skip"]
    assert result["coverage"]["level"] == "unavailable"


def test_three_commits_in_a_session_get_three_receipts(dev):
    dev.sh("git receipt start")
    for line in (1, 10, 20):
        dev.plain("a.txt", line)
    dev.push()
    report = dev.world.clone().report("HEAD~3..")
    assert report["grade"] == "verified"
    assert len({commit["receipts"][0] for commit in report["commits"]}) == 3


def test_no_commit_no_remote_and_no_init(world):
    ana = world.repository()
    ana.sh("git receipt start; echo one > a; git receipt stop")
    assert ana.passes()["commit"] is None
    ana.commit()
    assert ana.passes()["commit"] == ana.head
    assert "own keys" in ana.report()["policy"]["source"]


def test_every_kind_of_change(ana):
    ana.sh(
        "git receipt start; rm b.txt; chmod +x c.txt; ln -s a.txt link; rm a.txt; mkdir a.txt; echo x > a.txt/in"
    )
    ana.write("image.bin", bytes(range(256)))
    ana.write("empty", b"")
    ana.write("latin.txt", "café\n".encode("latin-1"))
    for name in ("with space", "new\nline", "-dash", "back\\slash", os.fsdecode(b"bad\xff"), "ünï"):
        ana.write(name, name.encode(errors="replace"))
    ana.sh("git receipt stop")
    ana.passes()
    ana.commit()
    ana.push()
    paths = origins(ana.world.clone().passes())
    assert len(paths) == 14
    assert {"bad\\xff", "back\\\\slash", "new\nline", "ünï", "a.txt", "a.txt/in"} <= paths.keys()


def test_dirty_files_are_told_apart_and_never_published(dev):
    dev.edit("b.txt", 1, "private draft")
    dev.write("secret-name.env", "KEY=private value")
    ids = dev.sh("git hash-object b.txt secret-name.env").split()
    dev.sh("git receipt start")
    dev.edit("a.txt", 1)
    dev.sh("git receipt stop; git commit -qm work a.txt")
    dev.push()
    assert origins(dev.world.clone().passes()) == {"a.txt": "session"}
    published = dev.world.published()
    for private in ("secret-name", "private draft", "private value", *ids, str(dev.world.root)):
        assert private.encode() not in published


def test_origins_when_dirty_files_are_committed_too(ana):
    ana.edit("b.txt", 1)
    ana.edit("c.txt", 1)
    ana.sh("git receipt start")
    ana.edit("a.txt", 1)
    ana.edit("c.txt", 30)
    ana.sh("git receipt stop")
    ana.commit()
    assert origins(ana.passes(grade="partial")) == {
        "a.txt": "session",
        "b.txt": "pre-existing",
        "c.txt": "mixed",
    }


def test_only_the_sessions_hunks_of_a_dirty_file(ana):
    ana.edit("a.txt", 1, "mine")
    ana.sh("git receipt start")
    ana.edit("a.txt", 30)
    ana.sh("git receipt stop")
    ana.edit("a.txt", 1, "a line 1")
    ana.commit()
    assert origins(ana.passes()) == {"a.txt": "session"}


def test_two_sessions_one_commit(dev):
    dev.sh("git receipt start; echo one >> a.txt; echo new > new; git receipt stop")
    dev.sh("git receipt start; echo two >> a.txt; echo two >> b.txt; git receipt stop")
    dev.commit()
    assert set(origins(dev.passes()).values()) == {"session"}


def test_a_session_that_changed_nothing_claims_nothing(ana):
    ana.edit("a.txt", 1)
    assert "changed nothing" in ana.sh("git receipt start; git receipt stop")
    ana.commit()
    assert ana.fails("patch", "no-receipt")["grade"] == "unverified"


def test_recording_leaves_the_index_the_objects_and_the_stash_alone(ana):
    ana.sh("echo staged >> a.txt; git add a.txt; echo later >> a.txt; echo secret > untracked; touch b.txt")
    state = "cat .git/index | git hash-object --stdin; git count-objects; git for-each-ref"
    before = ana.sh(state)
    ana.sh(
        "git receipt start; echo x >> b.txt; git receipt mark hi; git receipt gate -- true; git receipt stop"
    )
    ana.sh("git receipt status; git receipt verify")
    assert ana.sh(state) == before
    assert ana.sh("stat -c %a .git/receipt ~/.config/git-receipt/keys/*.key").split() == ["700", "600"]


def test_amend_signs_for_the_difference(dev):
    dev.sh("git receipt start; echo one >> a.txt; git receipt stop; echo two >> b.txt; git commit -qam work")
    assert dev.uncovered() == ["b.txt"]
    dev.sh("git receipt amend")
    dev.push()
    assert origins(dev.world.clone().passes(grade="partial")) == {"a.txt": "session", "b.txt": "outside"}
    assert "nothing" in dev.sh("git receipt amend")


def test_amend_for_a_file_left_out(ana):
    ana.sh("git receipt start; echo one >> a.txt; echo x > scratch; git receipt stop; git commit -qam work")
    assert ana.uncovered() == ["scratch"]
    ana.sh("git receipt amend")
    ana.passes(grade="partial")
    assert ana.json("status")["stopped"] is None


def test_status_follows_the_work(ana):
    ana.sh("git receipt start; git receipt mark chose the small fix; echo x >> a.txt")
    assert ana.json("status")["session"]["events"] == 2
    ana.sh("git receipt stop")
    assert ana.json("status")["stopped"]["uncommitted"] == ["a.txt"]
    commit = ana.commit()
    assert ana.json("status") == {
        "session": None,
        "stopped": None,
        "unpublished": [commit],
        "unsigned": [],
        "failures": [],
        "waiting_readers": [],
    }
    ana.push()
    assert ana.json("status")["unpublished"] == []
    assert "chose the small fix" in ana.world.clone().sh("git receipt show")


def test_discard(ana):
    ana.sh("git receipt start; echo x >> a.txt; git receipt stop --discard")
    ana.commit()
    ana.fails("patch", "no-receipt")
    ana.sh("git receipt start; echo y >> a.txt; git receipt stop; git receipt stop --discard")
    ana.commit()
    ana.fails("patch", "no-receipt")


def test_the_pre_commit_hook_warns_and_lets_the_commit_go(ana):
    ana.sh("git receipt start; echo x >> a.txt; echo x > new; git receipt stop; echo y >> b.txt")
    said = ana.says("git commit -qam work")
    assert "not as the stopped session left them: b.txt" in said
    assert "not all staged: new" in said


def test_attach_rebuilds_lost_notes(ana):
    ana.record("a.txt", 1)
    note = ana.sh("git notes --ref=receipts show")
    ana.sh("git update-ref -d refs/notes/receipts")
    ana.passes()
    ana.sh("git receipt attach")
    assert ana.sh("git notes --ref=receipts show") == note


def test_plain_git_carries_both_namespaces(ana):
    ana.record("a.txt", 1)
    ana.sh("git push -q --no-verify origin main 'refs/receipts/*' refs/notes/receipts")
    visitor = ana.world.clone()
    visitor.sh("git fetch -q origin 'refs/receipts/*:refs/receipts/*'")
    visitor.passes("--offline")
    ana.world.clone().passes()


def test_wrong_usage_names_the_next_step(world, ana):
    assert "inside a git repository" in world.folder().says("git receipt start", 2)
    assert "git receipt start" in ana.says("git receipt stop", 2)
    assert "git receipt start" in ana.says("git receipt mark x", 2)
    assert "git receipt stop" in ana.says("git receipt start; git receipt start", 2)
    assert "not a commit" in ana.says("git receipt verify nowhere", 2)
    assert "no commits" in ana.json("verify HEAD..HEAD", "error", 2)["error"]
    assert "characters" in ana.says(f"git receipt mark '{'x ' * 3000}'", 2)
    assert "SHA-1" in world.repository(options="--object-format=sha256").says("git receipt start", 2)
