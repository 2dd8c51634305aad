"""What the model tests share: a branch of unique words, its rewrites and landings, and the verdicts that it is owed."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import RuleBasedStateMachine
from world import World, numbered

FILES = ("f", "g", "h")
LANDINGS = ("squash", "rebase", "merge")
BASE = "$(git merge-base origin/main HEAD)"
EDITED = "GIT_SEQUENCE_EDITOR=\"sed -i '{}'\" git rebase -qi origin/main".format
REWRITES = {
    "rebase": "git rebase -q origin/main",
    "merge": "git merge -q --no-edit origin/main",
    "reword": 'git commit -q --amend --allow-empty -m "reworded $(git rev-parse HEAD)"',
    "reorder": EDITED("1{h;d};2G"),
    "fixup": EDITED("2s/^pick/fixup/"),
    "squash": f"git reset -q --soft {BASE}; git commit -qm squashed",
    "split": f'git reset -q {BASE}; for f in f g h; do git add -A "$f*"; '
    "git diff --cached --quiet || git commit -qm part-$f; done",
    "merge-squash": "git branch -f old; git checkout -qB work origin/main; "
    "git merge -q --squash old && git commit -qm squashed",
    "commit-tree": f"git update-ref refs/heads/work $(git commit-tree -p {BASE} -m rebuilt HEAD^{{tree}})",
}


def seeded(examples, steps):
    return settings(
        max_examples=int(os.environ.get("MODEL_EXAMPLES", examples)),
        stateful_step_count=steps,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


class Branch(RuleBasedStateMachine):
    """Ana's branch `work`. A subclass has the rules, and a `finish` that lands what they left."""

    def set_up(self, hooks=True):
        self.world = World(Path(tempfile.mkdtemp()))
        self.ana = self.world.project(hooks=hooks)
        for name in FILES:
            self.ana.write(name, numbered(name, 400))
        self.ana.commit()
        self.ana.sh("git push -q --no-verify; git checkout -qb work")
        self.lines = iter(range(3, 400, 4))
        # Words that no receipt may cover. A receipt must cover any other.
        self.unrecorded = set()
        # A recorded word loses that guarantee by sharing a commit with an unrecorded one.
        self.doubtful = set()

    def word(self):
        line = next(self.lines)
        return line, f"word{line}"

    def commits(self, options=""):
        return self.ana.sh(f"git rev-list {options} origin/main..").split()

    def changed_words(self, revisions, checkout=None):
        """Those that the diff adds, and those that it removes. A word that moves is in both."""
        diff = (checkout or self.ana).sh(f"git diff --no-renames {revisions}")
        return [set(re.findall(rf"^[{sign}](word\d+)$", diff, re.MULTILINE)) for sign in "+-"]

    def words(self, revisions, checkout=None):
        return self.changed_words(revisions, checkout)[0]

    def rewriting(self, how):
        """The script for a rewrite."""
        is_too_short = how in ("reorder", "fixup") and len(self.commits("--no-merges")) < 2
        return "git fetch -q; " + ("true" if is_too_short else REWRITES[how])

    def observe(self):
        for commit in self.commits("--no-merges"):
            words = self.words(f"{commit}^!")
            if words & (self.unrecorded | self.doubtful):
                self.doubtful |= words - self.unrecorded

    def land_branch(self, how):
        if not self.commits():
            return
        before, words = self.world.server.sh("git rev-parse main"), self.words("origin/main...HEAD")
        merged = bool(self.commits("--merges"))
        self.ana.push("-f origin work")
        self.check(self.world.clone(options="-b work"), "origin/main..")
        visitor = self.world.land("work", how)
        mixed = words & (self.doubtful | self.unrecorded)
        if how == "squash" and mixed:
            self.doubtful |= words - self.unrecorded
        # A forge's rebase over a merge or an unrecorded commit leaves work whose recorded base never landed.
        self.check(visitor, f"{before}..", promised=not (how == "rebase" and (merged or mixed)))
        self.ana.sh("git fetch -qp; git checkout -qB work origin/main")

    def check(self, checkout, revisions, promised=True):
        for commit in checkout.sh(f"git rev-list --no-merges {revisions}").split():
            added, removed = self.changed_words(f"{commit}^!", checkout)
            done = checkout.run(f"git receipt verify {commit}", code=None)
            if unrecorded := (added - removed) & self.unrecorded:
                assert done.returncode != 0, f"wrong pass of {unrecorded}\n{done.stdout}"
            elif promised and not (added | removed) & (self.doubtful | self.unrecorded):
                assert done.returncode == 0, f"lost the record of {added}\n{done.stdout}{done.stderr}"

    def teardown(self):
        if hasattr(self, "world"):
            if not sys.exception():
                self.finish()
            shutil.rmtree(self.world.root)
