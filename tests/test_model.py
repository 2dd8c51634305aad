"""Random histories in real repositories, against a model of which lines were recorded.

Every edit puts a unique word on a line that no other edit touches, so any rewrite applies cleanly and the
words in a commit's diff say exactly whose work it holds. MODEL_EXAMPLES=200 makes a long run.
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from world import World, numbered

FILES = ("f", "g", "h")
files = st.sampled_from(FILES)
clean = precondition(lambda self: not self.dirty)


class Histories(RuleBasedStateMachine):
    @initialize(hooks=st.booleans())
    def begin(self, hooks):
        self.world = World(Path(tempfile.mkdtemp()))
        self.ana = self.world.project(hooks=hooks)
        for name in FILES:
            self.ana.write(name, numbered(name, 400))
        self.ana.commit()
        self.ana.sh("git push -q --no-verify; git checkout -qb work")
        self.lines = iter(range(3, 400, 4))
        self.recording = False
        self.dirty = []
        # Words that a receipt must cover, and words that none may.
        self.recorded, self.unrecorded = set(), set()
        # A recorded word loses that guarantee by sharing a commit with an unrecorded one.
        self.doubtful = set()

    def word(self):
        line = next(self.lines)
        return line, f"word{line}"

    @rule(name=files)
    def edit(self, name):
        line, word = self.word()
        self.ana.edit(name, line, word)
        self.dirty.append(word)
        (self.recorded if self.recording else self.unrecorded).add(word)

    @precondition(lambda self: self.dirty)
    @rule()
    def commit(self):
        self.ana.commit()
        self.dirty = []
        self.observe()

    @rule(name=files)
    def edit_and_commit(self, name):
        self.edit(name)
        self.commit()

    @rule(name=files)
    def record(self, name):
        if not self.recording:
            self.start()
        self.edit_and_commit(name)

    @precondition(lambda self: not self.recording)
    @rule()
    def start(self):
        self.ana.sh("git receipt start")
        self.recording = True
        # The baseline names what is dirty, and a receipt then covers it as pre-existing.
        self.doubtful |= self.unrecorded.intersection(self.dirty)
        self.unrecorded -= set(self.dirty)

    @precondition(lambda self: self.recording)
    @rule()
    def stop(self):
        self.ana.sh("git receipt stop")
        self.recording = False

    @rule(name=files)
    def move_main(self, name):
        line, word = self.word()
        self.world.upstream(f"sed -i '{line}s/.*/{word}/' {name}")
        self.unrecorded.add(word)

    @precondition(lambda self: self.dirty and self.commits())
    @rule()
    def amend(self):
        if self.ana.sh("git rev-list --merges -n1 HEAD^!"):
            # An evil merge: outside a session nothing may cover it, and its squash is not promised.
            self.doubtful |= self.words("origin/main...HEAD") | set(self.dirty)
        self.ana.sh("git commit -qa --amend --no-edit")
        self.dirty = []
        self.observe()

    @clean
    @rule(
        how=st.sampled_from(
            [
                "rebase",
                "merge",
                "reword",
                "reorder",
                "fixup",
                "squash",
                "split",
                "merge-squash",
                "commit-tree",
            ]
        )
    )
    def rewrite(self, how):
        commits = self.commits()
        if not commits:
            return
        base = "$(git merge-base origin/main HEAD)"
        edited = "GIT_SEQUENCE_EDITOR=\"sed -i '{}'\" git rebase -qi origin/main".format
        several = len(self.commits("--no-merges")) > 1
        self.ana.sh(
            "git fetch -q\n"
            + {
                "rebase": "git rebase -q origin/main",
                "merge": "git merge -q --no-edit origin/main",
                "reword": f"git commit -q --amend -m 'reworded {next(self.world.serial)}'",
                "reorder": edited("1{h;d};2G") if several else "true",
                "fixup": edited("2s/^pick/fixup/") if several else "true",
                "squash": f"git reset -q --soft {base}; git commit -qm squashed",
                "split": f"git reset -q {base}; for f in $(git diff --name-only); do git commit -qm part-$f $f; done",
                "merge-squash": "old=$(git rev-parse HEAD); git branch -f old; git checkout -qB work origin/main\n"
                "git merge -q --squash old; git commit -qm squashed",
                "commit-tree": f"git update-ref refs/heads/work $(git commit-tree -p {base} -m rebuilt HEAD^{{tree}})",
            }[how]
        )
        self.observe()

    @clean
    @rule(how=st.sampled_from(["squash", "rebase", "merge"]))
    def land(self, how):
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

    def commits(self, options=""):
        return self.ana.sh(f"git rev-list {options} origin/main..").split()

    def words(self, revisions, checkout=None):
        return set(
            re.findall(r"^\+(word\d+)$", (checkout or self.ana).sh(f"git diff {revisions}"), re.MULTILINE)
        )

    def observe(self):
        for commit in self.commits("--no-merges"):
            words = self.words(f"{commit}^!")
            if words & (self.unrecorded | self.doubtful):
                self.doubtful |= words - self.unrecorded

    def check(self, checkout, revisions, promised=True):
        for commit in checkout.sh(f"git rev-list --no-merges {revisions}").split():
            words = self.words(f"{commit}^!", checkout)
            done = checkout.run(f"git receipt verify {commit}", code=None)
            if words & self.unrecorded:
                assert done.returncode != 0, f"wrong pass of {words & self.unrecorded}\n{done.stdout}"
            elif promised and not words & self.doubtful:
                assert done.returncode == 0, f"lost the record of {words}\n{done.stdout}{done.stderr}"

    def teardown(self):
        if hasattr(self, "world"):
            if not self.dirty and not sys.exception():
                self.land("squash")
            shutil.rmtree(self.world.root)


TestHistories = Histories.TestCase
TestHistories.settings = settings(
    max_examples=int(os.environ.get("MODEL_EXAMPLES", "6")),
    stateful_step_count=20,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
