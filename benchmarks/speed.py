"""Times whole processes through the installed command, each beside its yardstick, and prints Markdown rows.

python benchmarks/speed.py [GROUP...] [--inputs FOLDER] [--runs N]
"""

import argparse
import asyncio
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import inputs
from scratch import Scratch

STATUS = ["git", "status"]
IMPORT = [sys.executable, "-c", "import pygit2"]
Timer = Callable[[], float]


def row(work: str, times: Sequence[float], against: str, goal: float | None = None) -> None:
    ours, yardstick = times
    verdict = f"{goal:g}, {'met' if ours <= goal * yardstick else '**missed**'}" if goal else ""
    print(
        f"| {work} | {ours:,.1f} | {yardstick:,.1f} {against} | {ours / yardstick:.2f} | {verdict} |",
        flush=True,
    )


def receipt(work: Scratch, args: str) -> float:
    return work.timed(["git", "receipt", *args.split()])[0]


def edit(work: Scratch, files: int) -> None:
    for number in range(files):
        with (work.path / inputs.name(number * (7 if files < 100 else 1))).open("a") as file:
            file.write(f"edited = {time.time_ns()}\n")


class Agent:
    """Runs the hooks that `install claude` wrote."""

    def __init__(self, work: Scratch) -> None:
        work.git("receipt", "install", "claude")
        self.work, self.calls, self.id = work, count(), str(time.time_ns())
        self.hooks = json.loads(Path(work.env["HOME"], ".claude/settings.json").read_text())["hooks"]
        self.log = work.path.parent / "turn.jsonl"
        self.log.write_text("")

    def payload(self, **fields: object) -> bytes:
        return json.dumps(
            {"session_id": self.id, "transcript_path": str(self.log), "cwd": str(self.work.path), **fields}
        ).encode()

    def fire(self, event: str, **fields: object) -> float:
        return self.work.timed(self.hooks[event][0]["hooks"][0]["command"], self.payload(**fields))[0]

    def call(self) -> float:
        number = next(self.calls)
        usage = {"input_tokens": 1000, "output_tokens": 10}
        message = {"id": str(number), "model": "claude-sonnet-4-5", "usage": usage, "content": []}
        with self.log.open("a") as file:
            print(json.dumps({"type": "assistant", "message": message}), file=file)
        command = {"command": f"pytest -q tests/test_{number}.py", "description": "x" * 800}
        return self.fire("PreToolUse", tool_name="Bash", tool_input=command, tool_use_id=str(number))

    def turn(self, action: Callable[[], None], settle: bool = True) -> None:
        """With `settle`, also waits for the work that the turn's last hook leaves in the background."""
        self.fire("UserPromptSubmit", prompt=str(time.time_ns()))
        self.call()
        action()
        self.fire("Stop")
        if settle:
            self.work.git("receipt", "log", "-n", "1", "--offline")


class Benchmarks:
    def __init__(self, cache: Path, root: Path, runs: int) -> None:
        self.cache, self.root, self.runs = cache, root, runs

    def medians(self, *timers: Timer, runs: int = 0) -> list[float]:
        """Interleaved, after one round to warm up."""
        rounds = [[timer() for timer in timers] for _ in range((runs or self.runs) + 1)]
        return [median(column) for column in zip(*rounds[1:], strict=True)]

    def project(self, files: int, commits: int = 0, sessions: int = 1, events: int = 10) -> Scratch:
        folder = f"p-{files}-{commits}-{sessions}-{events}"
        if not (self.cache / f"{folder}.done").exists():
            work = inputs.project(self.cache, folder, files, commits)
            if commits:
                inputs.add_receipts(work, sessions, events)
            (self.cache / f"{folder}.done").touch()
        for name in (folder, f"{folder}.git"):
            shutil.rmtree(self.root / name, ignore_errors=True)
            shutil.copytree(self.cache / name, self.root / name)
        work = Scratch(self.cache, self.root / folder)
        # Or git would read every file again at each scan, for having been written in the index's own second.
        work.sh("git receipt init; git status; sleep 1; git status; sync")
        return work

    def large(self) -> None:
        work = self.project(50_000)

        def status() -> float:
            return work.timed(STATUS)[0]

        def session() -> float:
            spent = receipt(work, "start")
            edit(work, 25)
            spent += receipt(work, "stop") + receipt(work, "verify")
            work.sh("git receipt stop --discard; git checkout -q .")
            return spent

        def commit(*options: str) -> float:
            edit(work, 25)
            return work.timed(["git", *options, "commit", "-qam", "work"])[0]

        row(
            "`start` + `stop` + `verify`, 50,000 files, 25 changed",
            self.medians(session, status),
            "`git status`",
            4.9,
        )
        work.git("receipt", "start")
        ours, plain, scan = self.medians(
            commit,
            lambda: (
                commit("-c", "core.hooksPath=/dev/null", "-c", "hook.receipt-post-commit.enabled=false")
                + 0 * receipt(work, "attach")
            ),
            status,
        )
        row("Added to `git commit` there", (ours - plain, scan), "`git status`", 2.5)
        work.git("receipt", "stop")
        agent = Agent(work)

        def turn_end() -> float:
            for _ in range(5):
                agent.call()
            edit(work, 25)
            return agent.fire("Stop")

        began, ended, scan = self.medians(
            lambda: agent.fire("UserPromptSubmit", prompt=str(time.time())), turn_end, status
        )
        row("The hook at a turn's start there", (began, scan), "`git status`", 2.5)
        row("The hook at a turn's end there", (ended, scan), "`git status`", 2.5)

    def everyday(self) -> None:
        work = self.project(1_000, 10)
        commands = {
            "start": 2,
            "status": 1,
            "mark hello": 1,
            "-h": 1,
            "stop": 2,
            "verify": 2,
            "verify HEAD": 2,
            "show": 2,
            "log": 2,
        }

        def step(args: str) -> float:
            if args == "stop":
                edit(work, 5)
            if args == "verify HEAD":
                work.git("commit", "-qam", "work")
            return receipt(work, args)

        *times, yardstick = self.medians(
            *(partial(step, args) for args in commands), lambda: work.timed(IMPORT)[0]
        )
        for (args, goal), ours in zip(commands.items(), times, strict=True):
            row(f"`{args}`, 1,000 files", (ours, yardstick), "`import pygit2`", goal)

    def history(self) -> None:
        work = self.project(1_000, 1_000, 100, 100)
        signed = (
            Scratch(self.cache, self.cache / "ssh-signed")
            if (self.cache / "ssh-signed").exists()
            else inputs.signed_commits(self.cache, 1_000)
        )
        times = self.medians(
            lambda: receipt(work, "verify HEAD~1000..HEAD"),
            lambda: signed.timed(["git", "log", "--format=%G?"])[0],
            runs=3,
        )
        row("`verify` of 1,000 commits, 100 events each", times, "`git log --format=%G?`", 0.25)
        pack = "git for-each-ref --format='%(objectname)' refs/receipts/remotes refs/notes/remotes"
        pack += " | git pack-objects -q --revs --stdout | wc -c"
        single = self.project(1_000, 1, 1, 100)
        row("Packed size of one receipt with 100 events, in kB", (int(single.sh(pack)) / 1000, 20), "kB", 1)

    def flat(self) -> None:
        small, big = self.project(1_000, 10), self.project(1_000, 10_000, 500)

        def cycle(work: Scratch) -> list[Timer]:
            work.git("receipt", "start")

            def commit() -> float:
                edit(work, 3)
                return work.timed(["git", "commit", "-qam", "work"])[0]

            return [
                commit,
                lambda: work.timed(["git", "push", "-q"])[0],
                lambda: receipt(work, "verify HEAD"),
            ]

        times = self.medians(*cycle(big), *cycle(small))
        for label, ours, yardstick in zip(
            ("`git commit`", "`git push`", "`verify HEAD`"), times[:3], times[3:], strict=True
        ):
            row(f"{label} with 10,000 receipts and 500 old sessions", (ours, yardstick), "with 10", 1.2)
        big.git("checkout", "-qb", "work")
        for _ in range(3):
            edit(big, 3)
            big.git("commit", "-qam", "work")
        big.git("push", "-q", "origin", "work")
        big.sh(
            f"""git checkout -q main; sed -i.bak '1s/^/moved_/' {inputs.name(0)}; rm {inputs.name(0)}.bak
            git commit -qam upstream
            git receipt stop; git push -q; git clone -q ../{big.path.name}.git ../forge; cd ../forge
            git merge -q --squash origin/work; git commit -qm squash; git push -q origin main :work
            git clone -q --no-local ../{big.path.name}.git ../fresh
            git -C ../fresh receipt fetch"""
        )
        fresh = Scratch(self.cache, self.root / "fresh")

        def cold() -> float:
            shutil.rmtree(fresh.path / ".git/receipt", ignore_errors=True)
            return receipt(fresh, "verify --offline HEAD")

        first, warm, noted = self.medians(
            cold, lambda: receipt(fresh, "verify HEAD"), lambda: receipt(fresh, "verify HEAD^")
        )
        row(
            "`verify` of a squash with no note, among 10,000 receipts",
            (warm, noted),
            "`verify` with a note",
            2,
        )
        row("The same in a fresh clone, fetch aside", (first, noted), "`verify` with a note", 15)

    def scale(self) -> None:
        def measure(events: int, files: int) -> list[tuple[float, float]]:
            work = self.project(max(files, 1_000))
            work.git("receipt", "start")
            inputs.add_events(work, events)
            edit(work, files)
            stopped = work.timed(["git", "receipt", "stop"])
            work.git("commit", "-qam", "work")
            return [stopped, work.timed(["git", "receipt", "verify"])]

        for label, events, files in (("100,000 events", 100_000, 10), ("10,000 changed files", 10, 10_000)):
            for command, (ours, peak), (tenth, _) in zip(
                ("stop", "verify"), measure(events, files), measure(events // 10, files // 10), strict=True
            ):
                row(f"`{command}` with {label} (peak {peak:.0f} MB)", (ours, tenth), "with a tenth", 10)
        times = []
        for megabytes in (100, 10):
            work = self.project(1_000)
            inputs.claude_log(self.root / "log.jsonl", megabytes)
            work.git("receipt", "start")
            times += [work.timed(["git", "receipt", "import", "../log.jsonl"]) for _ in range(2)]
        row(
            f"`import` of a 100 MB log (peak {times[0][1]:.0f} MB)",
            (times[0][0], times[2][0]),
            "with 10 MB",
            10,
        )
        row("The same log again", (times[1][0], times[3][0]), "with 10 MB", 1.2)

    def claims(self) -> None:
        for label, output_lines, megabytes in (("100 MB", 250, 100), ("10 MB of small records", 1, 10)):
            work = self.project(1_000)
            inputs.claude_log(self.root / "log.jsonl", megabytes, output_lines, claims_every=20)
            work.git("receipt", "start")
            ours, peak = work.timed(["git", "receipt", "claims", "--log", "../log.jsonl"])
            imported, _ = work.timed(["git", "receipt", "import", "../log.jsonl"])
            row(f"`claims --log` of {label} (peak {peak:.0f} MB)", (ours, imported), "for `import`", 2)

    def why(self) -> None:
        def reader_of(work: Scratch) -> Scratch:
            """A reader's clone, after an agent's turn of 20 commands that is kept for five readers."""
            keys = [self.root / f"{work.path.name}-key-{number}" for number in range(5)]
            for key in keys:
                work.sh(f"ssh-keygen -q -t ed25519 -N '' -f {key}")
                work.git("receipt", "readers", "add", key.with_suffix(".pub").read_text().strip())
            agent = Agent(work)
            work.sh("git commit -qam readers; git push -q; git receipt readers accept --yes")

            def write() -> None:
                for _ in range(19):
                    agent.call()
                (work.path / "asked.py").write_text("answer = 42\n")

            agent.turn(write)
            work.sh("git add -A; git commit -qm asked; git push -q; git receipt push")
            work.git("clone", "-q", "--no-local", f"{work.path}.git", f"{work.path}-reader")
            reader = Scratch(self.root / "reader", Path(f"{work.path}-reader"))
            reader.git("config", "receipt.identity", str(keys[-1]))
            (origin,) = json.loads(reader.git("receipt", "why", "--json", "asked.py:1"))["origins"]
            assert origin["turn"]["prompt"] and len(origin["turn"]["commands"]) == 20
            return reader

        small, big = reader_of(self.project(1_000, 10)), reader_of(self.project(1_000, 10_000, 500))
        few, many, yardstick = self.medians(
            partial(receipt, small, "why asked.py:1"),
            partial(receipt, big, "why asked.py:1"),
            lambda: small.timed(IMPORT)[0],
        )
        row("`why` for a line, as one of five readers", (few, yardstick), "`import pygit2`", 3)
        row("The same with 10,000 receipts", (many, few), "with 10", 1.2)

    def views(self) -> None:
        small, big = self.project(1_000, 10), self.project(1_000, 10_000, 500)
        commands = [f"show --format {form}" for form in ("text", "markdown", "html", "block")]
        commands += [
            "replay",
            "log -n 10",
            "stats HEAD~10..",
            f"blame {inputs.name(999)}",
            f"blame {inputs.name(0)}",
            "stats",
        ]
        for args in commands:
            times = self.medians(
                partial(receipt, big, args), partial(receipt, small, args), runs=1 if args == "stats" else 3
            )
            row(f"`{args}` with 10,000 receipts", times, "with 10")
        for tool in ("verify_receipt", "show_receipt", "list_receipts"):
            row(
                f"MCP `{tool}` with 10,000 receipts",
                [asyncio.run(self._call(work, tool)) for work in (big, small)],
                "with 10",
            )

    async def _call(self, work: Scratch, tool: str) -> float:
        from mcp import Client, StdioServerParameters

        times = []
        async with Client(
            StdioServerParameters(command="git", args=["receipt", "mcp"], cwd=work.path, env=work.env)
        ) as client:
            for _ in range(self.runs):
                began = time.perf_counter()
                assert not (
                    await client.call_tool(tool, {"limit": 10} if tool == "list_receipts" else {})
                ).is_error
                times.append((time.perf_counter() - began) * 1000)
        return median(times)


def main(kind: type[Benchmarks], groups: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(groups))
    parser.add_argument("--inputs", type=Path, help="keep the generated inputs here, for the next run")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmarks = kind(
            (args.inputs or Path(folder, "inputs")).absolute(), args.keep or Path(folder), args.runs
        )
        print("| Work | ms | Yardstick, ms | Ratio | Goal |\n|---|--:|---|--:|---|")
        for group in args.groups or groups:
            getattr(benchmarks, group)()


if __name__ == "__main__":
    main(Benchmarks, ["large", "everyday", "history", "flat", "scale", "claims", "why", "views"])
