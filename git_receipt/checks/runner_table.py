"""What is known of each runner's command line. To add a runner, add one entry to `RUNNERS`.

Options are separated by spaces, and commands by commas. If the runner prints a summary, add that to summary_table.py.
"""

from typing import Literal, NamedTuple

from git_receipt.evidence.checks import Kind


class Runner(NamedTuple):
    """A program that runs one kind of check."""

    # The name that receipts publish.
    name: str
    kind: Kind
    # The words that start it, if they are not just its name.
    commands: str = ""
    # Options that leave a part out: those that take a value, and those that take none.
    filters: str = ""
    filter_flags: str = ""
    # Flags that leave a part out in some projects and nothing in others.
    may_filter: str = ""
    # Other options that take a value. One that is missing here can make the scope unknown.
    valued: str = ""
    # Options and subcommands with which it checks nothing.
    idle: str = ""
    # Options with which it rewrites files.
    fixing: str = "--fix --write"
    # It is a check only with one of these options.
    needs: str = ""
    # What its other arguments are. A "project" may be all that there is.
    arguments: Literal["paths", "patterns", "packages", "names", "project"] = "paths"
    # What else a pass shows.
    implies: tuple[Kind, ...] = ()


# What receipts call a gate's command, and a project's script, when no entry says what they start.
OTHER_RUNNER = "gate"
SCRIPT_RUNNER = "script"

_COMPILES: tuple[Kind, ...] = ("build", "types")
_GO_VALUED = """-C -o -p -tags -count -timeout -parallel -cpu -coverprofile -covermode -coverpkg -ldflags -gcflags -mod
    -shuffle -vet -exec -bench -benchtime -fuzz -fuzztime -cpuprofile -memprofile -outputdir"""
_CARGO_FILTERS = "-p --package --exclude --test --bin --example --bench"
_CARGO_VALUED = "-F --features -j --jobs --target --target-dir --profile --color --message-format --config -Z"
_DOTNET_VALUED = """-c --configuration -f --framework -v --verbosity -l --logger -o --output -r --runtime -s --settings
    --collect --results-directory"""
_JS_VALUED = "-c --config --reporter --format -f --ext --max-warnings --timeout"

RUNNERS = (
    # Tests.
    Runner(
        "pytest",
        "tests",
        "pytest, py.test",
        filters="-k -m --deselect --ignore --ignore-glob",
        filter_flags="--lf --last-failed --sw --stepwise --testmon --picked",
        valued="""-n -p -c -o -W -r --tb --maxfail --cov --cov-report --cov-config --cov-fail-under --junitxml
            --junit-xml --timeout --durations --rootdir --basetemp --color --dist --log-level --log-cli-level --ds""",
        idle="--co --collect-only --fixtures --markers --setup-only --setup-plan -V",
    ),
    Runner(
        "unittest",
        "tests",
        "unittest discover, unittest, manage.py test, django-admin test, django test",
        filters="-k --tag --exclude-tag",
        valued="-p --pattern -t --top-level-directory --verbosity --settings --parallel",
    ),
    Runner(
        "jest",
        "tests",
        "jest, react-scripts test",
        filters="""-t --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns --shard
            --selectProjects --changedSince""",
        filter_flags="-o --onlyChanged -f --onlyFailures --lastCommit --findRelatedTests",
        valued="-c --config -w --maxWorkers --reporters --env --testTimeout --outputFile --coverageReporters",
        idle="--listTests --showConfig --clearCache --init",
        arguments="patterns",
    ),
    Runner(
        "vitest",
        "tests",
        "vitest run, vitest watch, vitest",
        filters="-t --testNamePattern --project --shard --exclude --dir",
        filter_flags="--changed",
        valued=f"{_JS_VALUED} --pool --environment --outputFile --mode --maxWorkers --bail --retry",
        idle="list init bench",
        arguments="patterns",
    ),
    Runner(
        "node",
        "tests",
        "node, tsx",
        filters="--test-name-pattern --test-skip-pattern --test-shard",
        filter_flags="--test-only",
        valued="--test-reporter --test-reporter-destination --import -r --require --loader --test-concurrency",
        needs="--test",
    ),
    Runner(
        "mocha", "tests", filters="-g --grep -f --fgrep", valued="-r --require -R --reporter -t --timeout"
    ),
    Runner("bun", "tests", "bun test", filters="-t --test-name-pattern", valued="--timeout --preload"),
    Runner("deno", "tests", "deno test", filters="--filter", valued=_JS_VALUED, idle="--no-run"),
    Runner(
        "playwright",
        "tests",
        "playwright test",
        filters="-g --grep --project",
        valued=_JS_VALUED,
        idle="--list",
    ),
    Runner(
        "go test",
        "tests",
        filters="-run -skip",
        valued=_GO_VALUED,
        may_filter="-short",
        idle="-c -n -list",
        arguments="packages",
        implies=_COMPILES,
    ),
    Runner(
        "gotestsum",
        "tests",
        filters="-run -skip",
        valued=f"{_GO_VALUED} -f --format --junitfile --jsonfile",
        arguments="packages",
        implies=_COMPILES,
    ),
    Runner(
        "cargo test",
        "tests",
        "cargo test, cargo t",
        filters=f"{_CARGO_FILTERS} --skip",
        filter_flags="--doc --ignored",
        may_filter="--lib --bins",
        valued=f"{_CARGO_VALUED} --test-threads --format",
        idle="--no-run --list",
        arguments="names",
        implies=_COMPILES,
    ),
    Runner(
        "nextest",
        "tests",
        "cargo nextest run",
        filters=f"{_CARGO_FILTERS} -E --filterset --filter-expr --partition",
        valued=f"{_CARGO_VALUED} -P --retries --test-threads",
        idle="--no-run",
        arguments="names",
        implies=_COMPILES,
    ),
    Runner(
        "dotnet test",
        "tests",
        filters="--filter",
        valued=_DOTNET_VALUED,
        idle="-t --list-tests",
        arguments="project",
        implies=_COMPILES,
    ),
    Runner(
        "rspec",
        "tests",
        filters="-e --example -E --example-matches -t --tag -P --pattern --exclude-pattern",
        filter_flags="--only-failures -n --next-failure",
        valued="-f --format -o --out -r --require -I --seed --order",
        idle="--dry-run --init -v",
    ),
    Runner("minitest", "tests", "rails test", filters="-n --name", valued="-s --seed"),
    Runner(
        "phpunit",
        "tests",
        filters="--filter --group --exclude-group --testsuite",
        valued="-c --configuration -d --bootstrap --log-junit",
        idle="--list-tests --list-groups --list-suites",
    ),
    Runner("ctest", "tests", filters="-R -E -L", valued="-j -C --test-dir --preset", idle="-N"),
    Runner("mix test", "tests", filters="--only --exclude", filter_flags="--failed --stale", valued="--seed"),
    Runner("swift test", "tests", filters="--filter --skip", valued="-c", idle="list", implies=_COMPILES),
    Runner("dart test", "tests", "dart test, flutter test", filters="-n --name --plain-name -t --tags"),
    # Lint, and formatters in check mode.
    Runner(
        "ruff",
        "lint",
        "ruff check, ruff",
        valued="--select --ignore --extend-select --config --output-format --line-length --target-version",
        idle="rule config linter clean version server analyze --show-files --show-settings",
        fixing="--fix --fix-only --add-noqa",
    ),
    Runner("ruff format", "lint", valued="--config --line-length", needs="--check --diff"),
    Runner("flake8", "lint", valued="--select --ignore --extend-ignore --config --max-line-length --exclude"),
    Runner("pylint", "lint", valued="-d --disable -e --enable --rcfile -j --fail-under"),
    Runner("black", "lint", valued="-l --line-length --config", needs="--check"),
    Runner("isort", "lint", valued="--profile", needs="-c --check --check-only"),
    Runner("eslint", "lint", "eslint, next lint", valued=_JS_VALUED, idle="--init --print-config -v"),
    Runner("oxlint", "lint", valued=_JS_VALUED),
    Runner("stylelint", "lint", valued=_JS_VALUED),
    Runner(
        "biome", "lint", "biome check, biome lint, biome ci", fixing="--fix --write --apply --apply-unsafe"
    ),
    Runner("prettier", "lint", valued="--config --ignore-path", needs="-c --check -l --list-different"),
    Runner("deno lint", "lint"),
    Runner(
        "golangci-lint",
        "lint",
        "golangci-lint run",
        valued="-c --config -E --enable -D --disable --timeout --build-tags --new-from-rev",
        arguments="packages",
    ),
    Runner("go vet", "lint", valued=_GO_VALUED, arguments="packages", implies=_COMPILES),
    Runner("staticcheck", "lint", valued="-checks -tags", arguments="packages"),
    Runner(
        "clippy",
        "lint",
        "cargo clippy",
        filters=_CARGO_FILTERS,
        valued=f"{_CARGO_VALUED} -D -W -A --deny --warn --allow",
        implies=_COMPILES,
    ),
    Runner(
        "rustfmt", "lint", "cargo fmt, rustfmt", filters="-p --package", valued="--edition", needs="--check"
    ),
    Runner("dotnet format", "lint", valued=_DOTNET_VALUED, needs="--verify-no-changes", arguments="project"),
    Runner(
        "rubocop",
        "lint",
        "rubocop, standardrb",
        valued="-c --config -f --format --only --except",
        fixing="-a -A -x --autocorrect --autocorrect-all --auto-correct --fix",
    ),
    Runner("shellcheck", "lint", valued="-e --exclude -s --shell -S --severity -f --format"),
    # Type checks.
    Runner("mypy", "types", valued="--config-file --python-version --exclude --cache-dir", idle="-V"),
    Runner("pyright", "types", "pyright, basedpyright", valued="--pythonversion --level"),
    Runner("ty", "types", "ty check, pyrefly check"),
    Runner(
        "tsc",
        "types",
        "tsc, vue-tsc, tsgo",
        valued="--target --module --outDir --lib --moduleResolution --jsx",
        idle="--init --showConfig --listFilesOnly --clean -v",
        arguments="project",
        implies=("build",),
    ),
    Runner("svelte-check", "types", valued="--tsconfig"),
    Runner("deno check", "types"),
    Runner("phpstan", "types", "phpstan analyse, phpstan analyze", valued="-c -l --level"),
    Runner(
        "cargo check",
        "types",
        "cargo check, cargo c",
        _CARGO_FILTERS,
        valued=_CARGO_VALUED,
        implies=("build",),
    ),
    # Builds.
    Runner("go build", "build", valued=_GO_VALUED, idle="-n", arguments="packages", implies=("types",)),
    Runner(
        "cargo build",
        "build",
        "cargo build, cargo b",
        _CARGO_FILTERS,
        valued=_CARGO_VALUED,
        implies=("types",),
    ),
    Runner(
        "dotnet build",
        "build",
        "dotnet build, dotnet publish",
        valued=_DOTNET_VALUED,
        arguments="project",
        implies=("types",),
    ),
    Runner("swift build", "build", valued="-c", implies=("types",)),
    Runner("next", "build", "next build", implies=("types",)),
    Runner("vite", "build", "vite build", valued="-c --config -m --mode --outDir", arguments="project"),
    Runner(
        "bundler",
        "build",
        "webpack, rollup, esbuild, tsup, ng build, nuxt build, astro build, bun build",
        idle="serve",
        arguments="project",
    ),
    Runner("python build", "build", "build, uv build, poetry build, hatch build", arguments="project"),
    Runner("cmake", "build", valued="--build -j --parallel --config --preset", needs="--build"),
)


class Launcher(NamedTuple):
    """A program that starts the command which follows its own options."""

    commands: str
    valued: str = ""


LAUNCHERS = (
    Launcher("python, py, pypy", "-X -W"),
    Launcher("coverage run", "--source --rcfile --omit --include --data-file"),
    Launcher(
        "uv run, uvx, uv tool run",
        "--with --with-requirements --with-editable --from --extra --group -p --python --env-file",
    ),
    Launcher("poetry run, pipenv run, pipx run, rye run, conda run, micromamba run", "-n --name -p"),
    Launcher("npx, pnpx, bunx, bun x, npm exec, pnpm dlx, yarn dlx", "-p --package"),
    Launcher("bundle exec, go tool, php, c8, nyc, cross-env, xvfb-run", "-d --reporter"),
    Launcher("mise exec, mise x, dotenv", "-e"),
)


class TaskRunner(NamedTuple):
    """A program that runs a project's own tasks, whose names tell what they check."""

    name: str
    commands: str = ""
    # Words that may come before a task's name.
    verbs: str = "run"
    # Whether each argument is a task. If not, the first is, and it is given the others.
    takes_several: bool = False
    # Whether it runs a default task when none is named.
    has_default: bool = False
    # Options whose values are tasks.
    selectors: str = ""
    filters: str = ""
    valued: str = ""
    idle: str = ""
    # Whether a name that is no task starts the program of that name.
    launches: bool = False
    # Its own subcommands that check nothing, beyond those in `OTHER_WORK`.
    builtins: str = ""
    # What else a pass of its tests or its build shows.
    implies: tuple[Kind, ...] = ()


_PACKAGE_COMMANDS = (
    "ci i ls ll why view info link audit outdated pack config cache pm rebuild prune dedupe rm up"
)

TASK_RUNNERS = (
    TaskRunner(
        "make",
        "make, gmake, ninja",
        takes_several=True,
        has_default=True,
        valued="-f --file -l",
        idle="-n --dry-run --just-print -q -p -v",
    ),
    TaskRunner(
        "npm",
        verbs="run run-script exec",
        filters="-w --workspace",
        valued="--loglevel",
        idle="-v",
        builtins=_PACKAGE_COMMANDS,
    ),
    TaskRunner(
        "pnpm", verbs="run exec", filters="-F --filter", idle="-v", launches=True, builtins=_PACKAGE_COMMANDS
    ),
    TaskRunner(
        "yarn", verbs="run exec workspaces foreach", idle="-v", launches=True, builtins=_PACKAGE_COMMANDS
    ),
    TaskRunner("bun", filters="-F --filter", idle="-v -e", launches=True, builtins=_PACKAGE_COMMANDS),
    TaskRunner("deno", "deno task"),
    TaskRunner("turbo", takes_several=True, filters="-F --filter", idle="--dry-run --dry"),
    TaskRunner("nx", verbs="run run-many", selectors="-t --target --targets", filters="-p --projects"),
    TaskRunner(
        "just", takes_several=True, has_default=True, valued="-f --justfile", idle="-l -n --dry-run --show"
    ),
    TaskRunner(
        "mise", verbs="run r", valued="-j --jobs -E --env", builtins="tasks trust use ls which where doctor"
    ),
    TaskRunner(
        "task", takes_several=True, has_default=True, valued="-t --taskfile", idle="-l -a --list-all --dry"
    ),
    TaskRunner("rake", takes_several=True, has_default=True, idle="-T --tasks -n --dry-run"),
    TaskRunner(
        "tox",
        verbs="run r p run-parallel",
        has_default=True,
        selectors="-e",
        valued="-c",
        idle="-l -a --notest",
    ),
    TaskRunner(
        "nox", has_default=True, selectors="-s -e --session --sessions", valued="-f -p --python", idle="-l"
    ),
    TaskRunner("hatch", launches=True),
    TaskRunner("pdm", launches=True),
    TaskRunner("pixi", valued="-e --environment", launches=True),
    TaskRunner("poe"),
    TaskRunner("composer", verbs="run run-script exec", launches=True, builtins="require validate"),
    TaskRunner(
        "maven",
        "mvn, mvnw, mvnd",
        takes_several=True,
        filters="-pl --projects -Dtest -Dit.test -Dgroups -DexcludedGroups -rf",
        valued="-P -T -s --settings -D",
        idle="-v",
        builtins="dependency validate exec versions",
        implies=_COMPILES,
    ),
    TaskRunner(
        "gradle",
        "gradle, gradlew",
        takes_several=True,
        filters="--tests",
        valued="-x --exclude-task --console --warning-mode --max-workers",
        idle="-m --dry-run -v",
        builtins="tasks dependencies wrapper projects properties",
        implies=_COMPILES,
    ),
)

# Tasks that mean the same in every project.
STANDARD_TASKS: dict[tuple[str, str], tuple[Kind, ...]] = {
    ("npm", "t"): ("tests",),
    ("maven", "package"): ("tests", "build"),
    ("maven", "verify"): ("tests", "build"),
    ("maven", "install"): ("tests", "build"),
    ("maven", "test-compile"): ("build",),
    ("gradle", "build"): ("tests", "build"),
    ("gradle", "check"): ("tests",),
    ("gradle", "testClasses"): ("build",),
}

# The words of a task's name that give its kind.
TASK_WORDS: dict[Kind, str] = {
    "tests": "test tests spec specs pytest unittest jest vitest rspec e2e",
    "lint": "lint linter linting eslint ruff flake8 pylint clippy vet rubocop checkstyle detekt ktlint shellcheck",
    "types": "typecheck typechecks typechecking type types typing tsc mypy pyright",
    "build": "build compile assemble",
}
# Words that leave a task the whole of its kind, as in `test:ci`. With any other its scope is unknown.
WHOLE_WORDS = (
    "all full ci check checks verify run cov coverage race verbose quiet fast fix strict prod production"
)
# A task with one of these words in its name checks nothing, as with `test:setup`.
OTHER_WORK = """add clean deploy deps dev doc docs down generate gen help init install list login migrate new preview
    publish remove seed serve server setup show start stop sync uninstall update upgrade version"""
FORMAT_WORDS = "fmt format prettier spotless"
# A script with one of these words in its name may run checks.
SCRIPT_WORDS = (
    "ci check checks verify validate qa precommit presubmit test tests runtests lint build typecheck"
)

# Options that make a runner start in another folder, or on another project.
FOLDER_OPTIONS = "-C --directory --prefix --dir --cwd --cd --manifest-path --project --package --project-dir"
# Long options that take no value in any runner, so that the word after one is an argument.
FLAGS = """--verbose --quiet --silent --release --all --workspace --all-features --all-targets --no-default-features
    --lib --locked --offline --nocapture --exact --no-fail-fast --coverage --ci --run --runInBand --no-coverage
    --no-cov --no-header --strict --check --fix --test --noEmit --no-build --no-restore --fail-fast"""
# Variables through which make, rake and the like are told which tests to run.
FILTER_VARIABLES = "TEST TESTS SPEC FILE FILES FILTER PKG PKGS PACKAGE PATTERN RUN K T"
# Variables that hold more arguments for a runner.
ARGUMENT_VARIABLES = "ARGS TESTARGS TEST_ARGS TESTFLAGS TESTOPTS PYTEST_ARGS PYTEST_ADDOPTS GOFLAGS SPEC_OPTS"
