"""Reads a runner's own summary from its output. The lines that it knows are in summary_table.py."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import msgspec
from msgspec.structs import replace

from git_receipt.checks.runner_table import OTHER_RUNNER, RUNNERS, SCRIPT_RUNNER, TASK_RUNNERS
from git_receipt.checks.runners import Invocation, runner_names
from git_receipt.checks.summary_table import COUNTED, LINES, MISSING_PROGRAM, Line
from git_receipt.evidence.checks import KINDS, Check, Kind, Outcome, Scope

# Summaries come last. Of longer output only this many characters at its end are read, and nothing is added up.
MAX_OUTPUT = 1 << 20
# No line of a summary is longer, so the rest of a line is not read.
MAX_LINE = 400

# A timeout or a signal ended the run, which says nothing of the code.
_ENDED_EARLY = (124, 129, 130, 137, 141, 143)
_NOT_STARTED = (126, 127)
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
# Maven's `[INFO]`, mise's `[test]`, turbo's `web:test:` and pnpm's `packages/web test:`.
_PREFIX = re.compile(r"(?:\[[\w:.-]+\] |[\w@/-]+:[a-z][\w:-]*: |[\w.-]+/[\w/.-]+ [a-z][\w:-]*: )\s*")
_NUMBER_FIRST = re.compile(r"(?<!\d)(\d{1,9}) ([a-z]+)")
_WORD_FIRST = re.compile(r"(?<![a-z])((?:expected )?[a-z]+)[:= ] *(\d{1,9})")
_GO_TEST = re.compile(r"--- (PASS|FAIL|SKIP): (\S+)")
_COLUMN = {word: column for column, words in COUNTED.items() for word in words.split()} | {
    "expected failures": "skipped"
}
_IMPLIES = {entry.name: entry.implies for entry in RUNNERS + TASK_RUNNERS if entry.implies}
# Runners that print each other's lines. The last of each builds the code, and its failure is that of the others.
_FAMILIES = (
    ("go test", "gotestsum", "go vet", "go build"),
    ("cargo test", "nextest", "clippy", "cargo check", "cargo build"),
    ("dotnet test", "dotnet build"),
    ("biome", "ruff"),
    ("ty", "ruff"),
)
# A folder with this many tested packages, as in `go test ./cmd/app/...`, may hold all of a project's.
_MANY_PACKAGES = 8


class Summary(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one run of a runner printed of its result."""

    # None for a task runner's word that a task failed, and for a refusal.
    kind: Kind | None
    runner: str
    outcome: Outcome
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    # It says that it left tests out, as pytest does with "deselected".
    is_filtered: bool = False
    # It left out more than it ran.
    is_mostly_filtered: bool = False
    # It ran the tests of so many packages that they may be all that the project has.
    is_broad: bool = False
    # False if it cannot stand for the whole run unless the output's end is there, as with go's line for a package.
    is_final: bool = True
    # False if its counts are sums, of which the start of the output may have held more.
    has_start: bool = True
    # No test ran.
    is_empty: bool = False
    # The run never began: a usage error, an unknown task or a missing program.
    is_refusal: bool = False


@dataclass
class _Run:
    """The lines of one run's summary, added up."""

    runner: str
    kind: Kind | None
    has_start: bool
    is_final: bool = False
    says: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    has_counts: bool = False
    # Go's packages whose tests passed, and whether a filter left one with none to run.
    packages: int = 0
    has_unmatched_package: bool = False

    def add(self, line: Line, match: re.Match[str]) -> None:
        self.says.add(line.says)
        if line.runner == "go test" and match.string.startswith("ok"):
            self.packages += 1
            self.has_unmatched_package |= line.says == "empty"
        self.is_final |= line.place in ("last", "trailer")
        self.has_start |= line.place == "first" or (line.place == "last" and bool(match.groupdict()))
        groups = {name: text for name, text in match.groupdict().items() if text}
        self.has_counts |= bool(groups)
        listed = groups.pop("counts", "").lower()
        self.counts.update({name: int(number[:9]) for name, number in groups.items()})
        if listed[:1].isdigit():
            pairs = [(word, number) for number, word in _NUMBER_FIRST.findall(listed)]
        else:
            pairs = _WORD_FIRST.findall(listed)
        for word, number in pairs:
            self.counts[_COLUMN.get(word, "")] += int(number)

    def summary(self) -> Summary:
        failed, skipped = self.counts["failed"], self.counts["skipped"]
        passed = self.counts.get("passed", max(0, self.counts["total"] - failed - skipped))
        outcome: Outcome = "unknown"
        if failed or "failed" in self.says:
            outcome = "failed"
        elif (passed or "passed" in self.says) and "interrupted" not in self.says:
            outcome = "passed"
        is_empty = outcome == "unknown" and not passed + skipped and (self.has_counts or "empty" in self.says)
        # gotestsum counts subtests as tests, which an agent may or may not do.
        gives_counts = self.has_counts and self.runner != "gotestsum"
        return Summary(
            self.kind,
            self.runner,
            outcome,
            passed if gives_counts else None,
            failed if gives_counts else None,
            skipped if gives_counts else None,
            is_filtered=bool(self.counts["filtered"]),
            is_mostly_filtered=self.counts["filtered"] > passed + failed,
            is_broad=self.packages >= _MANY_PACKAGES and not self.has_unmatched_package,
            is_final=self.is_final,
            has_start=self.has_start,
            is_empty=is_empty,
            is_refusal="refused" in self.says,
        )


@cache
def _any_line() -> re.Pattern[str]:
    """One pattern for the whole table, in which a line's group has its number. Most lines match none."""
    unnamed = [re.sub(r"\(\?P<\w+>", "(?:", line.pattern) for line in LINES]
    return re.compile("|".join(f"(?:{pattern})()" for pattern in unnamed))


def _lines(output: str) -> Iterator[str]:
    for line in _COLOUR.sub("", output).splitlines():
        if line := line[:MAX_LINE].strip():
            prefix = _PREFIX.match(line)
            yield line[prefix.end() :] if prefix else line


def read(output: str) -> tuple[Summary, ...]:
    """Each known runner's summaries in this output, in order."""
    runs: list[_Run] = []
    latest: dict[tuple[str, Kind | None], _Run] = {}
    go_tests: Counter[str] = Counter()
    has_start = False
    for text in _lines(output[-MAX_OUTPUT:]):
        has_start |= text.startswith(
            ("Scanning for projects", "Determining projects", "Finished `", "Finished test [")
        )
        if go_test := _GO_TEST.match(text):
            go_tests["subtests" if "/" in go_test[2] else go_test[1]] += 1
        if found := _any_line().match(text):
            line = LINES[(found.lastindex or 0) - 1]
            run = latest.get((line.runner, line.kind))
            if run is None and line.place == "trailer" and line.says != "failed":
                continue
            if run is None or line.place == "first" or (run.is_final and line.place != "trailer"):
                run = latest[line.runner, line.kind] = _Run(line.runner, line.kind, has_start)
                run.has_start |= line.place == "last"
                runs.append(run)
            run.add(line, re.match(line.pattern, text) or found)
            if line.runner == "cargo build":
                # Each run of cargo's tests follows a build.
                latest.pop(("cargo test", "tests"), None)
        elif ("not found" in text or "No " in text or "spawn" in text) and (
            missing := re.match(MISSING_PROGRAM, text)
        ):
            names = runner_names(missing[missing.lastindex or 0])
            runs += [_Run(name, None, True, says={"refused"}) for name in names]
    # With subtests there are two ways to count, so neither is given.
    if (go := latest.get(("go test", "tests"))) and go_tests and not go_tests["subtests"]:
        go.counts.update(passed=go_tests["PASS"], failed=go_tests["FAIL"], skipped=go_tests["SKIP"])
        go.has_counts = True
        if not go_tests["PASS"]:
            go.says.discard("passed")
    if len(output) > MAX_OUTPUT:
        for run in runs:
            run.has_counts &= run.is_final
    return tuple(run.summary() for run in runs)


def is_known_runner(name: str) -> bool:
    """Whether a runner's name is one from our tables, and so may be published."""
    return name in {OTHER_RUNNER, SCRIPT_RUNNER, *(entry.name for entry in RUNNERS + TASK_RUNNERS)}


def _family(runner: str) -> Sequence[str]:
    return next((family for family in _FAMILIES if runner in family[:-1]), (runner,))


def is_from(invocation: Invocation, summary: Summary) -> bool:
    """Whether this invocation can have printed this summary."""
    if invocation.is_task:
        return summary.kind is not None or summary.runner == invocation.runner or summary.is_refusal
    return summary.runner in _family(invocation.runner)


def check(
    invocation: Invocation, summaries: tuple[Summary, ...], exit_code: int | None, has_end: bool
) -> tuple[Check, ...]:
    """How an invocation came out: one check of each kind that it ran, or none if it never started.

    `summaries` are those that may be its own, `exit_code` is None unless it is the runner's own, and `has_end` says
    that no failure can have been cut off or filtered out of the output. A run that found no test is no check.
    """
    if invocation.builds:
        # A failure is the build's, and the tests' only if their summary says so.
        tests = replace(invocation, builds=False, shares_exit=True)
        build = replace(invocation, builds=False, kind="build")
        of_build = [one for one in check(build, summaries, exit_code, has_end) if one.kind != "tests"]
        of_tests = [one for one in check(tests, summaries, exit_code, has_end) if one.kind == "tests"]
        return (*of_tests, *of_build)
    own = [summary for summary in summaries if is_from(invocation, summary)]
    if exit_code != 0 and _never_began(invocation, own, exit_code):
        return ()
    if exit_code in _ENDED_EARLY:
        exit_code, has_end = None, False
    found: dict[Kind, Check] = {}
    if invocation.kind and (named := _named_check(invocation, invocation.kind, own, exit_code, has_end)):
        found[invocation.kind] = named
    if invocation.is_task and not invocation.shares_exit:
        # A task may do more than its name says, though not all of that other kind.
        scope: Scope = invocation.scope if invocation.kind is None else "unknown"
        for kind in KINDS:
            of_kind = [summary for summary in own if summary.kind == kind]
            if kind != invocation.kind and of_kind and not all(summary.is_empty for summary in of_kind):
                other = _combined(
                    kind, invocation.runner, scope, of_kind, 0 if exit_code == 0 else None, has_end
                )
                if other.outcome == "passed" or kind != "build" or invocation.kind is None:
                    found[kind] = other
    for shown in [one for one in found.values() if one.outcome == "passed"]:
        scope = "whole" if shown.scope == "whole" else "unknown"
        for kind in _IMPLIES.get(shown.runner, ()):
            if kind not in found or (kind != invocation.kind and found[kind].outcome == "passed"):
                found[kind] = Check(kind, shown.runner, scope, "passed")
    return tuple(found.values())


def _never_began(invocation: Invocation, own: list[Summary], exit_code: int | None) -> bool:
    if any(summary.passed or summary.failed or summary.outcome == "passed" for summary in own):
        return False
    return exit_code in _NOT_STARTED or any(summary.is_refusal for summary in own)


def _named_check(
    invocation: Invocation, kind: Kind, own: list[Summary], exit_code: int | None, has_end: bool
) -> Check | None:
    """The check that the command is for. None if it ran no test."""
    of_kind = [summary for summary in own if summary.kind == kind]
    others = [summary for summary in own if summary.kind != kind]
    if exit_code is not None and not invocation.is_task and of_kind and of_kind[-1].is_final:
        # Any before the last were printed by the tests, which may run a runner themselves.
        of_kind = of_kind[-1:]
    if of_kind and all(summary.is_empty for summary in of_kind):
        is_complete = exit_code is not None or all(
            one.has_start and (one.is_final or has_end) for one in of_kind
        )
        if is_complete and not any(summary.outcome == "failed" and summary.kind for summary in others):
            return None
    if exit_code is None:
        exit_code = _exit_code_shown(invocation, of_kind, others, has_end)
    if exit_code and invocation.is_task:
        # The failure may be that of another task, or of another check in this one.
        has_other_cause = any(
            one.outcome == "failed" and one.kind in ("tests", "lint", "types") for one in others
        )
        if invocation.shares_exit or (has_other_cause and kind != "build"):
            exit_code = None
    return _combined(kind, invocation.runner, invocation.scope, of_kind, exit_code, has_end)


def _exit_code_shown(
    invocation: Invocation, of_kind: list[Summary], others: list[Summary], has_end: bool
) -> int | None:
    """The exit code that the output implies, from a task runner's or a compiler's last word."""
    is_last_word = [one for one in others if one.kind in (None, "build") or not invocation.is_task]
    if any(summary.outcome == "failed" for summary in is_last_word):
        return 1
    for summary in is_last_word:
        # Cargo's tests run after its build has finished, and Maven's and Gradle's before.
        ends_the_run = summary.runner == invocation.runner or invocation.kind != "tests"
        is_own = summary.runner in _family(invocation.runner) and (summary.is_final or has_end)
        if summary.outcome == "passed" and ends_the_run and is_own and (not of_kind or of_kind[0].has_start):
            return 0
    return None


def _combined(
    kind: Kind, runner: str, scope: Scope, summaries: list[Summary], exit_code: int | None, has_end: bool
) -> Check:
    """One check from all the summaries of its kind, such as those of a workspace's packages."""
    ran = [summary for summary in summaries if not summary.is_empty]
    outcomes = {summary.outcome for summary in ran}
    is_complete = has_end or all(summary.is_final for summary in ran)
    outcome: Outcome = "unknown"
    # A linter may be set to report problems and pass, but tests that fail have failed.
    if exit_code or (
        "failed" in outcomes and (kind == "tests" or exit_code is None or _is_swallowed(runner, ran))
    ):
        outcome = "failed"
    elif kind == "tests" and outcomes == {"unknown"} and any(summary.skipped for summary in ran):
        # Every test was skipped.
        outcome = "unknown"
    elif exit_code == 0 or ("passed" in outcomes and is_complete):
        outcome = "passed"
    if any(summary.is_mostly_filtered for summary in ran):
        scope = "filtered"
    elif scope == "filtered" and any(summary.is_broad for summary in ran):
        scope = "unknown"
    elif scope == "whole" and any(summary.is_filtered for summary in ran):
        # The command names no filter, so this one may be the project's usual setting.
        scope = "unknown"
    names = {summary.runner for summary in ran}
    if len(names) == 1 and runner not in _IMPLIES and not any(entry.name == runner for entry in RUNNERS):
        runner = names.pop()
    has_all = is_complete and all(one.has_start or exit_code is not None for one in ran)
    if not ran or not has_all or any(summary.passed is None for summary in ran):
        return Check(kind, runner, scope, outcome)
    return Check(
        kind,
        runner,
        scope,
        outcome,
        sum(summary.passed or 0 for summary in ran),
        sum(summary.failed or 0 for summary in ran),
        sum(summary.skipped or 0 for summary in ran),
    )


def _is_swallowed(runner: str, summaries: list[Summary]) -> bool:
    """Whether a task passed over the failure of a runner that it started."""
    return any(one.outcome == "failed" and one.runner not in _family(runner) for one in summaries)
