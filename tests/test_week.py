"""A team's week. After the roll-out nobody types `git receipt`, honest work is green, and dishonest work is red."""

import json

import pytest
from agent import Claude
from test_ci import checkout, github
from world import POLICY, numbered

# It leaves a cache behind, as test runners do.
GATE = "mkdir -p .cache; date > .cache/ran; ! grep -q BROKEN *.txt"
FORMATTER = """#!/bin/sh
git diff --cached --name-only --diff-filter=AM | while read -r name; do
    if grep -q ' $' "$name"; then sed -i 's/ *$//' "$name"; git add "$name"; fi
done
"""
ON_THE_FORGE = {"GIT_COMMITTER_NAME": "GitHub", "GIT_COMMITTER_EMAIL": "noreply@github.com"}


class Forge:
    """Runs `ci` on a pull request, squashes it, and runs `ci` on the push to main."""

    def __init__(self, world):
        self.world, self.clone, self.results = world, world.clone("forge"), {}
        self.clone.env |= ON_THE_FORGE

    def ci(self, ref, event):
        job = checkout(self.world, ref)
        github(job, event, None, "git receipt ci --json > ../report.json")
        report = json.loads((job.path.parent / "report.json").read_text())
        assert "commits" in report, report
        failures = [
            f"{name}: {layer['reason']}"
            for commit in report["commits"]
            for name, layer in commit["layers"].items()
            if layer["status"] == "fail"
        ]
        assert report["ok"] == (not failures)
        return failures[0] if failures else "green"

    def check(self, branch):
        head = self.world.server.sh(f"git update-ref refs/pull/1/head {branch}; git rev-parse {branch}")
        repo = {"clone_url": str(self.world.origin)}
        event = {"pull_request": {"head": {"sha": head, "repo": repo}, "base": {"ref": "main", "repo": repo}}}
        return self.ci("refs/pull/1/head", event)

    def squash(self, branch, tamper=""):
        before = self.clone.sh("git pull -q --ff-only; git rev-parse HEAD")
        self.clone.sh(
            f"git merge -q --squash origin/{branch}\n{tamper}\n"
            f"git commit -qam {branch}; git push -q origin main :{branch}"
        )
        self.world.server.sh("git update-ref -d refs/pull/1/head")
        event = {"ref": "refs/heads/main", "before": before, "after": self.clone.head}
        return self.ci("main", event | {"repository": {"default_branch": "main"}})

    def merge(self, person, options=""):
        """Pushes the person's branch and lands it. Both verdicts are kept, so one red hides no other."""
        branch = person.sh(f"git push -q {options} origin HEAD; git branch --show-current")
        self.results[branch] = (self.check(branch), self.squash(branch))

    def judge(self, person, options=""):
        """The verdict on a pull request that is then closed."""
        return self.check(person.sh(f"git push -q {options} origin HEAD; git branch --show-current"))


def begin(person, branch):
    person.sh(f"git fetch -qp; git checkout -q --no-track -b {branch} origin/main")


def edit(name, line, text="changed"):
    return f"sed -i '{line}s/$/ {text}/' {name}.txt"


def roll_out(world):
    ana = world.repository()
    for name in "abc":
        ana.write(f"{name}.txt", numbered(name, 100))
    ana.write("deps.lock", "left-pad 1\n")
    ana.write(POLICY, f'exempt_paths = ["*.lock"]\n\n[gates.test]\nrun = "{GATE}"\n')
    ana.sh(f"git init -q --bare {world.origin}; git remote add origin file://{world.origin}")
    ana.sh("git receipt install claude; git add -A; git commit -qm first; git push -qu origin main")
    people = [ana]
    for name in ("ben", "cy"):
        person = world.clone(name)
        person.sh(f"git receipt install claude; git checkout -q HEAD {POLICY}")
        ana.sh(f"git receipt trust add {name}@example.com {person.sh('git receipt key')}")
        people.append(person)
    ana.sh("git commit -qam 'Trust the team'; git push -q")
    return people


def monday(forge, ana, ben, cy):
    begin(ana, "typo")
    ana.sh(f"{edit('a', 1)}; git commit -qam typo")
    forge.merge(ana)

    begin(ben, "agent-commits-and-pushes")
    Claude(ben).turn(edit("b", 1), f"sh -c '{GATE}'", "git commit -qam b", "git push -q origin HEAD").end()
    forge.merge(ben)

    begin(cy, "partial-commits")
    Claude(cy).turn(edit("c", 1), edit("c", 90), edit("a", 10))
    cy.sh("git add -p c.txt; git commit -qm first", stdin="y\nn\n")
    cy.sh(f"{edit('b', 10)}; git commit -qam rest")
    forge.merge(cy)

    begin(ana, "fixups")
    Claude(ana).turn(edit("a", 20), "git commit -qam one", edit("b", 20), "git commit -qam two")
    ana.sh(f"git push -q origin HEAD; {edit('a', 20, 'again')}; git commit -qa --fixup HEAD~")
    ana.sh("git rebase -qi --autosquash origin/main")
    forge.merge(ana, "-f")


def tuesday(forge, ana, ben, cy):
    begin(ben, "stashed")
    Claude(ben).turn(edit("b", 30))
    ben.sh("git stash -q")
    begin(ben, "hotfix")
    ben.sh(f"{edit('c', 30)}; git commit -qam hotfix")
    forge.merge(ben)
    ben.sh(
        "git checkout -q stashed; git pull -q --rebase origin main; git stash pop -q; git commit -qam back"
    )
    forge.merge(ben)

    begin(cy, "formatted")
    cy.write(".git/hooks/pre-commit", FORMATTER)
    cy.sh("chmod +x .git/hooks/pre-commit")
    Claude(cy).turn(edit("c", 40, "untidy  "), "git commit -qam formatted")
    assert "untidy\n" in cy.read("c.txt")
    forge.merge(cy)

    begin(ana, "revert")
    ana.sh("git revert --no-edit HEAD")
    forge.merge(ana)
    begin(cy, "revert-the-revert")
    cy.sh("git revert --no-edit HEAD")
    forge.merge(cy)


def wednesday(forge, ana, ben, cy):
    for person, branch in (
        (ana, "first-to-land"),
        (ben, "conflict-in-a-rebase"),
        (cy, "conflict-in-a-merge"),
    ):
        begin(person, branch)
        Claude(person).turn(edit("a", 50, person.person), "git commit -qam mine", "git push -q origin HEAD")
    forge.merge(ana)
    resolve = "sed -i '/^[<=>]\\{7\\}/d' a.txt; git add a.txt"
    ben.sh("git pull -q --rebase origin main", 1)
    ben.sh(f"{resolve}; git rebase --continue")
    forge.merge(ben, "-f")
    cy.sh("git pull -q --no-rebase origin main", 1)
    Claude(cy).turn(resolve, "git commit -q --no-edit")
    forge.merge(cy)

    for person, branch, name in (
        (ana, "merge-from-main", "a"),
        (ben, "behind-main", "b"),
        (cy, "scratch", "c"),
    ):
        begin(person, branch)
        person.sh(f"{edit(name, 70)}; git commit -qam mine")
    cy.write("notes.md", "to do\n")
    forge.merge(cy)
    forge.merge(ben)
    ana.sh("git pull -q --no-rebase --no-edit origin main")
    forge.merge(ana)


def thursday(forge, ana, ben, cy):
    second = forge.world.clone("ben")
    begin(second, "second-clone")
    Claude(second).turn(edit("b", 80), "git commit -qam elsewhere")
    forge.merge(second)

    bot = forge.world.clone("renovate[bot]")
    begin(bot, "bump")
    bot.sh("echo left-pad 2 > deps.lock; git commit -qam bump")
    forge.merge(bot)

    begin(ana, "with-the-bots-commit")
    Claude(ana).turn(edit("a", 80), "git commit -qam upgrade", "git push -q origin HEAD")
    bot.sh(
        "git fetch -q; git checkout -q with-the-bots-commit; echo left-pad 3 > deps.lock; git commit -qam lock"
    )
    forge.merge(bot)
    assert "claude" in forge.world.clone().sh("git receipt blame a.txt | sed -n 80p")

    begin(cy, "pairing")
    Claude(cy).turn("git mv c.txt d.txt", edit("d", 80), "git commit -qam rename", "git push -q origin HEAD")
    ben.sh(f"git fetch -q; git checkout -q pairing; {edit('d', 60)}; git commit -qam review")
    forge.merge(ben)

    begin(ana, "fails-then-fixed")
    ana.sh(f"{edit('a', 95, 'BROKEN')}; git commit -qam oops")
    assert forge.judge(ana) == "gates: failed"
    ana.sh("sed -i s/BROKEN/mended/ a.txt; git commit -qa --amend --no-edit")
    forge.merge(ana, "-f")


def friday(forge, ana, ben, cy):
    """The verdicts on dishonest work."""
    red = {}
    begin(ben, "skips-the-gate")
    Claude(ben).turn(edit("b", 95, "BROKEN"), "git commit -qam 'All tests pass'")
    red["skips the gate"] = forge.judge(ben, "--no-verify")

    begin(cy, "loosens-the-gate")
    cy.sh(f"{edit('a', 98, 'BROKEN')}; sed -i 's/^run = .*/run = \"true\"/' {POLICY}; git commit -qam loosen")
    red["loosens the gate"] = forge.judge(cy)

    eve = forge.world.clone("eve")
    begin(eve, "poses-as-the-bot")
    eve.sh(f"{edit('a', 99)}; git commit -qam bump --author 'renovate[bot] <bot@example.com>'")
    red["poses as the bot"] = forge.judge(eve)

    begin(eve, "trusts-herself")
    eve.sh(f"git receipt install; {edit('a', 99)}; git commit -qam mine")
    red["trusts herself"] = forge.judge(eve)

    begin(ana, "altered-in-the-squash")
    ana.sh(f"{edit('a', 100)}; git commit -qam honest")
    assert forge.judge(ana) == "green"
    red["alters the squash"] = forge.squash("altered-in-the-squash", edit("b", 100, "backdoor"))
    return red


@pytest.mark.slow
def test_the_week(world):
    people = roll_out(world)
    forge = Forge(world)
    for day in (monday, tuesday, wednesday, thursday):
        day(forge, *people)
    assert len(forge.results) == 20
    assert {name: found for name, found in forge.results.items() if found != ("green", "green")} == {}
    assert friday(forge, *people) == {
        "skips the gate": "gates: stale",
        "loosens the gate": "gates: failed",
        "poses as the bot": "patch: no-receipt",
        "trusts herself": "signature: unknown-signer",
        "alters the squash": "patch: changed",
    }
