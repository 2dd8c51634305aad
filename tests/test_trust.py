"""Keys, ssh-agent, retirement, revocation and vouching."""

import subprocess
import tempfile

import pytest
from forgery import Forgery
from test_forges import UPSTREAM, branch
from test_keyless import recipe
from world import POLICY, need

LAND = "git commit -qam policy; git push -q --no-verify"


@pytest.fixture
def agent(ana):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            [need("ssh-agent"), "-D", "-a", f"{folder}/socket"], stdout=subprocess.PIPE
        )
        process.stdout.readline()
        ana.env["SSH_AUTH_SOCK"] = f"{folder}/socket"
        yield
        process.terminate()
        process.communicate()


def use_ssh(ana, kind="ed25519"):
    ana.sh(
        f"ssh-keygen -q -t {kind} -N '' -f ~/id; git config user.signingKey '~/id.pub'; git receipt init --signer ssh; {LAND}"
    )


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "ecdsa -b 384", "rsa"])
def test_signing_through_ssh_agent(world, ana, agent, kind):
    use_ssh(ana, kind)
    ana.sh("ssh-add -q ~/id; rm -r ~/id ~/.config/git-receipt; git receipt doctor")
    ana.record("a.txt", 1)
    ana.push()
    visitor = world.clone()
    visitor.passes()
    assert not (world.root / "home-ana/.config/git-receipt").exists()
    if kind != "ecdsa -b 384":
        need("cosign")
        visitor.write("key.pem", ana.sh("git receipt key --pem"))
        visitor.sh(recipe(0, 2))


def test_an_absent_key_gives_an_unsigned_receipt_that_is_signed_later(ana, agent):
    use_ssh(ana)
    assert "unsigned" in ana.says(
        "git receipt start; echo x >> a.txt; git commit -qam work", SSH_AUTH_SOCK="/nowhere"
    )
    ana.fails("signature", "unsigned")
    assert "ssh-add" in ana.says("git receipt sign", 2)
    assert "ssh-add" in ana.sh("git receipt doctor", 1)
    ana.sh("ssh-add -q ~/id; git receipt sign")
    ana.passes()


def test_rotation_keeps_landed_work_and_refuses_backdating(world, ana):
    old, landed = ana.sh("git receipt key"), ana.record("a.txt", 1)
    ana.add_policy(bottom="# kept\n")
    ana.sh("git receipt key rotate 2>&1 >/dev/null | grep '^  git' | sh -e; " + LAND)
    assert "# kept" in ana.read(POLICY) and "retired" in ana.sh("git receipt trust")
    assert [signer["key"] == old for signer in ana.json("trust list", "trust")["signers"]] == [True, False]
    ana.record("a.txt", 2)
    ana.push()
    visitor = world.clone()
    visitor.passes()
    visitor.passes(landed)
    ana.sh("rm ~/.config/git-receipt/keys/002.key")
    ana.env |= dict.fromkeys(("GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"), "2020-01-01T00:00:00Z")
    ana.record("a.txt", 3)
    ana.fails("signature", "retired")
    ana.record("a.txt", 4)
    ana.push()
    forgery = Forgery(ana)
    forgery.manifest["sealed_at"] = "2020-01-01T00:00:00.000Z"
    forgery.store().fails("signature", "retired", "--offline")


def test_a_retirement_in_the_future_changes_nothing_yet(ana):
    ana.add_policy(bottom="retired = 2999-01-01\n")
    ana.sh(LAND)
    ana.record("a.txt", 1)
    ana.passes()
    ana.push()
    ana.passes()


def test_revocation_fails_everything(world, ana):
    landed = ana.record("a.txt", 1)
    ana.push()
    assert "backdate" in ana.says("git receipt trust revoke ana@example.com --at 2030-01-01", 2)
    ana.sh("git receipt trust revoke ana@example.com; " + LAND)
    assert world.clone().fails("signature", "revoked", landed)["grade"] == "unverified"


def test_a_failure_prints_the_command_that_mends_it(world, ana):
    ben = world.clone("ben")
    ben.record("a.txt", 1)
    ben.push()
    ana.sh("git pull -q")
    ana.sh(ana.sh("git receipt verify", 1).rpartition("lands the edit: ")[2] + "; " + LAND)
    assert ana.passes("HEAD^")["layers"]["signature"]["signer"] == "ben@example.com"


def test_import_from_allowed_signers(world, ana):
    keys = [world.folder(f"p{n}").sh("git receipt key") for n in range(7)]
    lines = [
        "\ufeff  # a comment",
        "   ",
        f"one@example.com,alias@example.com {keys[0]} a comment",
        f'two@example.com namespaces="file,git",valid-before="20260101Z" {keys[1]}',
        f'three@example.com namespaces="file" {keys[2]}',
        f"*@example.com {keys[3]}",
        f"ca@example.com cert-authority {keys[4]}",
        f'later@example.com valid-after="29990101" {keys[5]}',
        f'bad@example.com valid-before="2026" {keys[6]}',
        "nonsense",
    ]
    ana.write("../allowed", "\r\n".join(lines))
    said = ana.says("git config gpg.ssh.allowedSignersFile ../allowed; git receipt trust import")
    assert [f"line {n} " in said for n in range(3, 11)] == [True, False] + [True] * 6
    assert "without alias@example.com" in said
    added = [(s["name"], s["key"], s["retired"]) for s in ana.json("trust")["pending"]]
    assert added == [("one@example.com", keys[0], None), ("two@example.com", keys[1], "2026-01-01T00:00:00Z")]


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
def test_no_line_of_a_signers_file_is_dropped_silently(world, ana, ending):
    one, two, three = (world.folder(f"p{n}").sh("git receipt key") for n in range(3))
    lines = [
        "# a comment",
        f"one@example.com {one}",
        f"\ufefftwo@example.com {two}",
        f"other@example.com {one}",
        f'two@example.com valid-before="20260101Z" {two}',
        f"three@example.com {three} four@example.com {one}",
        "five@example.com ssh-ed25519 AAAAcut",
    ]
    ana.write("../allowed", ending.join(lines))
    said = ana.run("git receipt trust import ../allowed").stderr.splitlines()
    assert [line.split()[2] for line in said] == ["4", "5", "6", "7"]
    assert "as one@example.com" in said[0] and "trust retire --at 2026-01-01" in said[1]
    assert [signer["name"] for signer in ana.json("trust")["pending"]] == [
        "one@example.com",
        "two@example.com",
    ]
    ana.write("../two.pub", f"{three}{ending}{one}{ending}")
    assert "more than one key" in ana.says("git receipt trust add three ../two.pub", 2)


@pytest.mark.parametrize(
    "loss", ["rm -r ~/.config/git-receipt", "git receipt key rotate; rm ~/.config/git-receipt/keys/002.key"]
)
def test_a_missing_key_is_announced_once_by_the_hook_that_replaces_it(ana, loss):
    ana.sh(f"git receipt start; {loss}")
    said = [ana.run("echo x >> a.txt; git commit -qam more").stderr for _ in range(2)]
    assert [text.count("signing key") for text in said] == [1, 0]
    if "rotate" not in loss:
        assert "does not trust your key" in ana.says("git receipt doctor", 1)


def review(reviewer, what="origin/main..origin/work"):
    reviewer.sh(f"git fetch -q; git receipt vouch {what}; git receipt push")


def vouchers(result):
    return [vouch["signer"] for vouch in result["vouched"]]


@pytest.mark.parametrize("how", ["squash", "rebase", "merged-main", "resolved-conflict", "author-rebased"])
def test_a_vouch_follows_the_change(world, how):
    ana = world.project(policy="require_vouch = true\n")
    ben = world.colleague(ana)
    branch(ana)
    world.upstream(UPSTREAM)
    if how == "merged-main":
        ana.sh("git pull -q --no-rebase origin main; git push -q")
    if how == "resolved-conflict":
        world.upstream("sed -i 's/^a line 10$/theirs/' a.txt")
        ana.sh("git receipt start; git pull -q --no-rebase origin main || git checkout -q --ours a.txt")
        ana.sh("git commit -qa --no-edit; git push -q")
    ana.sh("git receipt vouch origin/main..; git receipt push")
    assert ana.report("origin/main..")["commits"][0]["unmet"] == ["require_vouch"]
    review(ben)
    if how == "author-rebased":
        ana.sh("git pull -q --rebase origin main; git push -qf")
    visitor = world.land("work", "rebase" if how == "rebase" else "squash")
    assert vouchers(visitor.passes()) == ["ana@example.com", "ben@example.com"]
    assert "ben@example.com at 20" in visitor.sh("git receipt verify") and "ben@example.com" in visitor.sh(
        "git receipt show"
    )


@pytest.mark.parametrize("script", ["git commit -qa --amend --no-edit", "git commit -qam more"])
def test_a_vouch_does_not_follow_an_edit(world, script):
    ana = world.project(policy="require_vouch = true\n")
    ben = world.colleague(ana)
    branch(ana)
    review(ben)
    ana.sh(f"git receipt start; echo x >> a.txt; {script}; git push -qf")
    (result,) = world.land("work").report()["commits"]
    assert (result["ok"], result["grade"], result["vouched"]) == (False, "verified", [])


def test_a_vouch_covers_an_unrecorded_commit_and_a_strangers(world, ana):
    eve = world.clone("eve")
    eve.sh("git checkout -qb work")
    eve.plain("a.txt", 10)
    eve.record("a.txt", 20)
    eve.sh("git push -q origin work; git receipt vouch origin/main..; git receipt push")
    assert [vouchers(result) for result in eve.report("origin/main..")["commits"] if not result["ok"]] == [
        [],
        [],
    ]
    review(ana)
    world.upstream(UPSTREAM)
    result = world.land("work").passes(grade="partial")
    assert (result["files"][0]["origin"], vouchers(result)) == ("outside", ["ana@example.com"])
