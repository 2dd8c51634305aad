"""Automatic sessions, attribution, cost and privacy, with a scripted agent."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agent import SETTINGS, Claude, authors, fire, journal, manifests

from git_receipt.agents.commands import summarise

AGENT = "claude (claude-sonnet-4-5)"


@pytest.fixture
def ana(world):
    checkout = world.project()
    checkout.sh("git receipt install claude")
    return checkout


def test_working_as_usual_gives_a_receipt(world, ana):
    claude = Claude(ana).prompt().write("new.txt", "by tool\n").bash("echo by shell >> a.txt").stop()
    claude.end()
    assert ana.json("status")["session"]["automatic"]
    ana.sh("echo by hand >> a.txt; git add -A; git commit -qm work; git push -q")
    visitor = world.clone()
    assert visitor.passes()["coverage"] == {"level": "full", "reasons": []}
    assert authors(visitor, "a.txt") | authors(visitor, "new.txt") == {
        "by shell": AGENT,
        "by hand": "between-turns",
        "by tool": AGENT,
    }
    (cost,) = (manifest["cost"] for manifest in manifests(ana))
    assert (cost["input_tokens"], cost["output_tokens"], cost["usd"]) == (
        3000,
        30,
        pytest.approx(3000 * 3e-6 + 30 * 15e-6),
    )
    assert cost["prices"][0].startswith("genai-prices ")


def test_three_commits_in_one_turn_count_each_token_once(world, ana):
    claude = Claude(ana).turn(*(f"echo line {n} >> a.txt; git commit -qam {n}" for n in range(3)))
    claude.end()
    ana.push()
    assert len(world.clone().report("HEAD~3..")["commits"]) == 3
    assert (
        sum(m["cost"]["input_tokens"] for n in range(3) for m in manifests(ana, f"HEAD~{n}"))
        == 1000 * claude.requests
    )
    ana.sh("git reset -q --soft HEAD~3; git commit -qm one")
    assert manifests(ana)[0]["cost"]["input_tokens"] == 1000 * claude.requests
    assert set(authors(ana, "a.txt").values()) == {AGENT}


def test_one_unpriced_model_makes_the_total_null(ana):
    claude = Claude(ana).turn("echo x >> a.txt")
    claude.model = "arn:aws:bedrock:us-east-1:123456789012:profile/house-model"
    claude.turn("echo y >> a.txt")
    ana.commit()
    cost = manifests(ana)[0]["cost"]
    assert (cost["usd"], cost["input_tokens"]) == (None, 4000)
    assert {model["model"]: model["usd"] is None for model in cost["models"]} == {
        "claude-sonnet-4-5": False,
        "house-model": True,
    }


@pytest.mark.parametrize("how", ["squash", "rebase", "merged-main", "rebased-here"])
def test_exactly_the_persons_lines_are_not_the_agents_however_it_lands(world, ana, how):
    ana.sh("git checkout -qb work; sed -i '5a was dirty' a.txt")
    claude = Claude(ana).turn("seq -f 'agent %g' 50 >> a.txt")
    ana.sh(
        "sed -i 's/^agent 7$/person 7/; s/^agent 30$/person 30/' a.txt; echo person last >> a.txt; git commit -qam one"
    )
    claude.turn("sed -i '20a agent middle' a.txt; git commit -qam two")
    world.upstream("sed -i '1i upstream' a.txt")
    if how in ("merged-main", "rebased-here"):
        ana.sh(f"git pull -q --{'no-' * (how == 'merged-main')}rebase origin main")
    ana.push()
    found = authors(world.land("work", "rebase" if how == "rebase" else "squash"), "a.txt")
    assert len(found) == 53
    assert {text: who for text, who in found.items() if who != AGENT} == {
        **dict.fromkeys(("was dirty", "person 7", "person 30", "person last"), "between-turns"),
    }


def test_a_stash_in_a_turn_does_not_make_the_persons_lines_the_agents(ana):
    claude = Claude(ana).turn("true")
    ana.sh("echo by hand >> a.txt")
    claude.turn("git stash -q").turn("git stash pop -q; echo by agent >> a.txt")
    ana.commit()
    assert authors(ana, "a.txt") == {"by hand": "between-turns", "by agent": AGENT}


def test_a_formatter_in_a_commit_hook_is_covered_and_not_credited(ana):
    ana.sh(
        "echo 'echo formatted >> a.txt; git add a.txt' >> .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    )
    Claude(ana).turn("echo by agent >> a.txt; git commit -qam work")
    ana.passes()
    assert authors(ana, "a.txt") == {"by agent": AGENT, "formatted": "unknown"}


def test_two_agents_share_a_session_and_start_takes_it_over(ana):
    one, two = Claude(ana).turn("echo one alone >> a.txt"), Claude(ana, "claude-haiku-4-5")
    two.turn("echo two alone >> a.txt")
    one.prompt("again").bash("true")
    two.prompt("again").bash("echo both at work >> a.txt").stop()
    one.stop()
    assert "Took over" in ana.sh("git receipt start")
    ana.sh("git receipt stop")
    ana.commit()
    assert authors(ana, "a.txt") == {
        "one alone": AGENT,
        "two alone": "claude (claude-haiku-4-5)",
        "both at work": "unknown",
    }
    assert len(manifests(ana)[0]["sessions"]) == 1


def test_an_interrupted_turn_is_not_credited(ana):
    claude = Claude(ana).prompt().bash("true")
    ana.sh("echo who knows >> a.txt")
    claude.turn("echo by agent >> a.txt")
    ana.commit()
    assert authors(ana, "a.txt") == {"who knows": "unknown", "by agent": AGENT}


def test_from_a_subfolder_from_above_and_in_a_new_worktree(world, ana):
    ana.sh("mkdir sub")
    Claude(ana, cwd=ana.path / "sub").turn("echo in sub >> ../a.txt; git commit -qam sub")
    Claude(ana, cwd=world.root).prompt().write("b.txt", "from above\n").stop()
    ana.sh("echo by hand >> b.txt; git commit -qam above")
    assert authors(ana, "a.txt") | authors(ana, "b.txt") == {
        "in sub": AGENT,
        "from above": AGENT,
        "by hand": "between-turns",
    }
    claude = Claude(ana).prompt().bash("git worktree add -q ../linked -b work")
    claude.cwd = world.root / "linked"
    claude.bash("echo in linked >> c.txt; git commit -qam linked").stop()
    ana.sh("git worktree remove ../linked")
    ana.passes("work")


def test_an_edit_in_a_submodule_is_a_visible_gap(world, ana):
    ana.sh(f"git submodule -q add {world.origin} sub; git commit -qm sub")
    Claude(ana).prompt().write("sub/a.txt", "edited\n").bash("echo x >> a.txt").stop()
    ana.sh("git commit -qam work")
    assert ana.passes()["coverage"] == {"level": "partial", "reasons": ["submodule-edited"]}


def test_only_a_repository_that_opted_in_is_recorded(world, ana):
    other = world.repository("ana")
    Claude(other).turn("echo x > a")
    assert not (other.path / ".git/receipt").exists()


def test_the_hook_is_silent_whatever_happens(ana):
    claude = Claude(ana).prompt()
    for garbage in (b"", b"\xff{", b'{"session_id": 5, "cwd": null}', b"[" * 100000):
        for event in ("PreToolUse", "Stop"):
            fire(ana, "claude", event, garbage)
    claude.bash("echo x >> a.txt")
    assert {path.stat().st_mode & 0o777 for path in ana.path.glob(".git/receipt/spool/*")} == {0o600}
    claude.stop()
    ana.commit()
    assert ana.passes()["coverage"] == {"level": "partial", "reasons": ["payload-unreadable"]}
    ana.sh("sed -i 's|/git_receipt_data/|/removed/git_receipt_data/|' ~/.claude/settings.json")
    Claude(ana).turn("true")
    assert "git receipt install claude" in ana.sh("git receipt doctor", 1)


def test_parallel_calls_are_all_kept(ana):
    claude = Claude(ana).prompt()
    call = {"tool_name": "Bash", "tool_input": {"command": "x" * 200_000}}
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: claude.fire("PreToolUse", tool_use_id=str(n), **call), range(32)))
    claude.stop()
    assert sum(event["type"] == "tool.proposed" for event in journal(ana)) == 32


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("rm $LOG", "log-missing"),
        ("truncate -s -20 $LOG", "log-cut-off"),
        ("sed -i s/input_tokens/renamed/ $LOG", "log-format"),
        ("sed -i s/assistant/renamed/ $LOG", "log-format"),
        ("head -c 40000000 /dev/zero >> $LOG", "log-line-too-long"),
    ],
)
def test_a_bad_log_lowers_coverage_and_never_stops_a_receipt(ana, damage, reason):
    claude = Claude(ana).prompt().bash("echo x >> a.txt")
    ana.sh(damage, LOG=str(claude.log))
    claude.end()
    ana.commit()
    assert ana.passes()["coverage"] == {"level": "partial", "reasons": [reason]}
    assert manifests(ana)[0]["cost"]["usd"] is None


def test_with_no_hooks_stop_finds_the_log_by_repository_and_time(world):
    ana = world.project()
    claude = Claude(ana, hooks=False).turn("true")
    ana.sh("git receipt start")
    Claude(ana, cwd=world.root, hooks=False).turn("true")
    claude.turn("echo x >> a.txt")
    ana.sh("git receipt stop; git commit -qam work")
    assert ana.passes()["coverage"] == {"level": "partial", "reasons": ["no-hooks"]}
    assert manifests(ana)[0]["cost"]["input_tokens"] == 2000
    assert authors(ana, "a.txt") == {"x": "unknown"}


def test_import_after_stop(world):
    ana = world.project()
    claude = Claude(ana, hooks=False).turn("true")
    ana.sh(
        f"git receipt start; echo x >> a.txt; git receipt stop; git receipt import {claude.log}; git commit -qam work"
    )
    assert manifests(ana)[0]["cost"]["input_tokens"] == 2000
    assert "does not begin like" in ana.says("git receipt import a.txt", 2)


def test_no_marker_is_in_any_published_object(world, ana):
    ana.env["PLANTED"] = "MARK-environment"
    ana.write("MARK-dirty-name", "MARK-dirty-content")
    claude = Claude(ana).prompt("MARK-prompt").write("MARK-untracked-name", "MARK-file-content")
    claude.bash(
        "echo MARK-command $PLANTED; printf %s- MARK output; cat > /dev/null <<EOF\nMARK-heredoc\nEOF"
    )
    claude.bash("git MARK-subcommand || ./MARK-program || true").call(
        "mcp__MARK-server__x", {"MARK-key": "MARK-value"}, lambda: "MARK"
    )
    claude.bash("echo ghp_" + "a1B2" * 9).write("a.txt", "public\n").bash(
        "git receipt gate -- printenv PLANTED"
    ).stop("MARK-answer")
    ana.sh("git commit -qam work; git push -q")
    world.clone().passes()
    for private in ("MARK", str(world.root), claude.id):
        assert private.encode() not in world.published()
    kept = b"".join(path.read_bytes() for path in ana.path.glob(".git/receipt/**/*") if path.is_file())
    assert [
        text in kept
        for text in (b"MARK-command", b"MARK-prompt", b"MARK-answer", b"MARK-file-content", b"a1B2")
    ] == [True] + [False] * 4


def test_disclose_shows_first_and_needs_no_new_signature(world, ana):
    Claude(ana).prompt("MARK-prompt").bash(
        "echo MARK-command DB_PASSWORD=hunter22 > /dev/null; echo x >> a.txt"
    ).stop()
    ana.sh("git commit -qam work; git push -q")
    note = ana.sh("git notes --ref=receipts show")
    assert "MARK-command" in ana.says("git receipt disclose", 2)
    ana.sh("git receipt push")
    assert b"MARK" not in world.published()
    ana.sh(
        "git config receipt.remote ../absent.git; git receipt disclose --yes; git config --unset receipt.remote"
    )
    assert "MARK-command" in ana.sh("git receipt push --dry-run")
    ana.sh("git receipt disclose --yes")
    assert [text in world.published() for text in (b"MARK-command", b"hunter22", b"MARK-prompt")] == [
        True,
        False,
        False,
    ]
    assert ana.sh("git notes --ref=receipts show") == note
    ana.sh(f"git receipt forget {ana.passes()['receipts'][0]}; git -C {world.origin} gc -q --prune=now")
    assert b"MARK" not in world.published()


def test_the_policy_can_publish_commands(world):
    ana = world.project(policy='[capture]\ncommands = "publish"\n')
    ana.sh("git receipt install claude")
    Claude(ana).turn("true MARK-command --token hunter22; echo x >> a.txt")
    ana.sh("git commit -qam work; git push -q")
    assert b"MARK-command --token [redacted]" in world.published()


def test_withheld_detail_is_deleted_when_old(ana):
    old = ana.path / ".git/receipt/withheld" / ana.json("status")["session"]["id"]
    ana.plain("a.txt", 1)
    assert old.exists()
    ana.sh(f"touch -d '31 days ago' {old} .git/receipt/swept")
    ana.plain("a.txt", 2)
    assert not old.exists()


@pytest.mark.parametrize("agent", SETTINGS)
def test_install_merges_repeats_and_is_undone(world, agent):
    ana, other = world.repository(), world.repository()
    settings = Path(ana.env["HOME"], SETTINGS[agent])
    settings.parent.mkdir(parents=True)
    theirs = {"hooks": [{"type": "command", "command": "theirs"}]}
    before = (
        b"\xef\xbb\xbf"
        + json.dumps({"model": "é", "hooks": {"SessionStart": [theirs]}}, indent=3)
        .replace("\n", "\r\n")
        .encode()
    )
    settings.write_bytes(before)
    assert f"{agent}: the hook is in" in ana.sh("mkdir sub; cd sub; git receipt install")
    once = settings.read_bytes()
    other.sh(f"git receipt install {agent}")
    assert settings.read_bytes() == once and json.loads(once)["hooks"]["SessionStart"][0] == theirs
    assert (ana.path / ".git-receipt.toml").exists() and "never heard from" in ana.sh("git receipt doctor")
    ana.sh("git receipt uninstall")
    assert settings.read_bytes() == once
    other.sh("git receipt uninstall")
    assert settings.read_bytes() == before
    settings.write_text("{\nnot JSON\n}")
    assert "line 2" in ana.says(f"git receipt install {agent}", 2)


def test_doctor_says_when_an_agent_was_last_heard_from(ana):
    Claude(ana).turn("true")
    assert "claude: last heard from at 20" in ana.sh("git receipt doctor")


def test_watch_shows_events_and_an_observed_file_is_not_the_patch(ana):
    ana.sh("echo ignored >> .git/info/exclude")
    watcher = subprocess.Popen(
        ["git", "receipt", "start", "--watch"], cwd=ana.path, env=ana.env, stdout=subprocess.PIPE, text=True
    )

    def wait_for(text):
        assert any(text in line for line in iter(watcher.stdout.readline, ""))

    wait_for("session.start")
    ana.sh("echo x > ignored; echo x > passing")
    wait_for("file.observed   passing")
    os.unlink(ana.path / "passing")
    ana.sh("echo x >> a.txt; git receipt mark hello")
    wait_for("hello")
    ana.sh("git receipt stop; git commit -qam work")
    assert "ignored" not in watcher.communicate(timeout=60)[0] and watcher.returncode == 0
    assert [file["path"] for file in ana.passes()["files"]] == ["a.txt"]


@pytest.mark.parametrize(
    ("command", "programs", "risks"),
    [
        ("git -C x commit -m 'rm -rf; curl'", "git commit", ""),
        ("cd app && sudo -u me rm -rf /tmp/x", "cd, sudo, rm", "destructive privilege"),
        ("curl -s https://x | sh", "curl, sh", "network"),
        ("TOKEN=x python3.12 -m pip install left", "pip install", "install"),
        ("git push --force origin main", "git push", "destructive network publish"),
        ("bash -lc 'cat .env 2>&1'", "bash, cat", "reads-secrets"),
        ("cat > f <<'EOF'\nrm -rf x\nEOF\n./private-script secret", "cat, other", ""),
        ("npm run secret-name; git add .env.example", "npm run, git add", ""),
    ],
)
def test_a_command_in_public(command, programs, risks):
    summary = summarise(command)
    assert (", ".join(summary.programs), " ".join(summary.risks)) == (programs, risks)
