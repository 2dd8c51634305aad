"""Random work by two agents, a person and a stranger in a clone after `install`, against a model of who wrote what.

Every edit puts a block of two unique lines where no other edit goes, so a line's text says whose it is wherever it
has been moved. Each turn's requests take a power of four in tokens, so a sum says how often each was paid for.
"""

import json
import re

from agent import Claude
from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule
from model import BASE, FILES, LANDINGS, REWRITES, Branch, seeded
from world import NO_HOOKS

SONNET, OPUS, PERSON = "claude-sonnet-4-5", "claude-opus-4-5", "between-turns"
COMMITS = {
    "plain": "git commit -qm {}",
    "hooks-off": NO_HOOKS + " commit -qm {}",
    "commit-tree": "git update-ref HEAD $(git commit-tree -p HEAD -m {} $(git write-tree))",
    "amend": "git commit -q --amend --allow-empty -m {}",
}
TAKES = {
    "pick": "git cherry-pick origin/theirs",
    "pick-with-hooks-off": f"{NO_HOOKS} cherry-pick origin/theirs",
    "squash": "git merge -q --squash origin/theirs && git commit -qm taken",
    "squash-with-hooks-off": f"git merge -q --squash origin/theirs && {NO_HOOKS} commit -q --no-edit",
}

files = st.sampled_from(FILES)
people = st.sampled_from([PERSON, SONNET, PERSON, OPUS])
routes = st.sampled_from(list(COMMITS))


class CountedClaude(Claude):
    """A turn's first request takes `tokens` in, and its answer takes as many out."""

    tokens = 0

    def write_log(self, kind, message, **fields):
        if kind == "assistant":
            is_answer = message["content"][0]["type"] == "text"
            counts = (0, self.tokens) if is_answer else (self.tokens, 0)
            message["usage"] = dict(zip(("input_tokens", "output_tokens"), counts, strict=True))
        super().write_log(kind, message, **fields)


class AlwaysOn(Branch):
    @initialize()
    def begin(self):
        self.set_up()
        self.first = self.ana.head
        self.ana.sh("git receipt install claude")
        self.agents = {model: CountedClaude(self.ana, model) for model in (SONNET, OPUS)}
        self.turns = 0
        self.writers = {}
        self.stashes = 0

    def do(self, who, script):
        if who == PERSON:
            self.ana.sh(script)
        else:
            self.agents[who].tokens = 4**self.turns
            self.turns += 1
            self.agents[who].turn(script)

    def attempt(self, who, script):
        """Moves and renames can make git conflict, and then the attempt is given up."""
        undo = f"git rebase --abort 2>/dev/null || git reset -q --hard {self.ana.head}"
        self.do(who, f"if ! {{ {script}; }}; then {undo}; fi")
        self.observe()

    def path(self, name):
        """A file keeps its first letter through renames."""
        return next(self.ana.path.glob(f"{name}*")).name

    def writing(self, name, word=None):
        """The script that writes a block in an unused place, and the block's word."""
        line, new_word = self.word()
        word = word or new_word
        return f"sed -i '/^{name} line {line}$/a {word}\\nand {word}' {name}*", word

    def is_dirty(self):
        return bool(self.ana.sh("git --no-optional-locks status --porcelain"))

    def committing(self, route):
        if route == "amend" and self.ana.head not in self.commits("--no-merges"):
            route = "plain"
        return "git add -A; " + COMMITS[route].format(f"change-{next(self.world.serial)}")

    @rule(who=people, name=files)
    def edit(self, who, name):
        script, word = self.writing(name)
        self.writers[word] = who
        self.do(who, script)

    @rule(who=people, name=files, route=routes)
    def edit_and_commit(self, who, name, route):
        script, word = self.writing(name)
        self.writers[word] = who
        self.do(who, f"{script}; {self.committing(route)}")
        self.observe()

    @rule(who=people, route=routes)
    def commit(self, who=PERSON, route="plain"):
        if self.is_dirty():
            self.do(who, self.committing(route))
            self.observe()

    @rule(who=people, name=files)
    def commit_one_file(self, who, name):
        self.do(who, f"git add -A '{name}*'; git diff --cached --quiet || git commit -qm one-file '{name}*'")
        self.observe()

    @rule(who=people)
    def uncommit(self, who):
        if self.ana.head in self.commits("--no-merges"):
            self.do(who, "git reset -q HEAD^")

    @rule(who=people)
    def stash(self, who):
        if self.is_dirty():
            self.do(who, "git add -A; git stash -q")
            self.stashes += 1

    @precondition(lambda self: self.stashes)
    @rule(who=people)
    def pop(self, who):
        self.commit()
        self.do(who, "git stash pop -q || { git reset -q --hard; git stash drop -q; }")
        self.stashes -= 1
        for name in FILES:
            assert len(list(self.ana.path.glob(f"{name}*"))) == 1

    @rule(who=people, name=files)
    def rename(self, who, name):
        self.do(who, f"mv {self.path(name)} {name}{next(self.world.serial)}")

    @precondition(lambda self: self.writers)
    @rule(who=people, name=files, index=st.integers(0, 5))
    def move_block(self, who, name, index):
        added, removed = self.changed_words(BASE)
        words = sorted(self.writers.keys() & (added - removed))
        if words:
            script, word = self.writing(name, words[index % len(words)])
            self.do(who, f"sed -i '/{word}$/d' [fgh]*; {script}")

    @rule(name=files)
    def move_main(self, name):
        script, word = self.writing(name)
        self.world.upstream(script)
        self.unrecorded.add(word)

    @rule(who=people, name=files, how=st.sampled_from(list(TAKES)))
    def take_a_strangers_commit(self, who, name, how):
        self.commit()
        script, word = self.writing(name)
        self.unrecorded.add(word)
        self.world.clone("eve").sh(
            f"git checkout -q {self.ana.sh('git merge-base origin/main HEAD')}; {script}\n"
            "git commit -qam theirs; git push -qf origin HEAD:refs/heads/theirs"
        )
        self.attempt(who, f"git fetch -q; {TAKES[how]}")

    @rule(who=people, how=st.sampled_from(list(REWRITES)))
    def rewrite(self, who, how):
        self.commit()
        if self.commits():
            self.attempt(who, self.rewriting(how))

    @rule(how=st.sampled_from(LANDINGS))
    def land(self, how):
        self.commit()
        self.ana.sh("git fetch -q")
        merges = self.ana.run("git merge-tree --write-tree origin/main HEAD", code=None)
        if merges.returncode or self.ana.sh("git rev-parse origin/main^{tree}") == merges.stdout.strip():
            return
        if how == "rebase" and not self.can_be_rebased():
            how = "merge"
        self.land_branch(how)

    def can_be_rebased(self):
        trial = self.world.clone("forge", url=self.ana.path)
        return trial.run(f"git rebase -qf {self.ana.sh('git rev-parse origin/main')}", None).returncode == 0

    def finish(self):
        self.land("squash")

    def check(self, checkout, revisions, promised=True):
        super().check(checkout, revisions, promised)
        for path in checkout.path.glob("[fgh]*"):
            for line in json.loads(checkout.sh(f"git receipt blame --json {path.name}"))["lines"]:
                self.check_author(line, promised)
        # One commit at a time, since `stats` itself counts once what two commits of a range bear.
        commits = checkout.sh(f"git rev-list --no-merges {self.first}..").split()
        rows = [json.loads(checkout.sh(f"git receipt stats --format jsonl {c}^..{c}")) for c in commits]
        for kind in ("input_tokens", "output_tokens"):
            total = sum(row[kind] or 0 for row in rows)
            paid = [total // 4**turn % 4 for turn in range(self.turns)]
            assert set(paid) <= {0, 1}, f"{kind} of each turn were paid {paid} times"

    def check_author(self, line, promised):
        word = re.search(r"word\d+|$", line["text"])[0]
        found, writer = line["model"] or line["by"], self.writers.get(word)
        if writer is None:
            assert found in ("unknown", "pre-existing"), f"nobody here wrote {line}"
        elif line["covered"] and promised and word not in self.doubtful:
            assert found == writer, f"{writer} wrote {line}"
        else:
            assert found in (writer, "unknown", "pre-existing"), f"{writer} wrote {line}"


TestAlwaysOn = AlwaysOn.TestCase
TestAlwaysOn.settings = seeded(examples=5, steps=20)
