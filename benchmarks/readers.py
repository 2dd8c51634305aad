"""What readers cost: a push with five of them against one with none, and the size of each commit's evidence.

python benchmarks/readers.py [--inputs FOLDER] [--runs N]
"""

from functools import partial
from itertools import count

from scratch import Scratch
from speed import Agent, Benchmarks, edit, main, row

PROMPT = "Make the parser accept a trailing comma, and keep the error for two commas in a row. " * 8
ANSWER = "The parser now accepts one trailing comma. I added a test for it and one for the error. " * 15


class Readers(Benchmarks):
    def team(self, readers: int) -> Agent:
        # Each size of project has a folder of its own.
        work = self.project(1_000 + readers, 10)
        agent = Agent(work)
        for number in range(readers):
            work.sh(
                f"ssh-keygen -q -t ed25519 -N '' -f ../key-{number}; git receipt readers add ../key-{number}.pub"
            )
        if readers:
            work.sh("git commit -qam readers; git push -q; git receipt readers accept --yes")
        work.sh("git checkout -qb work; git push -qu origin work")
        return agent

    def push(self) -> None:
        serial, sizes = count(), list[int]()

        def size(work: Scratch) -> int:
            script = (
                "git rev-list --objects --no-object-names --glob=refs/receipts/log --filter=object:type=blob"
            )
            listed = work.sh(f"cd {work.path}.git; {script} | git cat-file --batch-check")
            return sum(int(line.split()[2]) for line in listed.splitlines() if " blob " in line)

        def turn_and_push(agent: Agent) -> float:
            agent.fire("UserPromptSubmit", prompt=f"{PROMPT}{next(serial)}")
            for _ in range(10):
                agent.call()
            edit(agent.work, 3)
            agent.fire("Stop", last_assistant_message=ANSWER)
            agent.work.git("commit", "-qam", "work")
            taken = agent.work.timed(["git", "push", "-q"])[0]
            if agent is five:
                sizes.append(size(agent.work))
            return taken

        five, none = self.team(5), self.team(0)
        times = self.medians(partial(turn_and_push, five), partial(turn_and_push, none))
        row("`git push` of a turn's commit, with five readers", times, "with none", 1.2)
        print(
            f"The second commit added {sizes[1] - sizes[0]:,} bytes, and the last {sizes[-1] - sizes[-2]:,}."
        )


if __name__ == "__main__":
    main(Readers, ["push"])
