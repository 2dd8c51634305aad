import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from git_receipt.checks import summaries
from git_receipt.checks.runner_table import LAUNCHERS, RUNNERS, TASK_RUNNERS
from git_receipt.checks.runners import recognise
from git_receipt.checks.summary_table import LINES

SAMPLES = Path(__file__).parent / "samples"
TEST_RUNNERS = "bun cargo deno dotnet go gotestsum gradle jest maven mocha node phpunit pytest rspec unittest vitest".split()

COMMANDS = {
    "tests whole": """
        pytest; pytest -q tests/; .venv/bin/pytest -n 4 --tb short --cov src -x; python3.12 -m pytest ./tests -p no:x
        uv run --with pytest --group dev pytest; poetry run python -m pytest .; coverage run --source a -m pytest
        python -m unittest discover -s tests -p 'test_*.py'; python manage.py test; npx jest --ci; npx -y vitest@3 run
        node --test; node --import tsx --test 'test/**/*.test.ts'; pnpm exec vitest run; yarn jest; bun test; deno test -A
        go test -race -count 1 ./...; gotestsum --format dots -- ./...; cargo +nightly test --workspace -- --nocapture
        cargo nextest run; ./mvnw -q clean test; ./gradlew test; dotnet test App.sln -c Release; bundle exec rspec spec
        vendor/bin/phpunit; make -j 4 test; npm test; npm t; npm run test:ci; npm test -- --coverage; pnpm -r test
        yarn test --watchAll=false; just test; mise run test; mise exec node@20 -- npm test; tox -e py311; nox -s tests
        task test; bundle exec rake spec; hatch test; make test V=1; bun run test; make -C . test; npx turbo run test
        mvn clean install; ./gradlew build
    """,
    "tests filtered": """
        pytest tests/test_a.py; pytest -k one; pytest -xk one; pytest --lf; pytest tests/unit; pytest --odd a.py::b
        python -m unittest tests.test_a; jest -t one; jest sum; vitest run src/a.test.ts; node --test a.test.js
        go test ./... -run One; go test --run=One ./...; go test ./pkg/a; go test ./pkg/a/...; cargo test one
        cargo test --release one; cargo test -p a; cargo test -- --skip slow; mvn test -Dtest=SumTest; mvn -pl a test
        gradle test --tests Sum; dotnet test --filter One; rspec spec/a_spec.rb:3; npm test -- a.test.js; npm test sum
        yarn test -t one; pnpm --filter web test; make test TESTS=tests/test_a.py; make test ARGS='-k one'
        mise run test -- -run One; mise run test ./pkg/a/...; tox -e py -- -k one; just test tests/test_a.py; just test -k a
    """,
    "tests unknown": """
        npm run test:integration; make test-unit; make -C web test; npm --prefix web test; go test; go test ./cmd/...
        pytest -m 'not slow'; pytest --odd value; pytest $FILES; pytest app/tests; gradle :app:test; pytest /project
        uv --directory api run pytest; dotnet test tests/A.csproj; yarn workspace web test; cargo test --lib
        go test -short ./...; pytest mypackage; pytest tests/unit tests/integration
    """,
    "lint whole": """
        ruff check .; ruff format --check; python -m flake8 src; npx eslint . --ext .ts; biome ci; golangci-lint run
        go vet ./...; cargo clippy --all-targets -- -D warnings; cargo fmt --check; rubocop; npm run lint; make fmt-check
    """,
    "lint filtered": "ruff check a.py; shellcheck a.sh",
    "types whole": "mypy; uvx pyright; npx tsc --noEmit -p tsconfig.json; cargo check; npm run type-check; yarn test:types",
    "build whole": """
        go build ./...; cargo build --release; npm run build; pnpm build; mvn package -DskipTests; gradle build -x test
        python -m build; dotnet build
    """,
    "lint whole, tests whole": "make lint test; just lint test; mise run lint ::: test; tox -e lint,py312",
    "None whole": "make; make check; tox; ./ci.sh; npm run verify; scripts/test.sh",
    "": """
        ls; pytest --help; pytest --collect-only; jest --listTests; cargo test --no-run; cargo test -- --list; tsc -v
        go test -list . ./...; mvn test -DskipTests; make -n test; npm install; npm ci; npm run; npm run dev; make fmt
        ruff format; black .; cargo fmt; node server.js; python -c pytest; uv sync; make test-setup; yarn add jest; just -l
        python -m pip install pytest; go run .; mise tasks; npm view jest; npx; yarn; npm test -- --listTests
    """,
}


def invocations(command, **env):
    return recognise(shlex.split(command), env, False)


def checks(command, output, exit_code=None, has_end=True):
    printed = summaries.read(output)
    return [
        check for one in invocations(command) for check in summaries.check(one, printed, exit_code, has_end)
    ]


def outcomes(*arguments, **options):
    return {check.kind: check.outcome for check in checks(*arguments, **options)}


def counts(check):
    return check.passed, check.failed, check.skipped


def sample(name):
    command, *lines, ending = (SAMPLES / f"{name}.txt").read_text().splitlines()
    return command.removeprefix("$ "), "\n".join(lines), int(ending.strip("[exit ]"))


@pytest.mark.parametrize("expected", COMMANDS)
def test_commands(expected):
    found = {
        command.strip(): ", ".join(f"{one.kind} {one.scope}" for one in invocations(command))
        for command in re.split("[;\n]", COMMANDS[expected].strip())
    }
    assert {command: got for command, got in found.items() if got != expected} == {}


def test_the_folder_and_the_environment_bear_on_scope():
    assert recognise(["pytest"], {}, True)[0].scope == "unknown"
    assert invocations("pytest", PYTEST_ADDOPTS="-k one")[0].scope == "filtered"
    assert invocations("rake test", TEST="test/a_test.rb")[0].scope == "filtered"


def test_a_selection_is_the_same_for_the_same_part():
    first, again, other, whole = (
        invocations(command)[0].selection
        for command in ("pytest a.py -q", "uv run pytest -v ./a.py", "pytest b.py", "pytest")
    )
    assert first == again != other and not whole


def test_fixing():
    assert [
        invocations(line)[0].fixes for line in ("ruff check --fix", "npm run lint:fix", "ruff check")
    ] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize("runner", TEST_RUNNERS)
@pytest.mark.parametrize(
    ("name", "scope", "outcome", "numbers"),
    [
        ("passing", "whole", "passed", (2, 0, 1)),
        ("failing", "whole", "failed", (1, 1, 1)),
        ("filtered", "filtered", "passed", (1, 0)),
    ],
)
def test_samples(runner, name, scope, outcome, numbers):
    command, output, exit_code = sample(f"{runner}-{name}")
    check = checks(command, output, exit_code)[0]
    assert (check.kind, check.scope, check.outcome) == ("tests", scope, outcome)
    if runner == "gotestsum" or (runner == "gradle" and outcome == "passed"):
        assert check.passed is None
    else:
        assert counts(check)[: len(numbers)] == numbers
    assert outcomes(command, output.replace("\n", "\r\n"))["tests"] == outcome
    assert outcomes("make test", output)["tests"] == outcome
    assert outcomes("make test", output, 0)["tests"] == outcome


@pytest.mark.parametrize("runner", TEST_RUNNERS)
def test_no_cut_of_a_failed_run_is_a_pass_and_none_of_a_pass_is_doubted(runner):
    command, output, _ = sample(f"{runner}-failing")
    lines = output.splitlines()
    for cut in range(len(lines)):
        assert outcomes(command, "\n".join(lines[:cut]), has_end=False)["tests"] != "passed"
        assert outcomes(command, "\n".join(lines[cut:]))["tests"] != "passed"
    command, output, _ = sample(f"{runner}-passing")
    lines = output.splitlines()
    for cut in range(len(lines)):
        head = checks(command, "\n".join(lines[:cut]), has_end=False)[0]
        tail = checks(command, "\n".join(lines[cut:]))[0]
        assert "failed" not in (head.outcome, tail.outcome) and {head.passed, tail.passed} <= {2, None}


@pytest.mark.parametrize(
    "path", [*SAMPLES.glob("*-empty.txt"), *SAMPLES.glob("*-usage.txt")], ids=lambda path: path.stem
)
def test_a_run_of_no_tests_is_no_check(path):
    command, output, exit_code = sample(path.stem)
    assert checks(command, output, exit_code) == []
    assert set(outcomes(command, output).values()) <= {"unknown"}


@pytest.mark.parametrize("runner", ["cargo", "go", "jest", "vitest"])
def test_tests_that_do_not_compile_fail(runner):
    command, output, _ = sample(f"{runner}-broken")
    assert outcomes(command, output) == {"tests": "failed"}


@pytest.mark.parametrize(
    "name",
    """ruff-passing ruff-failing ruff-format-failing mypy-passing mypy-failing eslint-failing tsc-failing clippy-passing
    cargo-build-passing dotnet-build-passing dotnet-build-failing""".split(),
)
def test_other_kinds(name):
    command, output, _ = sample(name)
    assert checks(command, output)[0].outcome == ("passed" if name.endswith("passing") else "failed")


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "expected"),
    [
        ("go test ./...", "", 0, {"tests": "passed", "build": "passed", "types": "passed"}),
        (
            "gradle build",
            "BUILD SUCCESSFUL in 1s",
            None,
            {"tests": "passed", "build": "passed", "types": "passed"},
        ),
        ("mvn package", "[INFO] BUILD FAILURE", 1, {"tests": "unknown", "build": "failed"}),
        ("tsc", "", 0, {"types": "passed", "build": "passed"}),
        ("npm run build", "> tsc -b && vite build", 0, {"build": "passed", "types": "passed"}),
        ("pytest", "", None, {"tests": "unknown"}),
        ("pytest", "....", 124, {"tests": "unknown"}),
        ("pytest", "3 skipped in 0.1s", 0, {"tests": "unknown"}),
        ("pytest", "2 passed, 1 error in 0.1s", None, {"tests": "failed"}),
        ("pytest", "!!! KeyboardInterrupt !!!\n2 passed in 0.1s", None, {"tests": "unknown"}),
        ("pytest -s", "1 failed in 0.1s\n2 passed in 0.3s", 0, {"tests": "passed"}),
        ("pytest", "bash: line 1: pytest: command not found", None, {}),
        ("pytest", "bash: line 1: other: command not found", None, {"tests": "unknown"}),
        ("python -m pytest", "/usr/bin/python: No module named pytest", 1, {}),
        ("make test", "make: *** No rule to make target 'test'.  Stop.", 2, {}),
        ("make test", "make: *** [Makefile:2: test] Error 1", None, {"tests": "failed"}),
        ("make lint test", "All checks passed!\n1 failed in 1s", 2, {"lint": "passed", "tests": "failed"}),
        ("make lint test", "Found 2 errors.", 2, {"lint": "failed", "tests": "unknown"}),
        ("make check", "All checks passed!\n1 failed in 1s", 2, {"lint": "passed", "tests": "failed"}),
        (
            "npm test",
            "Tests: 2 passed, 2 total\n\u2716 1 problem (1 error)",
            1,
            {"tests": "passed", "lint": "failed"},
        ),
        ("turbo test", "web:test: Tests: 1 failed, 1 total", None, {"tests": "failed"}),
        ("cargo nextest run", "Summary [ 0.1s] 2 tests run: 1 passed, 1 failed", None, {"tests": "failed"}),
    ],
)
def test_outcomes(command, output, exit_code, expected):
    assert outcomes(command, output, exit_code) == expected


def test_crates_and_packages_are_added_up():
    crate = "test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out\n"
    assert counts(checks("cargo test", crate * 2, 0)[0]) == (4, 0, 2)
    assert counts(checks("pnpm -r test", "Tests: 2 passed, 2 total\n" * 3, 0)[0]) == (6, 0, 0)


def test_go_gives_no_count_of_packages_or_subtests():
    assert checks(*sample("go-quiet"))[0].passed is None
    subtests = "--- PASS: TestA (0s)\n    --- PASS: TestA/b (0s)\nok  \ta\t0.1s"
    assert checks("go test -v ./...", subtests, 0)[0].passed is None


def test_a_summary_can_show_a_filter():
    assert checks("make test", "1 passed, 9 deselected in 1s", 0)[0].scope == "filtered"
    assert checks("make test", "9 passed, 1 deselected in 1s", 0)[0].scope == "unknown"


def test_the_tables_agree():
    assert all(summaries.is_known_runner(line.runner) for line in LINES)
    # A line is found by the number of its group, so a pattern may have only named ones.
    assert all(re.compile(line.pattern).groups == len(re.compile(line.pattern).groupindex) for line in LINES)


WORDS = sorted(
    {word for entry in RUNNERS + TASK_RUNNERS + LAUNCHERS for word in re.findall(r"[\w.-]+", str(entry))}
)
PRINTED = sorted({line for path in SAMPLES.glob("*.txt") for line in path.read_text().splitlines()})


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from("npm yarn make just mise mvn gradle go cargo uv npx node tox pytest".split()),
    st.lists(st.sampled_from([*WORDS, "--", ":::", ""]) | st.text(max_size=5), max_size=5),
    st.lists(st.sampled_from(PRINTED) | st.text(max_size=9), max_size=9),
    st.sampled_from([None, 0, 1]),
)
def test_any_input_gives_only_names_from_the_tables(program, words, lines, exit_code):
    found = checks(shlex.join([program, *words]), "\n".join(lines), exit_code)
    assert all(summaries.is_known_runner(check.runner) for check in found)


@pytest.mark.parametrize(
    ("packages", "last", "scope"),
    [(2, "", "filtered"), (9, "", "unknown"), (9, " [no tests to run]", "filtered")],
)
def test_a_go_folder_with_many_packages_may_be_the_whole_project(packages, last, scope):
    [invocation] = recognise(["go", "test", "./cmd/app/..."], {}, False)
    output = "\n".join(f"ok  \texample.com/cmd/app/p{number}\t0.01s" for number in range(packages)) + last
    assert summaries.check(invocation, summaries.read(output), 0, True)[0].scope == scope
