"""Compares what a clean clone says with what the scripted model really served."""

import json
import re
from collections import Counter

import pytest
from rig.clients import PROJECT
from rig.machine import remote
from rig.script import MARKER

# How our hooks would show in a client's output or in a request: by their own words, or in the client's complaint.
NOISE = re.compile(
    r"agent_hook|git_receipt|Traceback \(most|hook (?:error|success|failed|timed out|system message)|Hook\(s\)",
    re.I,
)
COMMITS = "start..HEAD"


class Audit:
    def __init__(self, world, machine):
        self.world, self.machine, self.client = world, machine, machine.client

    def clone(self, repository=PROJECT):
        return self.world.clone(url=f"file://{self.machine.outside(remote(repository))}")

    def check(self, files, repositories=(PROJECT,), worktrees=(), paid=slice(None)):
        """Fails with every difference. `files` are all that the agent wrote, and each is wholly its own.

        `paid` selects the runs that these commits should pay for.
        """
        clones = [self.clone(repository) for repository in repositories]
        reviews = [clone.json(f"show {COMMITS}", code=0) for clone in clones]
        commits = [commit for review in reviews for commit in review["commits"]]
        events = [event for clone in clones for event in published_events(clone)]
        calls = [event["payload"] for event in events if event["type"] == "tool.proposed"]
        requests = [request for run in self.machine.runs[paid] for request in run.requests]
        made = [request for request in requests if request.call]
        comparisons = {
            "grades": ({commit["grade"] for commit in commits}, {"verified"}),
            "coverage": ({coverage(commit) for commit in commits}, {"full"}),
            "tokens": (signed_tokens(reviews), served_tokens(requests)),
            "calls": (
                Counter(call["tool"] for call in calls),
                Counter(request.call.kind for request in made),
            ),
            "subagents' calls": (
                sum(call["by_subagent"] for call in calls),
                sum(request.asker == "subagent" for request in made),
            ),
            "exit codes": (
                [event["payload"]["exit_code"] for event in events if event["type"] == "command.exit"],
                [0 for request in made if request.call.kind == "shell"],
            ),
            "authors": (authors(clones), {name: {(self.client.name, self.client.model)} for name in files}),
            "leaks": ([leak for repository in repositories for leak in self.leaks(repository)], []),
            "noise": (self.noise(), []),
            "doctor": (
                [fault for folder in (*repositories, *worktrees) for fault in self.faults(folder)],
                [],
            ),
        }
        wrong = [f"{what}: {got}, not {want}" for what, (got, want) in comparisons.items() if got != want]
        if wrong:
            pytest.fail("\n".join(wrong), pytrace=False)

    def leaks(self, repository):
        published = self.world.published(self.machine.outside(remote(repository)))
        return re.findall(MARKER.encode() + rb"\w*", published)

    def noise(self):
        """What our hooks said to the person or to the model. Git's hooks do speak, but only once git has run."""
        heard = set()
        for run in self.machine.runs:
            for text in (run.output, *(request.body for request in run.requests)):
                heard.update(
                    text[max(0, found.start() - 40) : found.end() + 80] for found in NOISE.finditer(text)
                )
        for request in self.machine.runs[0].requests:
            heard.update(re.findall(r"git-receipt:.{0,80}", request.body))
            if request.call and "git " in json.dumps(request.call.arguments):
                break
        return sorted(heard)

    def faults(self, folder):
        report = self.machine.shell("git receipt doctor 2>&1 || echo FAULT: exit $?", folder)
        return [line for line in report.splitlines() if line.startswith("FAULT") or "never heard" in line]


def coverage(commit):
    found = commit["coverage"]
    return " ".join([found["level"], *found["reasons"]]) if found else "none"


def served_tokens(requests):
    """Of every request, a client's own for a title included."""
    tokens = Counter()
    for request in requests:
        tokens.update(input=request.input, output=request.output, cache_read=request.cached)
    return dict(tokens)


def signed_tokens(reviews):
    """None if any total is unknown."""
    tokens = Counter()
    for cost in (review["cost"] for review in reviews):
        if cost is None or cost["input_tokens"] is None:
            return None
        cached = sum(model["tokens"]["cache_read"] for model in cost["models"])
        tokens.update(input=cost["input_tokens"], output=cost["output_tokens"], cache_read=cached)
    return dict(tokens)


def published_events(clone):
    """Each event once, though the commits of one session each replay it from its start."""
    events = {}
    for commit in clone.sh(f"git rev-list {COMMITS}").split():
        replay = json.loads(clone.sh(f"git receipt replay --json {commit}", code=None) or "{}")
        events |= {(event["session"], event["sequence"]): event for event in replay.get("events", ())}
    return list(events.values())


def authors(clones):
    """For each file that the commits changed, the agents and models of its lines."""
    return {
        name: {(line["agent"] or line["by"], line["model"]) for line in clone.json(f"blame {name}")["lines"]}
        for clone in clones
        for name in clone.sh(f"git diff --name-only {COMMITS}").split()
    }
