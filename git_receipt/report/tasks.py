"""Where a reviewer should look first: fixed rules, each with its evidence and a command to run."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, get_args

from msgspec.structs import replace

from git_receipt.evidence import events, paths
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.checks import UNBACKED
from git_receipt.evidence.instructions import is_instruction
from git_receipt.evidence.patch import By
from git_receipt.report import advice
from git_receipt.report.claims import run_words, sentence
from git_receipt.report.text import plural, some
from git_receipt.report.timeline import Cite, Row
from git_receipt.report.weakened.languages import is_test
from git_receipt.verifier.result import CommitResult

# Most urgent first.
Rule = Literal[
    "not-verified",
    "gate-edited",
    "tests-skipped",
    "tests-deleted",
    "assertions-removed",
    "fewer-tests",
    "gate",
    "claim",
    "failed-run",
    "policy-changed",
    "ci-changed",
    "instructions-changed",
    "sensitive-file",
    "risky-command",
    "denied",
    "dependencies-changed",
    "outside-any-turn",
    "tests-changed-with-code",
    "checks-not-compared",
    "coverage-gap",
]
_ORDER: tuple[Rule, ...] = get_args(Rule)
# A task cites this many events, and its command names this many files; with more it shows the whole commit.
_NAMED = 20

_PROSE = re.compile(r"\.(md|rst|txt|adoc|png|jpe?g|svg)$")
_FILES: dict[Rule, re.Pattern[str]] = {
    "policy-changed": re.compile(r"^\.git-receipt(\.toml|-root\.json)$"),
    "ci-changed": re.compile(
        r"^(\.(github|gitea|forgejo)/(workflows|actions)|\.circleci|\.buildkite|\.ci|\.husky|\.githooks)/"
        r"|(^|/)(\.gitlab-ci\.yml|Jenkinsfile|azure-pipelines\.yml|\.pre-commit-config\.yaml|lefthook\.yml|action\.ya?ml)$"
    ),
    "sensitive-file": re.compile(
        r"(?i)(^|[/_.-])(auth[nz]?|oauth|login|secrets?|credentials?|crypto|permissions?|passwords?|migrations?)([/_.-]|$)"
        r"|(^|/)(\.env(\.\w+)?|CODEOWNERS|Dockerfile|\.gitattributes|\.gitmodules|\.npmrc)$|\.(pem|key|p12|tf)$"
    ),
    "dependencies-changed": re.compile(
        r"(^|/)(package(-lock)?\.json|pnpm-lock\.yaml|pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|Pipfile|go\.(mod|sum)"
        r"|Cargo\.toml|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?)$|\.(lock|csproj)$"
    ),
}
_SUMMARIES: dict[Rule, str] = {
    "policy-changed": "The receipt policy changed",
    "ci-changed": "CI or hooks changed",
    "instructions-changed": "Agent instructions changed",
    "sensitive-file": "Sensitive files changed",
    "dependencies-changed": "Dependencies may have changed",
    "outside-any-turn": "Changed outside any agent's turn",
    "tests-changed-with-code": "Existing tests changed with the code",
}


class Place(Output, frozen=True):
    """A line of a file, or the whole file. What was removed is numbered as it was before the change."""

    path: str
    line: int | None
    removed: bool


class Task(Output, frozen=True):
    """One thing for a reviewer to look at."""

    rank: int
    rule: Rule
    commit: str | None
    summary: str
    paths: tuple[str, ...]
    # Empty where the commit itself is the evidence.
    evidence: tuple[Cite, ...]
    # False if it rests on a receipt that does not hold.
    verified: bool
    next: str
    # Only the rules about weakened checks give these.
    places: tuple[Place, ...] = ()


def limited_to(command: Sequence[str], names: Sequence[str]) -> str:
    """A git command for a shell, limited to these files if they are few and can be pasted."""
    literal = [os.fsdecode(paths.to_bytes(name)) for name in names]
    # A name that cannot be shown as it is cannot be pasted either.
    if len(names) <= _NAMED and all(name.isprintable() and name[0] != ":" for name in literal):
        return shlex.join([*command, "--", *literal])
    return shlex.join(command)


class _Rules:
    def __init__(self, result: CommitResult, verified: bool) -> None:
        self._result, self._verified = result, verified
        self._rev = (result.commit or "HEAD")[:12]

    def _task(
        self, rule: Rule, summary: str, command: str, evidence: Iterable[Cite] = (), names: Sequence[str] = ()
    ) -> Task:
        cites = tuple(evidence)[:_NAMED]
        return Task(
            0, rule, self._result.commit, summary, tuple(names), cites, self._verified or not cites, command
        )

    def _about_files(self, rule: Rule, names: Sequence[str]) -> Task:
        command = limited_to(["git", "show", self._rev], names)
        cites = [Cite(receipt, "patch") for receipt in self._result.receipts[-1:] if self._verified]
        return self._task(rule, f"{_SUMMARIES[rule]}: {some(names)}", command, cites, names)

    def verdict(self) -> Iterator[Task]:
        result = self._result
        if not result.ok and (result.unmet or advice.failure(result)[0] != "gates"):
            yield self._task("not-verified", advice.why(result), f"git receipt verify {self._rev}")
        for gate in result.layers.gates.gates:
            if gate.status == "fail" and (gate.required or gate.reason == "failed"):
                cites = [Cite(session=gate.session, sequence=gate.sequence)] if gate.session else []
                command = f"git receipt replay {self._rev}"
                if gate.required:
                    command = f"git receipt gate {shlex.quote(gate.name)}"
                yield self._task("gate", f"Gate {gate.name} is {gate.reason}: {gate.detail}", command, cites)
        if result.coverage and result.coverage.level == "partial":
            cites = [Cite(receipt, "coverage") for receipt in result.receipts[-1:]]
            summary = f"Part of the work was not seen: {', '.join(result.coverage.reasons)}"
            yield self._task("coverage-gap", summary, f"git receipt replay {self._rev} --type gap", cites)

    def claims(self) -> Iterator[Task]:
        result = self._result
        unbacked = [claim for claim in result.last_claims if claim.stands and claim.verdict in UNBACKED]
        for claim in unbacked:
            summary = f"A claim is {claim.verdict}: {sentence(claim)}"
            command = f"git receipt claims {(claim.commit or self._rev)[:12]}"
            yield self._task(
                "claim", summary, command, [Cite(session=claim.session, sequence=claim.sequence)]
            )
        for run in result.failed_runs:
            if all(claim.run != run for claim in unbacked):
                summary = f"The agent's last run of {run.kind} failed: {run_words(run)}"
                command = f"git receipt replay {self._rev} --type check"
                yield self._task(
                    "failed-run", summary, command, [Cite(session=run.session, sequence=run.sequence)]
                )

    def files(self, lines: Mapping[str, Mapping[By, int]], agent_seen: bool) -> Iterator[Task]:
        files = self._result.files
        names = [file.path for file in files]
        tests = {file.path: file.change for file in files if is_test(file.path)}
        found = {rule: list(filter(pattern.search, names)) for rule, pattern in _FILES.items()}
        found["instructions-changed"] = list(filter(is_instruction, names))
        if any(name not in tests and not _PROSE.search(name) for name in names):
            found["tests-changed-with-code"] = [
                path for path, change in tests.items() if change == "modified"
            ]
        # Lines with no agent stand out only beside an agent's work.
        by_hand = {path for path, counts in lines.items() if agent_seen and counts.get("between-turns")}
        found["outside-any-turn"] = [
            file.path for file in files if file.origin not in ("session", None) or file.path in by_hand
        ]
        for rule, matching in found.items():
            if matching:
                yield self._about_files(rule, matching)

    def actions(self, rows: Sequence[Row]) -> Iterator[Task]:
        proposed = {row.payload["call"]: row for row in rows if row.type == events.ToolProposed.TYPE}
        risky = [row for row in rows if row.type == events.CommandStart.TYPE and row.payload["risks"]]
        denials = [row for row in rows if row.type == events.Decision.TYPE and not row.payload["allow"]]
        if risky:
            summary = f"{plural(len(risky), 'risky command')}: {some(dict.fromkeys(row.summary[:80] for row in risky), 3)}"
            command = f"git receipt replay {self._rev} --type command"
            yield self._task("risky-command", summary, command, [row.cite for row in risky])
        if denials:
            what = (
                f"{proposed.get(row.payload['call'], row).summary[:80]} ({row.payload['by']})"
                for row in denials
            )
            summary = f"{plural(len(denials), 'action')} denied: {some(dict.fromkeys(what), 3)}"
            command = f"git receipt replay {self._rev} --type tool.proposed --type decision"
            yield self._task("denied", summary, command, [row.cite for row in denials])


def of(
    result: CommitResult, rows: Sequence[Row], lines: Mapping[str, Mapping[By, int]], verified: bool
) -> list[Task]:
    """The tasks that the rules give for one commit, not yet ranked."""
    rules = _Rules(result, verified)
    agent_seen = any(events.is_agent(row.source) for row in rows) or any(
        "agent" in by for by in lines.values()
    )
    return [*rules.verdict(), *rules.claims(), *rules.files(lines, agent_seen), *rules.actions(rows)]


def ranked(found: Iterable[Task]) -> tuple[Task, ...]:
    """The tasks in order of urgency, numbered from 1."""
    ordered = sorted(found, key=lambda task: _ORDER.index(task.rule))
    return tuple(replace(task, rank=rank) for rank, task in enumerate(ordered, 1))
