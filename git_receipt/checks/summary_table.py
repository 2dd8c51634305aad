"""The lines in which runners give their results. To read another runner's summary, add entries to `LINES`.

A pattern is matched at the start of a line that has lost its colours, its indentation and a task runner's prefix.
"""

from typing import Literal, NamedTuple

from git_receipt.evidence.checks import Kind


class Line(NamedTuple):
    """A line of a runner's summary. The groups `passed`, `failed`, `skipped` and `total` are counts of tests.

    The group `counts` holds a list such as "1 failed, 2 passed", whose words are in `COUNTED`.
    """

    runner: str
    # None for a task runner's or a usage error's line, which says nothing of what was checked.
    kind: Kind | None
    pattern: str
    # What the line shows beyond its counts. "empty" is that no test ran, and "refused" that the run never began.
    says: Literal["", "passed", "failed", "empty", "refused", "interrupted"] = ""
    # A "last" line ends a run's summary, and a "first" one starts it. The counts of a run's lines are added up.
    # A "trailer" belongs to the summary before it.
    place: Literal["first", "middle", "last", "trailer"] = "last"


COUNTED = {
    "passed": "passed passing pass succeeded flaky",
    "failed": "failed failing fail failure failures error errors errored cancelled timed",
    "skipped": "skipped skip ignored pending todo xfailed incomplete skips",
    "filtered": "deselected filtered",
    "total": "total tests test examples example runs",
}

_COUNT = r"\d+ [a-z]+"
_LIST = rf"(?P<counts>{_COUNT}(?:(?:, | \| |; ){_COUNT}(?: [a-z]+)?)*)"
_PYTEST_COUNT = (
    r"\d+ (?:subtests )?(?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun)"
)
_SECONDS = r"(?:\(cached\)|\d[\d.]*s)"

LINES = (
    Line("pytest", "tests", rf"(?:=+ )?(?P<counts>{_PYTEST_COUNT}(?:, {_PYTEST_COUNT})*)(?: in \d| =+$)"),
    Line("pytest", "tests", r"(?:=+ )?no tests ran in \d", "empty"),
    Line("pytest", "tests", r"FAILED [^\s:]+\.py::", "failed", "middle"),
    Line("pytest", "tests", r"ImportError while loading conftest ", "failed"),
    Line("pytest", None, r"ERROR: (?:usage: |file or directory not found|not found: )", "refused"),
    Line("pytest", "tests", r"!+ (?:KeyboardInterrupt|_pytest.outcomes.Exit)", "interrupted", "middle"),
    Line("bun", "tests", r"(?P<counts>\d+ pass)$", place="first"),
    Line("bun", "tests", r"(?P<counts>\d+ (?:fail|skip|todo|errors?|filtered out))$", place="middle"),
    Line("bun", "tests", r"Ran \d+ tests? across \d+ file"),
    Line("unittest", "tests", r"Ran (?P<total>\d+) tests? in \d[\d.]*s$", place="first"),
    Line("unittest", "tests", r"(?:OK|NO TESTS RAN)(?: \((?P<counts>[a-z ]+=\d[^)]*)\))?$", place="trailer"),
    Line("unittest", "tests", r"FAILED \((?P<counts>[a-z ]+=\d[^)]*)\)$", "failed", "trailer"),
    Line("jest", "tests", r"Test Suites: +\d+ failed", "failed", "first"),
    Line("jest", "tests", rf"Tests: +(?=.* total$){_LIST}$"),
    Line("jest", "tests", r"No tests found, exiting with code", "empty"),
    Line("vitest", "tests", r"Test Files +\d+ failed", "failed", "first"),
    Line("vitest", "tests", rf"Tests  +{_LIST} \(\d+\)$"),
    Line("vitest", "tests", r"Errors  +\d+ errors?$", "failed", "trailer"),
    Line("vitest", "tests", r"No test files found, exiting with code|Tests  +no tests$", "empty"),
    Line("node", "tests", r"[#\u2139] (?P<counts>pass \d+)$", place="first"),
    Line("node", "tests", r"[#\u2139] (?P<counts>(?:fail|cancelled|skipped|todo) \d+)$", place="middle"),
    Line("node", "tests", r"[#\u2139] duration_ms \d", place="trailer"),
    Line("mocha", "tests", r"(?P<counts>\d+ passing) \(\d+m?s?\)$", place="first"),
    Line("mocha", "tests", r"(?P<counts>\d+ (?:pending|failing))$", place="middle"),
    Line("deno", "tests", rf"ok \| {_LIST}"),
    Line("deno", "tests", r"FAILED \| (?P<counts>\d+ passed.*)", "failed"),
    Line("playwright", "tests", r"(?P<counts>\d+ (?:failed|skipped|flaky))$", place="middle"),
    Line("playwright", "tests", r"(?P<counts>\d+ passed) \(\d[\d.]*m?s?\)$", place="middle"),
    # Go's lines for packages give no counts. Those of `go test -v` are counted in summaries.py.
    Line(
        "go test",
        "tests",
        rf"ok\s+\S+\s+{_SECONDS}.*\[no tests to run\]|\?\s+\S+\s+\[no test files\]",
        "empty",
        "middle",
    ),
    Line("go test", "tests", rf"ok\s+\S+\s+{_SECONDS}", "passed", "middle"),
    Line(
        "go test",
        None,
        r"stat \S+: directory not found|go: (?:cannot find main module|go.mod file not found)",
        "refused",
    ),
    Line("go test", None, r"no Go files in |pattern \S+: directory prefix ", "refused"),
    Line(
        "go test",
        "tests",
        rf"FAIL$|FAIL\s+\S+\s+(?:{_SECONDS}|\[\w+ failed\])$|--- FAIL: ",
        "failed",
        "middle",
    ),
    Line("gotestsum", "tests", r"DONE (?P<counts>\d+ tests?(?:, \d+ [a-z]+)*) in \d"),
    Line("cargo build", "build", r"Finished (?:`[\w-]+` profile|dev|test|release) \[", "passed"),
    Line("cargo build", "build", r"error: could not compile `", "failed"),
    Line("cargo test", "tests", r"test result: (?:ok|FAILED)\. (?P<counts>\d+ passed; .*)", place="middle"),
    Line(
        "cargo test",
        "tests",
        r"error: (?:(?:doc)?test failed, to rerun|\d+ targets? failed)",
        "failed",
        "middle",
    ),
    Line(
        "cargo test",
        None,
        r"Usage: cargo|error: (?:no test target|could not find `Cargo.toml`|package ID spec)",
        "refused",
    ),
    Line("nextest", "tests", r"Summary \[ *[\d.]+s\] [\d/]+ tests? run: (?P<counts>.*)"),
    # The line for one class goes on to give its time.
    Line(
        "maven",
        "tests",
        r"Tests run: (?P<total>\d+), (?P<counts>Failures: \d+, Errors: \d+, Skipped: \d+)(?:, Flakes: \d+)?$",
        place="middle",
    ),
    Line("maven", "tests", r"No tests to run\.$", "empty", "middle"),
    Line("maven", "build", r"BUILD SUCCESS$", "passed"),
    Line("maven", "build", r"BUILD FAILURE$|COMPILATION ERROR", "failed"),
    Line("maven", None, r"Unknown lifecycle phase |The goal you specified requires a project", "refused"),
    Line("gradle", "tests", r"(?P<total>\d+) tests? completed, (?P<counts>\d+ failed.*)", place="middle"),
    Line("gradle", "tests", r"> Task \S*:test NO-SOURCE$", "empty", "middle"),
    Line("gradle", "tests", r"> Task \S*:test(?: UP-TO-DATE| FROM-CACHE)?$", "passed", "middle"),
    Line("gradle", "build", r"BUILD SUCCESSFUL in \d", "passed"),
    Line("gradle", "build", r"BUILD FAILED in \d", "failed"),
    Line(
        "gradle",
        None,
        r"Task '[^']+' not found in |Unknown command-line option |> No tests found for given",
        "refused",
    ),
    Line(
        "dotnet test",
        "tests",
        r"(?:Passed|Failed|Skipped)! +- (?P<counts>Failed: +\d.*Total: +\d+)",
        place="middle",
    ),
    Line("dotnet test", "tests", r"Test summary: (?P<counts>total: \d.*skipped: \d+)"),
    Line("dotnet test", "tests", r"Test Run Successful\.$", "passed", "middle"),
    Line("dotnet test", "tests", r"Test Run (?:Failed|Aborted)\.$", "failed", "middle"),
    Line("dotnet test", "tests", r"No test (?:matches the given|is available in)", "empty", "middle"),
    Line("dotnet build", "build", r"Build succeeded(?:\.$| in \d| with \d)", "passed"),
    Line(
        "dotnet build", "build", r"Build FAILED\.$|Build failed with \d|\S+\(\d+,\d+\): error CS\d", "failed"
    ),
    Line("dotnet test", None, r"MSBUILD : error MSB10\d\d", "refused"),
    Line("rspec", "tests", r"(?P<counts>\d+ examples?, \d+ failures?(?:, \d+ pending)?)$"),
    Line("rspec", "tests", r"\d+ examples?, \d+ failures?, .*errors? occurred outside", "failed"),
    Line("minitest", "tests", r"(?P<counts>\d+ runs, \d+ assertions, \d+ failures, \d+ errors, \d+ skips)$"),
    Line("mix test", "tests", r"(?P<counts>\d+ tests?, \d+ failures?(?:, \d+ skipped)?)$"),
    Line("phpunit", "tests", r"OK \((?P<total>\d+) tests?, \d+ assertions?\)$"),
    Line("phpunit", "tests", r"(?P<counts>Tests: \d+, Assertions: \d.*)\.$"),
    Line("phpunit", "tests", r"No tests executed!$", "empty"),
    Line("ctest", "tests", r"\d+% tests passed, (?P<failed>\d+) tests? failed out of (?P<total>\d+)$"),
    Line("ruff", "lint", r"All checks passed!$|Found \d+ errors? \(\d+ fixed, 0 remaining\)", "passed"),
    Line("ruff", "lint", r"Found \d+ errors?(?: \(\d+ fixed, \d+ remaining\))?\.$", "failed"),
    Line("ruff format", "lint", r"\d+ files? already formatted$", "passed"),
    Line("ruff format", "lint", r"\d+ files? would be reformatted(?:$|, \d+ files? already)", "failed"),
    Line("black", "lint", r"\d+ files? would be left unchanged\.$", "passed"),
    Line("black", "lint", r"\d+ files? would be reformatted[.,]", "failed"),
    Line("flake8", "lint", r"[^\s:]+\.py:\d+:\d+: [EFW]\d{3} ", "failed", "middle"),
    Line("pylint", "lint", r"Your code has been rated at 10\.00/10", "passed"),
    Line(
        "eslint",
        "lint",
        r"\u2716 \d+ problems? \(0 errors|\u2714 No ESLint warnings or errors",
        "passed",
        "middle",
    ),
    Line("eslint", "lint", r"\u2716 \d+ problems? \(|ESLint found too many warnings", "failed"),
    Line("prettier", "lint", r"All matched files use Prettier code style!", "passed"),
    Line("prettier", "lint", r"Code style issues found in ", "failed"),
    Line("biome", "lint", r"Checked \d+ files? in \d[^ ]*s\. (?:No fixes|Fixed)", "passed", "middle"),
    Line("golangci-lint", "lint", r"0 issues\.$", "passed"),
    Line("golangci-lint", "lint", r"[1-9]\d* issues?:$", "failed"),
    Line("rubocop", "lint", r"\d+ files? inspected, no offenses detected", "passed"),
    Line("rubocop", "lint", r"\d+ files? inspected, \d+ offenses? detected(?!.* corrected)", "failed"),
    Line("shellcheck", "lint", r"\^-*\^? SC\d{4}\b", "failed", "middle"),
    Line("mypy", "types", r"Success: no issues found in \d+ source file", "passed"),
    Line("mypy", "types", r"Found \d+ errors? in \d+ files? \((?:checked|errors prevented)", "failed"),
    Line("pyright", "types", r"0 errors, \d+ warnings?, \d+ (?:informations?|notes?)", "passed"),
    Line("pyright", "types", r"\d+ errors?, \d+ warnings?, \d+ (?:informations?|notes?)", "failed"),
    Line("tsc", "types", r"(?:\S+ (?:- )?)?error TS\d+: ", "failed", "middle"),
    # What npm and its like print of the script that they start. It has passed if the script has.
    Line("tsc", "types", r"[>$] (?:vue-)?tsc(?:$| [^|;]*$)", place="middle"),
    Line(
        "next",
        "types",
        r"(?:\S )?(?:Linting and c|C)hecking validity of types|Running TypeScript",
        place="middle",
    ),
    Line("go build", "build", r"(?:vet: )?[^\s:]+\.go:\d+:\d+: (?!.*\(\w+\)$)", "failed", "middle"),
    Line("vite", "build", r"\u2713 built in \d", "passed"),
    Line("vite", "build", r"error during build:$", "failed"),
    Line("next", "build", r"Failed to compile\.$", "failed"),
    Line("python build", "build", r"Successfully built \S+\.(?:whl|tar\.gz)", "passed"),
    Line("make", None, r"g?make: \*\*\* No (?:rule to make target [^,]*$|targets specified)", "refused"),
    Line("make", None, r"g?make(?:\[\d+\])?: \*\*\* \[.*\] Error \d+$", "failed"),
    Line(
        "npm",
        None,
        r"npm (?:error|ERR!) (?:Missing script|enoent Could not read package)|Unknown command: \"",
        "refused",
    ),
    Line("npm", None, r"npm (?:error|ERR!) (?:Lifecycle script|Test failed|code ELIFECYCLE)", "failed"),
    Line(
        "pnpm",
        None,
        r"\[?ERR_PNPM_(?:NO_SCRIPT|RECURSIVE_EXEC_FIRST_FAIL\]?\s+Command \S+ not found)",
        "refused",
    ),
    Line("pnpm", None, r"\[?ELIFECYCLE\b", "failed"),
    Line("yarn", None, r"error Command \S+ not found|Usage Error: Couldn't find a script", "refused"),
    Line("yarn", None, r"error Command failed with exit code", "failed"),
    Line("bun", None, r"error: Script not found", "refused"),
    Line("just", None, r"error: (?:[Jj]ustfile does not contain recipe|[Nn]o justfile found)", "refused"),
    Line("just", None, r"error: [Rr]ecipe `[^`]+` failed", "failed"),
    Line("mise", None, r"mise ERROR (?:no tasks? |.* not trusted)", "refused"),
    Line("mise", None, r"ERROR task failed$", "failed"),
    Line("task", None, r"task: Task \S+ does not exist", "refused"),
    Line("task", None, r"task: Failed to run task ", "failed"),
    Line("rake", None, r"Don't know how to build task ", "refused"),
    Line("tox", None, r"evaluation failed :\(", "failed"),
    Line("nox", None, r"nox > Sessions not found", "refused"),
    Line("nox", None, r"nox > Session \S+ failed", "failed"),
)

# How shells and launchers say that a program is not installed. The one group that matches is its name.
MISSING_PROGRAM = (
    r"\S+: (?:line )?(?:\d+: )?([^\s:]+): (?:command not found|not found|No such file or directory)$"
    r"|\S+ command not found: (\S+)$|\S*python[\d.]*: No module named (\w+)$|error: Failed to spawn: `([^`]+)`"
)
