"""Tells from a runner's arguments how much of the project it checks."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from git_receipt.checks.runner_table import FLAGS, FOLDER_OPTIONS, Runner
from git_receipt.evidence.checks import Scope

_TOP_TEST_FOLDERS = ("test", "tests", "spec", "specs", "__tests__")
_SOURCE_FOLDERS = ("src", "lib", "app", "source")
_SOURCE_FILE = re.compile(r"::|\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|php|exs?|dart|vue|sh)(?:$|[:\[])")
_WIDEST_FIRST: tuple[Scope, ...] = ("whole", "unknown", "filtered")


class Arguments(NamedTuple):
    """A command line, sorted into options with their values, and the rest."""

    options: list[tuple[str, str]]
    positional: list[str]
    # Words that follow an unknown option, and so may be its value.
    doubtful: list[str]

    def has(self, names: str) -> bool:
        """Whether any of these space-separated options is given."""
        return bool(self.named(names))

    def named(self, names: str) -> list[tuple[str, str]]:
        """Those of these space-separated options that are given, with their values."""
        wanted = names.split()
        return [(name, value) for name, value in self.options if name in wanted]


class Part(NamedTuple):
    """How much a command checks, and the words that choose it."""

    scope: Scope
    chosen_by: tuple[str, ...] = ()


def narrowest(parts: Iterable[Part]) -> Part:
    """What is left when each of these limits applies."""
    limits = [part for part in parts if part.scope != "whole"]
    scope = max((part.scope for part in limits), key=_WIDEST_FIRST.index, default=_WIDEST_FIRST[0])
    return Part(scope, tuple(sorted(word for part in limits for word in part.chosen_by)))


def parse(words: Sequence[str], valued: str, flags: str = "") -> Arguments:
    """Sorts the words, given the options that are known to take a value and those known to take none."""
    takes_value, takes_none = set(valued.split()), {"--", *FLAGS.split(), *flags.split()}
    found = Arguments([], [], [])
    may_be_value = False
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            is_doubtful = may_be_value and not _SOURCE_FILE.search(word)
            (found.doubtful if is_doubtful else found.positional).append(word)
            may_be_value = False
            continue
        name, equals, value = word.partition("=")
        if name[1:] in takes_value:
            # Go takes `--run` for `-run`.
            name = name[1:]
        if name in takes_value and not equals:
            value = next(rest, "")
        elif name not in takes_value and re.fullmatch(r"-[vqxs]*k", name) and "-k" in takes_value:
            name, value = "-k", next(rest, "")
        found.options.append((name, value))
        may_be_value = name.startswith("--") and not equals and name not in takes_value | takes_none
    return found


def of_runner(runner: Runner, words: Sequence[str]) -> Arguments:
    """The arguments of a runner in the table."""
    valued = f"{runner.filters} {runner.valued} {FOLDER_OPTIONS}"
    return parse(words, valued, f"{runner.filter_flags} {runner.needs} {runner.fixing}")


def folders(given: Arguments, names: str = FOLDER_OPTIONS) -> list[Part]:
    """Another folder may hold a project of its own, so a run there is not known to be a part, nor the whole."""
    return [
        Part("unknown", (path,)) for _, path in given.named(names) if posixpath.dirname(f"{path}/") != "."
    ]


def part(runner: Runner, given: Arguments) -> Part:
    """How much a runner checks with these arguments."""
    limits = folders(given)
    for name, value in given.named(f"{runner.filters} {runner.filter_flags}"):
        limits.append(Part(_filter_scope(value), (f"{name} {value}",)))
    limits += [Part("unknown", (name,)) for name, _ in given.named(runner.may_filter)]
    paths = [_argument(runner, word) for word in given.positional]
    paths += [Part("unknown", (word,)) for word in given.doubtful if _argument(runner, word).scope != "whole"]
    # Paths add to each other, so the widest counts.
    if paths:
        widest = min((path.scope for path in paths), key=_WIDEST_FIRST.index)
        is_several_folders = len(paths) > 1 and not any(map(_SOURCE_FILE.search, given.positional))
        if widest == "filtered" and runner.arguments == "paths" and is_several_folders:
            # `tests/unit tests/integration` may be all that there are.
            widest = "unknown"
        limits.append(Part(widest, narrowest(paths).chosen_by))
    return narrowest(limits)


def _filter_scope(value: str) -> Scope:
    if value in (".", ".*"):
        return "whole"
    # A project's usual run often leaves out its slow tests.
    return "unknown" if value.startswith(("not ", "~")) else "filtered"


def _argument(runner: Runner, word: str) -> Part:
    path = posixpath.normpath(word)
    return Part(_path_scope(runner, path), (path,))


def _path_scope(runner: Runner, path: str) -> Scope:
    if "$" in path or "`" in path or path.isdigit():
        return "unknown"
    if runner.arguments == "names":
        return "filtered"
    if runner.arguments == "project":
        return "whole" if path in (".", "tsconfig.json") or path.endswith((".sln", ".slnx")) else "unknown"
    if runner.arguments == "packages" or path.endswith("..."):
        return _package_scope(runner, path)
    folder, star, pattern = path.partition("*")
    if (
        star
        and (not folder or folder.endswith("/"))
        and pattern.lstrip("*/").startswith((".", "_test", "test_"))
    ):
        # Such as `test/**/*.test.js`, which is all of that folder.
        path = posixpath.normpath(folder)
    if path == "." or path in (_TOP_TEST_FOLDERS if runner.kind == "tests" else _SOURCE_FOLDERS):
        return "whole"
    if _SOURCE_FILE.search(path):
        return "filtered"
    if runner.kind != "tests" or path in _SOURCE_FOLDERS or posixpath.basename(path) in _TOP_TEST_FOLDERS:
        return "unknown"
    if runner.arguments == "paths" and re.fullmatch(r"(?!test_)[\w-]+", path):
        # A package may keep all its tests inside it.
        return "unknown"
    # An absolute path may be the project's own.
    return "unknown" if path.startswith(("/", "~", "..")) else "filtered"


def _package_scope(runner: Runner, path: str) -> Scope:
    if path in ("...", "all"):
        return "whole"
    # The top package may be the only one, a top folder may hold them all, and a program's build covers its imports.
    if path == "." or (path.endswith("/...") and path.count("/") == 1) or runner.kind == "build":
        return "unknown"
    return "filtered"
