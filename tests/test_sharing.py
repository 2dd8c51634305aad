"""What a push sends to readers, as the real `age` program opens it."""

import json
import re
import subprocess

import pytest
from agent import Claude
from world import POLICY, need

GATE = '[gates.test]\nrun = "printf GATE; echo OUTPUT"\n'


class Team:
    """Ana works with an agent, and the policy lists two auditors as readers."""

    def __init__(self, world, policy=""):
        self.world, self.ana = world, world.project(policy=policy)
        self.keys = {name: self._key(name) for name in ("first", "second")}
        self.ana.sh("git receipt install claude")
        self.set_readers(self.ana, "first", "second")
        self.ana.sh("git checkout -qb work")
        self.claude = Claude(self.ana)

    def _key(self, name):
        self.ana.sh(f"{need('age-keygen')} -o ../{name}.key")
        return self.ana.sh(f"age-keygen -y ../{name}.key")

    def set_readers(self, clone, *names):
        rest = re.sub(r"\Areaders = .*\n", "", clone.read(POLICY))
        clone.write(POLICY, f"readers = {json.dumps([self.keys[name] for name in names])}\n{rest}")
        clone.sh("git commit -qam readers; git push -q")

    def accept(self, name=None):
        self.ana.sh(f"git receipt readers accept --yes {self.keys.get(name, '')}")

    def turn(self, name, *commands):
        self.claude.prompt(f"{name}PROMPT")
        for command in commands:
            self.claude.bash(f"{command} # {name}COMMAND")
        self.claude.stop(f"{name}ANSWER")

    def files(self):
        listed = self.world.server.sh("git rev-list --objects --glob=refs/receipts")
        return [line.split()[0] for line in listed.splitlines() if line.endswith(".age")]

    def read_by(self, name):
        """The markers in each file that this key opens."""
        script = 'git cat-file blob "$1" | age -d -i "$2"'
        key = self.world.root / f"{name}.key"
        opened = (
            subprocess.run(
                ["sh", "-c", script, "-", blob, key],
                cwd=self.world.origin,
                env=self.ana.env,
                capture_output=True,
            )
            for blob in self.files()
        )
        return sorted(
            re.findall(
                r"[A-Z]*(?:PROMPT|ANSWER|COMMAND|OUTPUT)", b"".join(done.stdout for done in opened).decode()
            )
        )


@pytest.fixture
def team(world):
    return Team(world)


def whole(*names):
    return sorted(f"{name}{part}" for name in names for part in ("PROMPT", "COMMAND", "ANSWER"))


def kept_here(checkout):
    return b"".join(path.read_bytes() for path in checkout.path.glob(".git/receipt/**/*") if path.is_file())


def test_readers_get_the_detail_and_the_remote_holds_no_plain_text(world):
    team = Team(world, GATE)
    team.accept()
    team.turn("A", "echo x >> a.txt")
    team.claude.prompt("use password=hunter2hunter2").stop()
    team.ana.sh("git commit -qam work; git push -q")
    assert team.read_by("first") == team.read_by("second") == sorted([*whole("A"), "GATEOUTPUT"])
    assert not re.search(rb"APROMPT|AANSWER|ACOMMAND|GATEOUTPUT|hunter2", world.published())
    assert b"hunter2" not in kept_here(team.ana)
    world.land("work").passes()


def test_a_policy_edit_alone_keeps_and_sends_nothing(team):
    team.turn("A", "echo x >> a.txt")
    team.ana.sh("git commit -qam work; git push -q")
    assert team.files() == [] and not re.search(rb"APROMPT|AANSWER", kept_here(team.ana))


def test_consent_covers_only_later_turns(team):
    team.claude.prompt("APROMPT")
    team.accept("first")
    team.claude.bash("echo x >> a.txt # ACOMMAND").stop("AANSWER")
    team.turn("B", "echo x >> b.txt")
    team.accept("second")
    team.turn("C", "echo x >> c.txt")
    team.ana.sh("git commit -qam work; git push -q")
    assert (team.read_by("first"), team.read_by("second")) == (whole("B", "C"), whole("C"))


def test_accepting_again_releases_no_earlier_turn(team):
    team.accept()
    team.turn("A", "echo x >> a.txt")
    team.ana.sh("git receipt readers decline")
    team.accept("first")
    team.ana.sh("git commit -qam work; git push -q")
    assert team.files() == []


def test_a_reader_who_was_removed_since_the_last_fetch_gets_nothing(world, team):
    team.accept()
    team.turn("A", "echo x >> a.txt")
    team.set_readers(world.clone(), "first")
    team.ana.sh("git commit -qam work; git push -q")
    assert (team.read_by("first"), team.read_by("second")) == (whole("A"), [])


def test_nothing_of_an_unpushed_branch_goes(team):
    team.accept()
    team.ana.sh("git checkout -qb secret")
    team.turn("SECRET", "echo x >> b.txt", "git commit -qam secret")
    team.turn("IDLE", "true")
    team.turn("THROWN", "echo y >> c.txt")
    team.ana.sh("git checkout -qf work")
    team.turn("PLAN", "true")
    team.turn("A", "echo x >> a.txt")
    team.ana.sh("git commit -qam work; git checkout -q secret")
    team.turn("LATE", "true")
    team.claude.end()
    team.ana.sh("git push -q origin work")
    assert team.read_by("first") == whole("PLAN", "A")


def test_no_commit_repeats_the_detail_of_earlier_ones(team):
    team.accept()
    team.ana.sh("git receipt start")
    for name in "ABC":
        team.turn(name, "echo x >> a.txt", "echo y >> b.txt")
        team.ana.sh("git commit -qm first a.txt; git push -q; git commit -qam second; git push -q")
    team.ana.sh("git rebase -qf main; git push -qf")
    assert team.read_by("first") == sorted([*whole(*"ABC"), "ACOMMAND", "BCOMMAND", "CCOMMAND"])


def test_the_answer_follows_an_agents_own_push(team):
    team.accept()
    team.turn("A", "echo x >> a.txt; git commit -qam work; git push -q")
    assert team.read_by("first") == whole("A")


def test_a_turn_that_began_elsewhere_has_its_prompt_and_an_answer_comes_from_the_log(world, team):
    team.accept()
    claude = Claude(team.ana, cwd=world.root).prompt("APROMPT")
    claude.bash(f"cd {team.ana.path} && echo x >> a.txt # ACOMMAND").request(
        {"type": "text", "text": "AANSWER"}
    )
    claude.fire("Stop")
    team.ana.sh("git commit -qam work; git push -q")
    assert team.read_by("first") == whole("A")


def left_out(team, marker):
    """The command that a dry run gives for leaving out the turn with this marker."""
    sections = team.ana.sh("git receipt push --dry-run").split("\n\n")
    return next(re.search("git receipt forget .*", section)[0] for section in sections if marker in section)


def test_a_dry_run_shows_it_all_and_a_turn_can_be_left_out(world, team):
    team.accept()
    team.turn("A", "echo x >> a.txt")
    other = Claude(team.ana).prompt("BPROMPT")
    team.turn("C", "echo x >> c.txt")
    other.bash("echo x >> b.txt # BCOMMAND").stop("BANSWER")
    team.ana.commit()
    shown = team.ana.sh("git receipt push --dry-run")
    assert all(marker in shown for marker in whole(*"ABC")) and team.files() == []
    team.ana.sh(f"{left_out(team, 'BPROMPT')}; git push -q")
    assert team.read_by("first") == whole("A", "C") and b"BANSWER" not in kept_here(team.ana)
    world.clone(options="-b work").passes()


@pytest.mark.parametrize("what", ["turn", "receipt"])
def test_forget_purges_what_was_sent(world, team, what):
    team.accept()
    team.turn("A", "echo x >> a.txt")
    team.ana.sh("git commit -qam first; git push -q")
    team.turn("B", "echo x >> b.txt")
    team.ana.commit()
    command = left_out(team, "BPROMPT")
    team.ana.push()
    team.ana.sh(command if what == "turn" else f"git receipt forget {team.ana.passes()['receipts'][0]}")
    team.ana.sh("git receipt push")
    assert team.read_by("first") == whole("A") and b"BPROMPT" not in kept_here(team.ana)


def test_forget_names_what_is_no_turn(team):
    assert "names no turn" in team.ana.says("git receipt forget 0123abcd#1", 2)


def test_receipts_go_alone_while_the_readers_cannot_be_told(world, team):
    team.accept()
    team.turn("A", "echo x >> a.txt")
    world.upstream(f"echo 'readers = 1' > {POLICY}")
    assert "no private detail was sent" in team.ana.says("git commit -qam work; git push -q")
    assert team.files() == [] and team.ana.head.encode() in world.published()
    world.upstream(f"git checkout HEAD~ -- {POLICY}")
    team.ana.sh("git push -q")
    assert team.read_by("first") == whole("A")
