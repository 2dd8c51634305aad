import json

import pytest
from forgery import Forgery
from world import POLICY

WORK = "git receipt start; echo x >> a.txt\n"


def gate(result):
    return result["layers"]["gates"]["gates"][0]


def test_stop_runs_the_gate_once(gated):
    assert "gate test: passed" in gated.says(WORK + "git receipt gate")
    assert "gate test" not in gated.says("git receipt stop")
    gated.commit()
    gated.push()
    outcome = gate(gated.world.clone().passes())
    assert (outcome["exit_code"], outcome["tested"], outcome["command"]) == (
        0,
        "tree",
        "! grep -q BROKEN a.txt",
    )


def test_never_run(gated):
    gated.sh(WORK + "git receipt stop --no-gates")
    gated.fails("gates", "missing")
    gated.commit()
    assert gated.fails("gates", "missing")["grade"] == "partial"


def test_failed_and_stop_still_finalizes(gated):
    assert "failed with exit code 1" in gated.says(
        "git receipt start; echo BROKEN >> a.txt; git receipt stop"
    )
    gated.commit()
    assert gate(gated.fails("gates", "failed"))["exit_code"] == 1


def test_stale(gated):
    gated.sh(WORK + "git receipt gate; echo y >> b.txt; git receipt stop --no-gates")
    gated.commit()
    gated.fails("gates", "stale")


def test_another_command_does_not_count(gated):
    gated.sh(WORK + "git receipt gate test -- true; git receipt stop --no-gates")
    gated.commit()
    assert "another command" in gate(gated.fails("gates", "missing"))["detail"]


def test_a_branch_cannot_loosen_its_gate(gated):
    gated.sh("git checkout -qb work; git receipt start; echo BROKEN >> a.txt")
    gated.write(POLICY, gated.read(POLICY).replace("! grep -q BROKEN a.txt", "true"))
    gated.sh("git receipt stop")
    gated.commit()
    gated.fails("gates", "failed")


def test_the_last_run_counts_and_earlier_failures_show(world):
    ana = world.project(policy='[gates.test]\nrun = "test -e ../fine"\n')
    ana.sh(WORK + "git receipt gate", 1)
    ana.sh("touch ../fine; git receipt stop")
    ana.commit()
    assert gate(ana.passes())["earlier_failures"] == 1
    ana.sh("rm ../fine; git receipt gate", 1)
    ana.fails("gates", "failed")


def test_a_gate_that_changes_tracked_files_is_stale(world):
    ana = world.project(policy='[gates.format]\nrun = "echo formatted >> b.txt"\n')
    ana.sh(WORK + "git receipt stop")
    ana.commit()
    assert "changed tracked files" in gate(ana.fails("gates", "stale"))["detail"]


def test_what_a_gate_leaves_behind_may_be_committed_or_not(world):
    ana = world.project(policy='[gates.test]\nrun = "echo $$ > report.txt"\n')
    ana.sh(WORK + "git receipt stop; git commit -qam work; rm report.txt")
    ana.passes()
    ana.sh(WORK + "git receipt stop")
    ana.commit()
    ana.passes()


def test_uncommitted_files_cap_the_grade(gated):
    for dirty in ("echo y >> b.txt", "git checkout -q b.txt; echo y > untracked"):
        gated.sh(f"{dirty}\n{WORK}git receipt stop; git commit -qm work a.txt")
        assert gate(gated.passes(grade="partial"))["extras"]


def test_gates_after_stop_and_after_the_commit(gated):
    gated.sh(WORK + "git receipt stop --no-gates; git receipt gate")
    gated.passes()
    gated.commit()
    gated.passes()
    gated.sh(
        WORK
        + "git receipt stop --no-gates; git commit -qam work; git push -q; git receipt gate; git receipt push"
    )
    gated.world.clone().passes()


def test_an_uncommitted_fix_does_not_pass_the_commit(gated):
    gated.sh("git receipt start; echo BROKEN >> a.txt; git receipt stop; git commit -qam work")
    assert "no receipt has this run" in gated.says("git show HEAD^:a.txt > a.txt; git receipt gate")
    gated.fails("gates", "failed")


def test_stop_runs_gates_for_commits_made_in_the_session(gated):
    gated.sh(WORK + "git commit -qam one; echo y >> a.txt; git commit -qam two")
    gated.fails("gates", "missing")
    gated.sh("git receipt stop")
    gated.passes("origin/main..")
    gated.fails("gates", "missing", "HEAD^")


def test_a_new_gate_does_not_fail_old_history(ana):
    old = ana.record("a.txt", 1)
    ana.add_policy(bottom='[gates.new]\nrun = "true"\n')
    ana.commit()
    ana.push()
    ana.sh(WORK + "git receipt stop --no-gates; git commit -qam work; git push -q")
    visitor = ana.world.clone()
    visitor.passes(old)
    visitor.fails("gates", "missing")


def test_output_streams_and_is_withheld(ana):
    done = ana.run(WORK + "git receipt gate -- sh -c 'echo PRIVATE-$((6*7)); seq 200000; exit 7'", 7)
    assert done.stdout.startswith("Recording") and "PRIVATE-42" in done.stdout and "\n200000\n" in done.stdout
    ana.sh("git receipt stop; git commit -qam work; git push -q")
    assert b"PRIVATE-42" not in ana.world.published()
    output = next(a for a in Forgery(ana).manifest["artifacts"] if a["name"] == "gate-output")
    assert output["redaction"] == "withheld" and 30_000 < output["size"] < 100_000


def test_published_output_commands_and_marks_are_redacted(world):
    ana = world.project(policy='[capture]\ngate_output = "publish"\n')
    token = "ghp_" + "a1B2" * 9
    ana.sh(
        WORK + f"git receipt mark 'used {token}'; git receipt gate db -- echo ok postgres://app:hunter22@db/x"
    )
    ana.sh("git receipt stop; git commit -qam work; git push -q")
    assert json.loads(Forgery(ana).artifact("gate-output"))["content"] == "ok postgres://[redacted]@db/x\n"
    assert token.encode() not in world.published() and b"hunter22" not in world.published()
    world.clone().passes()


def test_a_gate_that_hangs_or_leaves_children(world):
    ana = world.project(policy='[gates.hang]\nrun = "sleep 600"\ntimeout_seconds = 1\n')
    ana.sh(WORK + "git receipt gate child -- sh -c 'sleep 600 & echo $! > ../pid'")
    assert ana.sh("ps -o stat= -p $(cat ../pid) || true")[:1] in ("", "Z")
    ana.sh("git receipt stop; git commit -qam work")
    assert gate(ana.fails("gates", "failed"))["exit_code"] is None


def test_stop_runs_a_gate_again_whose_output_was_edited(world):
    ana = world.project(policy='[gates.test]\nrun = "test -f gen.txt || echo made > gen.txt"\n')
    ana.sh(WORK + "git receipt gate; echo edited >> gen.txt")
    assert ana.says("git receipt stop").count("running") == 1
    ana.commit()
    ana.passes()


def test_stop_runs_a_gate_again_when_another_changed_its_files(world):
    ana = world.project(policy='[gates.test]\nrun = "true"\n[gates.format]\nrun = "sed -i s/^x$/X/ a.txt"\n')
    assert ana.says(WORK + "git receipt stop").count("running") == 4
    ana.commit()
    ana.passes()


@pytest.mark.parametrize("flag", ["assume-unchanged", "skip-worktree"])
@pytest.mark.parametrize("edit", ["sed -i /BROKEN/d a.txt", "rm a.txt"])
def test_an_edit_that_git_is_told_to_ignore_is_no_clean_run(gated, flag, edit):
    gated.sh("git receipt start; echo BROKEN >> a.txt; git commit -qam work")
    gated.sh(f"git update-index --{flag} a.txt; {edit}; git receipt stop")
    gated.fails("gates", "stale")


def test_a_hidden_edit_from_before_the_session_caps_the_grade(gated):
    gated.sh("git update-index --skip-worktree b.txt c.txt; echo local >> b.txt")
    gated.record("a.txt", 1)
    assert gate(gated.passes(grade="partial"))["extras"]


def test_a_pass_outlasts_many_other_runs(gated):
    gated.sh(WORK + "git receipt gate; for n in $(seq 35); do git receipt gate -- true; done")
    assert "running" not in gated.says("git receipt stop")
    gated.commit()
    gated.passes()
