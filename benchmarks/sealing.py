"""Times what always-on recording adds to git's own commands. It takes the options of speed.py."""

import time
from functools import partial

import inputs
from scratch import Scratch
from speed import IMPORT, Agent, Benchmarks, edit, main, row

UNIT = "`import pygit2`"


def commit(work: Scratch, files: int = 3) -> float:
    edit(work, files)
    return work.timed(["git", "commit", "-qam", "work"])[0]


def agents_commit(agent: Agent) -> float:
    """A turn that edits three files, and then the person's commit."""
    agent.turn(partial(edit, agent.work, 3))
    return agent.work.timed(["git", "commit", "-qam", "work"])[0]


def state_megabytes(work: Scratch) -> float:
    return sum(path.stat().st_size for path in work.path.glob(".git/receipt/**/*") if path.is_file()) / 1e6


class Sealing(Benchmarks):
    def installed(self, files: int = 1_000) -> Agent:
        agent = Agent(self.project(files, 10))
        agent.work.git("checkout", "-qb", "work")
        return agent

    def commits(self) -> None:
        agent = self.installed()
        work = agent.work

        def unit() -> float:
            return work.timed(IMPORT)[0]

        row("`git commit` by hand", self.medians(partial(commit, work), unit), UNIT, 2)
        row("`git commit` of an agent's turn", self.medians(partial(agents_commit, agent), unit), UNIT, 2)
        for number in range(20):
            work.git("checkout", "-qb", f"other-{number}", "main")
            commit(work, 30)
        work.git("checkout", "-q", "work")
        times = self.medians(partial(commit, work, 30), unit)
        row("`git commit` of 30 files that 20 other branches change too", times, UNIT, 2)

    def _rewrites(self, count: int) -> list[float]:
        work = self.installed().work
        for number in range(count):
            with (work.path / inputs.name(number % 40)).open("a") as file:
                file.write(f"change_{number} = {time.time_ns()}\n")
            work.git("commit", "-qam", f"change {number}")
        tip = work.git("rev-parse", "HEAD")

        def rebase() -> float:
            work.sh(f"git checkout -q main; sed -i.bak '1s/^/x/' {inputs.name(0)}; rm {inputs.name(0)}.bak")
            work.sh(f"git commit -qam moved; git checkout -qB work {tip}")
            return work.timed(["git", "rebase", "-q", "main"])[0]

        def squash() -> float:
            work.sh(f"git checkout -qB work {tip}; git reset -q --soft HEAD~{count}")
            return work.timed(["git", "commit", "-qm", f"squash {time.time_ns()}"])[0]

        times = self.medians(rebase, squash, lambda: work.timed(IMPORT)[0], runs=2)
        work.git("receipt", "verify", "HEAD")
        return times

    def rewrites(self) -> None:
        (*few, unit), (*many, _) = self._rewrites(50), self._rewrites(500)
        for name, ours, more in zip(("rebase", "squash"), few, many, strict=True):
            row(f"A {name} of 50 commits", (ours, unit), UNIT, 18)
            row(f"A {name} of 500", (more, ours), "of 50", 10)

    def reword(self) -> None:
        def measure(files: int) -> float:
            work = self.installed(files).work
            commit(work, files)
            return self.medians(
                lambda: work.timed(["git", "commit", "-q", "--amend", "-m", str(time.time_ns())])[0], runs=3
            )[0]

        row("Rewording a commit of 15,000 files", (measure(15_000), measure(1_500)), "of 1,500", 10)

    def _report(self, label: str, agent: Agent) -> None:
        work = agent.work
        size = state_megabytes(work)
        times = self.medians(partial(agents_commit, agent), lambda: work.timed(IMPORT)[0])
        row(f"`git commit` {label} (state {size:.1f} MB)", times, UNIT, 2)

    def turns(self) -> None:
        agent = self.installed()
        for _ in range(500):
            agent.turn(partial(edit, agent.work, 3), settle=False)
        self._report("after 500 turns", agent)

    def untracked(self) -> None:
        agent = self.installed()

        def litter() -> None:
            for number in range(15_000):
                path = agent.work.path / "untracked" / inputs.name(number)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(inputs.text(number + 1_000))

        agent.turn(litter)
        self._report("beside 15,000 untracked files", agent)


if __name__ == "__main__":
    main(Sealing, ["commits", "rewrites", "reword", "turns", "untracked"])
