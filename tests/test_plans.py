"""What a shell command did that bears on a claim."""

import msgspec
import pytest

from git_receipt.checks import plan, sources
from git_receipt.checks.plan import Plan
from git_receipt.checks.steps import Changed, Committed, MayHaveRun, Ran

PASSED, FAILED = "=== 5 passed in 0.10s ===\n", "=== 1 failed, 4 passed in 0.10s ===\n"
GO = "ok  \texample.com/a\t0.01s\n"
MADE = "[main 0123abc] Fix\n"


def named(step):
    if isinstance(step, Ran):
        return f"{step.check.kind} {step.check.outcome}"
    if isinstance(step, MayHaveRun):
        return f"{step.kind or 'any'}?"
    if isinstance(step, Changed):
        return "changed" if step.certain else "changed?"
    if isinstance(step, Committed):
        return "commit with claim" if step.said else "commit"
    return "program"


def did(command, output="", exit_code=0, is_cut=False, has_ended=True):
    made = plan.with_output(plan.of(command, "/home/me/app", "/home/me/app"), output, is_cut)
    saved = msgspec.json.decode(msgspec.json.encode(made), type=Plan)
    names = map(named, plan.steps(saved, exit_code, has_ended))
    # Go's tools also prove that the code compiles, which is not the subject here.
    return ", ".join(name for name in names if name not in ("build passed", "types passed"))


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "steps"),
    [
        ("pytest", "", 0, "tests passed"),
        ("cd /home/me/app && source .venv/bin/activate && pytest && echo ok", "", 1, "tests failed"),
        ("cd gone && pytest", "bash: cd: gone: No such file or directory", 1, "tests?"),
        ("pytest | tail -3", FAILED, 0, "tests failed"),
        ("pytest | tail -3", "", 0, "tests unknown"),
        ("pytest | grep x", "", 1, "tests unknown"),
        ("set -o pipefail; pytest | tail", "", 1, "tests failed"),
        ("pytest || true", FAILED, 0, "tests failed"),
        ("pytest; echo $?", "", 0, "tests unknown"),
        ("! pytest", "", 0, "tests unknown"),
        ("if pytest; then echo ok; fi", PASSED, 0, "tests passed"),
        ("pytest &", "", 0, "tests?"),
        ("test -f x && pytest", "", 1, "tests?"),
        ("timeout 5 pytest", "", 124, "tests unknown"),
        ("pytest", "bash: pytest: command not found", 127, ""),
        ("make tests | tail", "make: *** No rule to make target 'tests'.  Stop.", 0, ""),
        ("ruff check && pytest", "", 0, "lint passed, tests passed"),
        ("ruff check && pytest", "", 1, "lint unknown, tests?"),
        ("ruff check && pytest", FAILED, 1, "lint passed, tests failed"),
        ("ruff check && pytest", "Found 2 errors.", 1, "lint failed"),
        ("go vet ./... && go test ./... | tail; ls", GO, 0, "lint passed, tests passed"),
        ("pytest a | tail; pytest b | tail", FAILED + PASSED, 0, "tests failed, tests passed"),
        ("pytest a | tail; pytest b | tail", PASSED, 0, "tests unknown, tests unknown"),
        ("pytest a && pytest b", FAILED, 1, "tests failed"),
        ("pytest | tail; go test ./... | tail", GO, 0, "tests unknown, tests passed"),
        ("go test ./... | head -1", GO, 0, "tests unknown"),
        ("go test ./... | head -20", GO, 0, "tests passed"),
        ("go test ./... | grep ok", GO, 0, "tests unknown"),
        ("go test ./... 2>&1 | grep -E '^(ok|FAIL)'", GO, 0, "tests passed"),
        ("go test ./... | grep -v FAIL", GO, 0, "tests unknown"),
        ("pytest >/dev/null 2>&1; echo '=== 5 passed in 0.10s ==='", PASSED, 0, "tests unknown"),
        ("pytest | head -1; echo '=== 5 passed in 0.10s ==='", PASSED, 0, "tests unknown"),
        ("pytest | head -1; cat notes.md", PASSED, 0, "tests unknown"),
        ("pytest > run.txt.log 2>&1; tail -1 run.txt.log", FAILED, 0, "tests failed"),
        ("pytest | tee result.json", PASSED, 0, "tests passed"),
        ("./ci.sh", "", 0, "any?"),
        ("./ci.sh", FAILED, 1, "tests failed, lint?, types?, build?"),
        ("docker compose run app", PASSED, 0, "tests passed"),
        ("gh pr checks 3", "", 0, "any?"),
        ("git receipt gate", "", 0, "any?"),
        ("tail /tmp/tests.log", FAILED, 0, "tests failed"),
        ("unheard-of test", "", 0, "any?"),
        ("git push", "", 0, "program"),
        ("git commit -m x", PASSED + MADE, 0, "tests passed, commit"),
        ("cd ../other && pytest", FAILED, 1, "tests?"),
        ("cd ~/app && pytest", FAILED, 1, "tests failed"),
        ("git stash && pytest; git stash pop", FAILED, 0, "changed?, tests?, changed?"),
        (
            "git stash; git checkout main; pytest; git checkout -; git stash pop",
            FAILED,
            0,
            "changed?, tests?, changed?",
        ),
        ("cp a.py a.bak; sed -i 1d a.py; pytest; mv a.bak a.py", FAILED, 0, "changed, tests?, changed?"),
        (
            "rm a.py && pytest && git commit -am x && git switch main",
            "",
            0,
            "changed, tests passed, commit, changed?",
        ),
        ("eslint . 2>&1 | head", "", 0, "lint passed"),
        ("eslint . | grep -v x", "", 0, "lint unknown"),
        ("eslint . 2>/dev/null | head", "", 0, "lint unknown"),
        ("timeout 1 eslint . | head", "", 0, "lint unknown"),
        ("git stash && pytest", FAILED, 1, "changed?, tests?"),
        ("git stash; git stash pop; pytest", FAILED, 1, "changed?, tests failed"),
        ("git checkout main; pytest; git checkout -", FAILED, 0, "changed?, tests?, changed?"),
        ("sed -i s/a/b/ a.py && pytest | tail", PASSED, 0, "changed, tests passed"),
        ("pytest && sed -i s/a/b/ a.py", PASSED, 0, "tests passed, changed"),
        ("pytest && sed -i s/a/b/ a.py && git commit -am x", FAILED, 1, "tests failed"),
        ("sed -i s/a/b/ a.py", "", 2, "changed?"),
        ("git commit -m x", "", 1, ""),
        ("git commit -m x; ls", "nothing to commit, working tree clean", 0, ""),
        ("git commit -m x && git push", MADE + "error: failed to push", 1, "commit, program"),
    ],
)
def test_runs(command, output, exit_code, steps):
    assert did(command, output, exit_code) == steps


def test_cut_output_and_a_command_that_has_not_ended():
    assert did("go test ./... | tail", GO, is_cut=True) == "tests unknown"
    assert did("pytest | tail", PASSED, is_cut=True) == "tests passed"
    assert did("pytest && rm a.py && git commit -am x", exit_code=None, has_ended=False) == "tests?, changed?"


@pytest.mark.parametrize(
    "command",
    [
        "echo x >> app.txt",
        "cat > src/a.py <<EOF\nx\nEOF",
        "F=a.py; sed -i '' -e s/a/b/ $F",
        "perl -pi -e s/a/b/ a.go",
        "echo x | tee -a Makefile",
        "cp /tmp/a.py src/",
        "mv a.py /tmp/",
        "cd src && rm -f a.py",
        "git rm a.py",
        "git apply fix.patch",
        "patch -p1 < fix.diff",
        "apply_patch <<EOF\n*** Update File: a.py\nEOF",
    ],
)
def test_certain_edits(command):
    assert did(command) == "changed"


@pytest.mark.parametrize(
    "command",
    [
        *"git stash,git checkout main,git restore a.py,git reset --hard,git pull,git switch -c a origin/b".split(
            ","
        ),
        *"make fmt,mise run fmt,npm run format,gofmt -w .,npx prettier --write .,go generate,go mod tidy".split(
            ","
        ),
        "python - <<EOF\nopen('a.py', 'w').write('')\nEOF",
        "for f in *.py; do sed -i s/a/b/ $f; done",
        "grep -l a | xargs sed -i s/a/b/",
        "test -f a.py || echo > a.py",
        "rm app",
    ],
)
def test_possible_edits(command):
    assert did(command) == "changed?"


@pytest.mark.parametrize(
    "command",
    [
        "ls; cat a.py | grep x 2>/dev/null; sed -n 1p a.py; git status; git diff > /tmp/a.py",
        "gh pr view 3; cat app.log requirements-test.txt",
        "grep -r pytest tests; which pytest; echo 'pytest && rm a.py'",
        "git checkout -b new; git add -A; git reset HEAD a.py; git restore --staged a.py; git stash list",
        "echo x >> README.md; rm -rf build .pytest_cache; cp a.py /tmp/; git checkout -- README.md",
        "cd /tmp/x && echo x > a.py && git stash",
        "T=$(mktemp -d); echo x > $T/a.py",
        "echo x > try.py; cat try.py; rm try.py",
        "apply_patch <<EOF\n*** Update File: docs/a.md\nEOF",
    ],
)
def test_a_command_that_changes_no_source_has_an_empty_plan(command):
    assert plan.of(command, "/home/me/app", "/home/me/app") == Plan()


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m Fix -m 'All tests pass.'",
        "git -C . commit -qam 'All tests pass'",
        "git commit --message='All tests pass'",
        "git commit -F - <<EOF\nFix\n\nAll tests pass.\nEOF",
        "git add . && git commit -m \"$(cat <<'EOF'\nFix what's wrong\n\nAll tests pass.\nEOF\n)\"",
        "echo 'All tests pass' | git commit -F -",
        "cat > /tmp/m <<EOF\nAll tests pass.\nEOF\ngit commit -F /tmp/m",
    ],
)
def test_commit_messages(command):
    assert did(command) == "commit with claim"


def test_a_plan_holds_no_text():
    made = plan.of(
        "cd secret && pytest -k secret > secret.py; ./secret; git commit -m secret", "/secret", "/secret"
    )
    assert b"secret" not in msgspec.json.encode(plan.with_output(made, "secret\n" + PASSED, False))


def test_what_is_source():
    source = (
        "a.py src/build/a.go requirements.txt Makefile /app/go.mod tests/data/a.json src/log/a.rs history.py"
    )
    other = "README.md docs/a.html LICENSE a.png x.log .git/config .claude/a.json /apple/a.py ../a.py .worktrees/a/b.py"
    assert [path for path in f"{source} {other}".split() if sources.is_source(path, "/app")] == source.split()


@pytest.mark.parametrize(
    ("command", "started", "scope"),
    [
        ("npm test -- -t adds", "> jest -t adds", "filtered"),
        ("mise run test -- ./a/...", "[test] $ go test ./... ./a/...", "whole"),
        ("npm run test:unit", "> vitest run", "whole"),
        ("cd web && npm run test:unit", "> vitest run", "unknown"),
    ],
)
def test_a_task_runs_what_its_runner_says_that_it_started(command, started, scope):
    made = plan.with_output(plan.of(command, "/app", "/app"), f"{started}\n", False)
    assert [step.check.scope for step in plan.steps(made, 0, True) if isinstance(step, Ran)][:1] == [scope]
