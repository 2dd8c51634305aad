"""Where a reviewer should look first: fixed rules, each with its evidence and a command to run."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, get_args

from msgspec.structs import replace

from git_receipt.evidence import events, paths
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.instructions import is_instruction
from git_receipt.evidence.patch import By
from git_receipt.report import advice
from git_receipt.report.text import plural, some
from git_receipt.report.timeline import Row
from git_receipt.verify.result import CommitResult

# Most urgent first.
Rule = Literal[
    "not-verified",
    "gate",
    "policy-changed",
    "tests-deleted",
    "ci-changed",
    "instructions-changed",
    "sensitive-file",
    "risky-command",
    "denied",
    "dependencies-changed",
    "outside-any-turn",
    "tests-changed-with-code",
    "coverage-gap",
]
_ORDER: tuple[Rule, ...] = get_args(Rule)
_NAMED = 20

_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)(test_[^/]+|conftest\.py)$|[._-](test|spec)s?\.\w+$|Tests?\.\w+$"
)
_PROSE = re.compile(r"\.(md|rst|txt|adoc|png|jpe?g|svg)$")
_FILES: dict[Rule, tuple[str, re.Pattern[str]]] = {
    "policy-changed": ("The receipt policy changed", re.compile(r"^\.git-receipt(\.toml|-root\.json)$")),
    "ci-changed": (
        "CI or hooks changed",
        re.compile(
            r"^(\.github/(workflows|actions)|\.circleci|\.buildkite|\.ci|\.husky|\.githooks)/"
            r"|(^|/)(\.gitlab-ci\.yml|Jenkinsfile|azure-pipelines\.yml|\.pre-commit-config\.yaml|lefthook\.yml|action\.ya?ml)$"
        ),
    ),
    "sensitive-file": (
        "Sensitive files changed",
        re.compile(
            r"(?i)(^|[/_.-])(auth[nz]?|oauth|login|secrets?|credentials?|crypto|permissions?|passwords?|migrations?)([/_.-]|$)"
            r"|(^|/)(\.env(\.\w+)?|CODEOWNERS|Dockerfile|\.gitattributes|\.gitmodules|\.npmrc)$|\.(pem|key|p12|tf)$"
        ),
    ),
    "dependencies-changed": (
        "Dependencies may have changed",
        re.compile(
            r"(^|/)(package(-lock)?\.json|pnpm-lock\.yaml|pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|Pipfile|go\.(mod|sum)"
            r"|Cargo\.toml|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?)$|\.(lock|csproj)$"
        ),
    ),
}


class Cite(Output, frozen=True, omit_defaults=True):
    """A signed field of a receipt, or an event of a session."""

    receipt: str | None = None
    field: str | None = None
    session: str | None = None
    sequence: int | None = None

    def __str__(self) -> str:
        return (
            f"{self.session[:8]}#{self.sequence}"
            if self.session
            else f"{(self.receipt or '')[:8]}:{self.field}"
        )


class Task(Output, frozen=True):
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

    def _about_files(self, rule: Rule, summary: str, names: Sequence[str]) -> Iterator[Task]:
        if names:
            literal = [os.fsdecode(paths.to_bytes(name)) for name in names]
            # A name that cannot be shown as it is cannot be pasted either.
            narrow = len(names) <= _NAMED and all(name.isprintable() and name[0] != ":" for name in literal)
            command = shlex.join(["git", "show", self._rev, *(["--", *literal] if narrow else [])])
            cites = [Cite(receipt, "patch") for receipt in self._result.receipts[-1:] if self._verified]
            yield self._task(rule, f"{summary}: {some(names)}", command, cites, names)

    def verdict(self) -> Iterator[Task]:
        result = self._result
        if not result.ok and (result.unmet or advice.failure(result)[0] != "gates"):
            yield self._task("not-verified", advice.why(result), f"git receipt verify {self._rev}")
        for gate in result.layers.gates.gates:
            if gate.status == "fail" and (gate.required or gate.reason == "failed"):
                cites = [Cite(session=gate.session, sequence=gate.sequence)] if gate.session else []
                command = shlex.join(
                    ["git", "receipt", "gate", gate.name]
                    if gate.required
                    else ["git", "receipt", "replay", self._rev]
                )
                yield self._task("gate", f"Gate {gate.name} is {gate.reason}: {gate.detail}", command, cites)
        if result.coverage and result.coverage.level == "partial":
            cites = [Cite(receipt, "coverage") for receipt in result.receipts[-1:]]
            summary = f"Part of the work was not seen: {', '.join(result.coverage.reasons)}"
            yield self._task("coverage-gap", summary, f"git receipt replay {self._rev} --type gap", cites)

    def files(self, lines: Mapping[str, Mapping[By, int]]) -> Iterator[Task]:
        files = self._result.files
        names = [file.path for file in files]
        for rule, (summary, pattern) in _FILES.items():
            yield from self._about_files(rule, summary, list(filter(pattern.search, names)))
        yield from self._about_files(
            "instructions-changed", "Agent instructions changed", list(filter(is_instruction, names))
        )
        tests = {file.path: file.change for file in files if _TEST.search(file.path)}
        yield from self._about_files(
            "tests-deleted", "Tests were deleted", [p for p, how in tests.items() if how == "removed"]
        )
        if any(name not in tests and not _PROSE.search(name) for name in names):
            edited = [path for path, how in tests.items() if how == "modified"]
            yield from self._about_files(
                "tests-changed-with-code", "Existing tests changed with the code", edited
            )
        unwatched = [
            f.path
            for f in files
            if f.origin not in ("session", None) or lines.get(f.path, {}).get("between-turns")
        ]
        yield from self._about_files("outside-any-turn", "Changed outside any agent's turn", unwatched)

    def actions(self, rows: Sequence[Row]) -> Iterator[Task]:
        proposed = {row.payload["call"]: row for row in rows if row.type == events.ToolProposed.TYPE}
        risky = [row for row in rows if row.type == events.CommandStart.TYPE and row.payload["risks"]]
        denials = [row for row in rows if row.type == events.Decision.TYPE and not row.payload["allow"]]
        if risky:
            summary = f"{plural(len(risky), 'risky command')}: {some(dict.fromkeys(row.summary[:80] for row in risky), 3)}"
            yield self._task(
                "risky-command", summary, f"git receipt replay {self._rev} --type command", map(_event, risky)
            )
        if denials:
            what = (
                f"{proposed.get(row.payload['call'], row).summary[:80]} ({row.payload['by']})"
                for row in denials
            )
            summary = f"{plural(len(denials), 'action')} denied: {some(dict.fromkeys(what), 3)}"
            command = f"git receipt replay {self._rev} --type tool.proposed --type decision"
            yield self._task("denied", summary, command, map(_event, denials))


def _event(row: Row) -> Cite:
    return Cite(session=row.session, sequence=row.sequence)


def of(
    result: CommitResult, rows: Sequence[Row], lines: Mapping[str, Mapping[By, int]], verified: bool
) -> list[Task]:
    rules = _Rules(result, verified)
    return [*rules.verdict(), *rules.files(lines), *rules.actions(rows)]


def ranked(found: Iterable[Task]) -> tuple[Task, ...]:
    return tuple(
        replace(task, rank=rank)
        for rank, task in enumerate(sorted(found, key=lambda t: _ORDER.index(t.rule)), 1)
    )
