"""Knows a runner of checks by its command line. The knowledge itself is in runner_table.py."""

import hashlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cache

import msgspec
from msgspec.structs import replace

from git_receipt.checks import arguments, task_names
from git_receipt.checks import runner_table as table
from git_receipt.checks.arguments import Arguments, Part
from git_receipt.checks.runner_table import Launcher, Runner, TaskRunner
from git_receipt.evidence.checks import Kind, Scope

# Real commands stack two or three launchers. Past this many, nothing is recognised.
MAX_LAUNCHERS = 8
# Past this many words the rest are not read, and a run is not known to be whole.
MAX_WORDS = 200

_IDLE = "-h --help -help --version"
# What a task is given goes to a runner that is not known, so these are the options that most runners share.
_ANY_RUNNER = Runner(
    "",
    "tests",
    filters="""-k -m -t -g -e -run --grep --filter --tests --testNamePattern --testPathPattern --testPathPatterns
        --test-name-pattern --example --shard""",
    filter_flags="--lf --last-failed --onlyChanged --changed --only-failures",
    valued="-n -j -c -p -w -count -timeout -tags --reporter --config --maxWorkers --tb --timeout --max-warnings",
    idle="--list --listTests --co --collect-only --no-run",
    arguments="patterns",
)


class Invocation(msgspec.Struct, frozen=True, omit_defaults=True):
    """A check that a command line runs. It holds no word of that command."""

    # None for a task or script that may run checks of any kind, such as `make check` or `./ci.sh`.
    kind: Kind | None
    # The table's name for the runner, or for the task runner if what that starts is not known.
    runner: str
    scope: Scope
    # A digest of the arguments that choose what runs. Empty for a whole run.
    selection: str = ""
    # It may rewrite files, as `ruff check --fix` does.
    fixes: bool = False
    # It starts runners that are not known, so any runner's summary may be its own.
    is_task: bool = False
    # The command does other work too, as `make lint test` does, so its failure need not be this check's.
    shares_exit: bool = False
    # These tests are a step of a build, as with `mvn package`, whose result is a check too.
    builds: bool = False


@cache
def _commands() -> dict[tuple[str, ...], Runner | Launcher | TaskRunner]:
    found: dict[tuple[str, ...], Runner | Launcher | TaskRunner] = {}
    entries: tuple[Runner | Launcher | TaskRunner, ...] = (
        *table.TASK_RUNNERS,
        *table.LAUNCHERS,
        *table.RUNNERS,
    )
    for entry in entries:
        commands = entry.commands if isinstance(entry, Launcher) else entry.commands or entry.name
        found |= {tuple(command.split()): entry for command in commands.split(",")}
    return found


def _program(word: str) -> str:
    """The name without its folder, version or Windows extension."""
    name = word.rpartition("/")[2].partition("@")[0]
    return re.sub(r"(?<=^python)[\d.]+$|(?<=^pypy)3$|\.(?:exe|cmd|bat)$", "", name)


def _look_up(words: Sequence[str]) -> tuple[Runner | Launcher | TaskRunner | None, Sequence[str]]:
    """The entry whose command is the longest start of these words, and the words after it."""
    program, rest = _program(words[0]), list(words[1:])
    if program == "cargo":
        # A toolchain and cargo's own flags come before the subcommand.
        while rest and (
            rest[0].startswith("+") or rest[0] in ("-q", "--quiet", "-v", "--locked", "--offline")
        ):
            del rest[0]
    if program in ("go", "uv", "poetry") and rest and rest[0] in table.FOLDER_OPTIONS.split():
        rest[:3] = rest[2:3] + rest[:2]
    for length in (2, 1, 0):
        if entry := _commands().get((program, *rest[:length])):
            return entry, rest[length:]
    return None, rest


def runner_names(program: str) -> list[str]:
    """The table's names for the runners that this program starts."""
    entries = [entry for command, entry in _commands().items() if command[0] == _program(program)]
    return sorted({entry.name for entry in entries if not isinstance(entry, Launcher)})


def recognise(words: Sequence[str], env: Mapping[str, str], in_subfolder: bool) -> tuple[Invocation, ...]:
    """The checks that one simple command runs, seen through `uv run`, `npx`, `python -m` and task runners."""
    limits = [Part("unknown", ("in a subfolder",))] if in_subfolder else []
    if len(words) > MAX_WORDS:
        limits.append(Part("unknown", ("too long",)))
    return _recognise(words[:MAX_WORDS], env, limits, MAX_LAUNCHERS)


def _recognise(
    words: Sequence[str], env: Mapping[str, str], limits: list[Part], depth: int
) -> tuple[Invocation, ...]:
    if not words or not depth:
        return ()
    entry, rest = _look_up(words)
    if entry is None:
        return _script(words, limits)
    if isinstance(entry, Runner):
        return _direct(entry, rest, env, limits)
    if isinstance(entry, TaskRunner):
        return _tasks(entry, rest, env, limits, depth)
    own, command = _split_at_command(rest, f"{entry.valued} {table.FOLDER_OPTIONS}")
    if own.has(f"{_IDLE} -c"):
        return ()
    return _recognise(command, env, limits + arguments.folders(own, "--directory -C"), depth - 1)


def _split_at_command(words: Sequence[str], valued: str, verbs: str = "") -> tuple[Arguments, Sequence[str]]:
    """A program's own options, and the words from the first that is neither an option, a setting nor a verb."""
    takes_value, index = valued.split(), 0
    while index < len(words):
        word = words[index]
        if not word.startswith("-") and not re.search(r"=|@\d[\d.]*$", word) and word not in verbs.split():
            break
        if "@" in word and _look_up([word])[0] and "--" not in words[index : index + 2]:
            break
        index += 2 if word in takes_value else 1
    return arguments.parse(words[:index], valued), words[index:]


def _invocation(kind: Kind | None, runner: str, limits: list[Part], fixes: bool, is_task: bool) -> Invocation:
    part = arguments.narrowest(limits)
    chosen_by = "\0".join(part.chosen_by).encode(errors="replace")
    selection = "" if part.scope == "whole" else hashlib.sha256(chosen_by).hexdigest()[:16]
    return Invocation(kind, runner, part.scope, selection, fixes, is_task)


def _from_variables(variables: Mapping[str, str], names: str) -> list[str]:
    return [word for name in names.split() for word in variables.get(name, "").split()[:MAX_WORDS]]


def _is_idle(runner: Runner, given: Arguments) -> bool:
    return given.has(f"{_IDLE} {runner.idle}") or any(
        word in runner.idle.split() for word in given.positional[:1]
    )


def _direct(
    runner: Runner, words: Sequence[str], env: Mapping[str, str], limits: list[Part]
) -> tuple[Invocation, ...]:
    given = arguments.of_runner(runner, [*words, *_from_variables(env, "PYTEST_ADDOPTS GOFLAGS SPEC_OPTS")])
    if _is_idle(runner, given):
        return ()
    if runner.needs and not given.has(runner.needs):
        return _script(given.positional, limits) if runner.name == "node" else ()
    if runner.name == "go test" and not given.positional:
        # It tests only the package of the folder that it is in.
        given.positional.append(".")
    limits = [*limits, arguments.part(runner, given)]
    return (_invocation(runner.kind, runner.name, limits, given.has(runner.fixing), is_task=False),)


def _script(words: Sequence[str], limits: list[Part]) -> tuple[Invocation, ...]:
    """A project's own script, such as `./ci.sh` or `tests/test_sum.py`, may run checks if its name says so."""
    if not words or not re.search(r"/|\.(?:sh|py|[cm]?[jt]s|rb)$", words[0]) or words[0].startswith("/usr/"):
        return ()
    name = posixpath.splitext(posixpath.basename(words[0]))[0]
    if name == "test" and words[0].startswith("/bin/"):
        return ()
    if not set(task_names.words_of(name)) & set(table.SCRIPT_WORDS.split()) or set(words) & set(
        _IDLE.split()
    ):
        return ()
    if len(words) > 1 or not task_names.meaning(name).is_whole:
        limits = [*limits, Part("unknown", tuple(words))]
    return (_invocation(None, table.SCRIPT_RUNNER, limits, fixes=False, is_task=True),)


def _tasks(
    runner: TaskRunner, words: Sequence[str], env: Mapping[str, str], limits: list[Part], depth: int
) -> tuple[Invocation, ...]:
    folder_options = table.FOLDER_OPTIONS + {"maven": " -f --file", "gradle": " -p"}.get(runner.name, "")
    valued = f"{runner.valued} {runner.filters} {runner.selectors} {folder_options}"
    if runner.name == "yarn" and len(words) > 2 and words[0] == "workspace":
        limits, words = [*limits, Part("unknown", (words[1],))], words[2:]
    own, names, passed_on = _split_tasks(runner, words, valued)
    if own.has(f"{_IDLE} --list {runner.idle}"):
        return ()
    limits = limits + arguments.folders(own, folder_options)
    limits += [Part("filtered", (f"{name} {value}",)) for name, value in own.named(runner.filters)]
    if runner.launches and names and _look_up([names[0], *passed_on])[0] and names[0] != "build":
        return _recognise([names[0], *passed_on], env, limits, depth - 1)

    variables = {**env, **dict(word.split("=", 1) for word in words if re.match(r"\w+=", word))}
    passed_on = [word for word in passed_on if not re.match(r"\w+=", word)]
    passed_on += _from_variables(variables, table.ARGUMENT_VARIABLES)
    given = arguments.of_runner(_ANY_RUNNER, passed_on)
    if _is_idle(_ANY_RUNNER, given):
        return ()
    chosen = _from_variables(variables, table.FILTER_VARIABLES)
    limits.append(arguments.part(_ANY_RUNNER, Arguments([], chosen, [])))

    found: list[Invocation] = []
    has_other_work = False
    for name in names:
        task = _task(runner, name, is_script="run" in words)
        kinds = [kind for kind in task.kinds if kind != "tests" or not _skips_tests(own)]
        has_other_work |= not kinds and name != "clean"
        of_task = limits if task.is_whole else [*limits, Part("unknown", (name,))]
        builds = kinds == ["tests", "build"]
        for kind in kinds[:1] if builds else kinds:
            of_kind = [*of_task, arguments.part(_ANY_RUNNER._replace(kind=kind or "tests"), given)]
            fixes = task.fixes or given.has(_ANY_RUNNER.fixing)
            found.append(replace(_invocation(kind, runner.name, of_kind, fixes, is_task=True), builds=builds))
    if len(found) == 1 and not has_other_work:
        return tuple(found)
    return tuple(replace(one, shares_exit=True) for one in found)


def _split_tasks(
    runner: TaskRunner, words: Sequence[str], valued: str
) -> tuple[Arguments, list[str], list[str]]:
    """The task runner's own options, the tasks that it is to run, and the words that it passes on to them."""
    end = words.index("--") if "--" in words else len(words)
    before, after = words[:end], list(words[end + 1 :])
    if runner.takes_several or runner.selectors:
        own = arguments.parse(before, valued)
        bare = [word for word in own.positional + own.doubtful if "=" not in word and not word.isdigit()]
        bare = [word for word in bare if word not in runner.verbs.split()]
        names = [name for _, value in own.named(runner.selectors) for name in value.split(",")]
        names += [word for word in bare if word not in own.doubtful or not runner.selectors]
        if runner.name in ("just", "nx") and names:
            # What follows a recipe is its argument, unless it is a check itself.
            given = [name for name in names[1:] if "/" in name or not task_names.meaning(name).is_whole]
            names = names[:1] + [name for name in names[1:] if name not in given]
            after += given + [word for option in own.named(_ANY_RUNNER.filters) for word in option[:1]]
        if not names and runner.has_default:
            names = [""]
        return own, names, after
    own, rest = _split_at_command(before, valued, runner.verbs)
    if runner.name == "npm":
        # npm keeps for itself every option before the `--`.
        own = arguments.parse(before, valued)
        rest = [*rest[:1], *arguments.parse(rest[1:], valued).positional]
    if runner.name == "mise" and ":::" in rest:
        return own, [rest[0], *(rest[i + 1] for i, word in enumerate(rest[:-1]) if word == ":::")], after
    return own, list(rest[:1]), [*rest[1:], *after]


def _task(runner: TaskRunner, name: str, is_script: bool) -> task_names.Task:
    if not is_script and name.partition(":")[0] in runner.builtins.split():
        return task_names.Task(())
    if runner.name == "bun" and re.search(r"\.[cm]?[jt]sx?$", name):
        return task_names.Task(())
    # Gradle's `:app:test` is the task of one project, which may be the only one.
    project, _, plain = name.rpartition(":") if runner.name == "gradle" else ("", "", name)
    if kinds := table.STANDARD_TASKS.get((runner.name, plain)):
        return task_names.Task(kinds, is_whole=not project)
    return task_names.meaning(name)


def _skips_tests(own: Arguments) -> bool:
    is_skipped = any(value != "false" for _, value in own.named("-DskipTests -Dmaven.test.skip"))
    return is_skipped or any(
        value.rpartition(":")[2] in ("test", "check") for _, value in own.named("-x --exclude-task")
    )
