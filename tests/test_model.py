"""Random histories in real repositories, against a model of which lines were recorded.

Every edit puts a unique word on a line that no other edit touches, so any rewrite applies cleanly and the
words in a commit's diff say exactly whose work it holds. MODEL_EXAMPLES=200 makes a long run.
"""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule
from model import FILES, LANDINGS, REWRITES, Branch, seeded

files = st.sampled_from(FILES)
clean = precondition(lambda self: not self.dirty)


class Histories(Branch):
    @initialize(hooks=st.booleans())
    def begin(self, hooks):
        self.set_up(hooks)
        self.recording = False
        self.dirty = []

    @rule(name=files)
    def edit(self, name):
        line, word = self.word()
        self.ana.edit(name, line, word)
        self.dirty.append(word)
        if not self.recording:
            self.unrecorded.add(word)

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
    @rule(how=st.sampled_from(list(REWRITES)))
    def rewrite(self, how):
        if self.commits():
            self.ana.sh(self.rewriting(how))
            self.observe()

    @clean
    @rule(how=st.sampled_from(LANDINGS))
    def land(self, how):
        self.land_branch(how)

    def finish(self):
        if not self.dirty:
            self.land_branch("squash")


TestHistories = Histories.TestCase
TestHistories.settings = seeded(examples=6, steps=20)
