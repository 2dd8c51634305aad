"""Follows the gates' commands through task runners and scripts, in one tree. Nothing is run."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from git_receipt.checks import launchers, runner_table, runners, shell
from git_receipt.checks.launchers import Words
from git_receipt.report.weakened import inventory, languages, settings
from git_receipt.report.weakened.change import Change
from git_receipt.report.weakened.recipes import Recipes
from git_receipt.report.weakened.settings import Setting

# Real gates come to a few dozen command lines and included files. Past this the rest is not followed.
_STEPS = 500

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "source", "."}
_INTERPRETERS = {
    "python",
    "node",
    "tsx",
    "ts-node",
    "ruby",
    "perl",
    "php",
    "pwsh",
    "deno",
    "awk",
    "lua",
    "Rscript",
}
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_SCRIPT_RUNNERS = {"npm-run-all", "run-s", "run-p", "turbo"}
# These start a command that comes later among their words.
_STARTERS = {
    tuple(command.split()) for entry in runner_table.LAUNCHERS for command in entry.commands.split(",")
}
_STARTERS |= {("pnpm", "exec"), ("yarn", "exec"), ("pdm", "run"), ("hatch", "run"), ("docker", "run")}
_WHOLE_FILES = {"nox": ("noxfile.py",), "rake": ("Rakefile",), "task": ("Taskfile.yml", "Taskfile.yaml")}
_CONFIG_OPTIONS = {"-c", "-f", "--config", "--config-file", "--rcfile", "--project", "--settings"}
_MISE_FILES = ("mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
# The keys of a task that do not bear on what passes.
_NO_EFFECT = {"description", "deps", "dependency_groups", "extras", "tools", "requires", "labels"}


class Reached(NamedTuple):
    """What the gates run: the settings that count in each file, and the names of the runners."""

    files: dict[str, list[Setting]]
    runners: set[str]


def of(change: Change, tree: str, commands: Iterable[str]) -> Reached:
    """What these commands run in one of the change's trees."""
    walk = _Walk(change, tree)
    for command in commands:
        walk.queue(command, ".")
    walk.finish()
    return Reached(walk.files, walk.runners)


def _program(words: Words) -> str:
    return launchers.program(words).rstrip("0123456789.") or "."


def _option(words: Words, *names: str) -> str | None:
    """The value of the first of these options."""
    split = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return next((value for name, value in pairwise(split) if name in names), None)


def _operands(words: Words, *with_value: str) -> list[str]:
    """The words after the program that are not options, their values or assignments."""
    return [
        word
        for before, word in pairwise(words)
        if not word.startswith("-") and "=" not in word and before not in with_value
    ]


def _as_list(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


class _Walk:
    def __init__(self, change: Change, tree: str) -> None:
        self._change, self._tree = change, tree
        self.files: dict[str, list[Setting]] = {}
        self.runners: set[str] = set()
        self._queued: list[tuple[str, str]] = []

    def queue(self, script: str, folder: str) -> None:
        if len(self._queued) < _STEPS and (script, folder) not in self._queued:
            self._queued.append((script, folder))

    def finish(self) -> None:
        # The list grows while it is walked.
        for script, folder in self._queued:
            for command in shell.parse(script).commands:
                # A folder that is held in a variable is most often the project's root.
                self._command(
                    command.words, "." if "$" in command.folder else shell.join(folder, command.folder)
                )

    def _find(self, folder: str, *names: str) -> str | None:
        paths = (shell.join(folder, name) for name in names)
        return next((path for path in paths if self._change.trees.file(self._tree, path)), None)

    def _text(self, path: str) -> str:
        return self._change.text(self._tree, path)

    def _keep(self, path: str, found: Iterable[Setting]) -> None:
        kept = self.files.setdefault(path, [])
        known = set(kept)
        kept += [one for one in found if one not in known and not _NO_EFFECT.intersection(one.keys[-1:])]

    def _command(self, words: Words, folder: str) -> None:
        self.runners.update(found.runner for found in runners.recognise(words, {}, in_subfolder=False))
        starts = {(_program(words), *words[1:length]) for length in (1, 2, 3)}
        if starts & _STARTERS and _program(words) not in _INTERPRETERS:
            self.runners.add(_program(words))
            words = self._started(words, folder)
        if not words:
            return
        program = _program(words)
        if "/" in words[0]:
            self._script(words[0], folder)
        if program in ("make", "gmake", "just"):
            self._recipes(words, folder)
        elif program in _PACKAGE_MANAGERS or program in _SCRIPT_RUNNERS:
            self._package_scripts(words, folder)
        elif program == "mise":
            self._mise(words, folder)
        elif program == "tox":
            self._tox(words, folder)
        elif program in _WHOLE_FILES:
            self._whole(self._find(folder, *_WHOLE_FILES[program]))
        elif program in _SHELLS or program in _INTERPRETERS or words[:2] == ("go", "run"):
            self._interpreter(words, folder)
        else:
            self.runners.add(program)
            # To `test` or `rm`, such an option names the file that is acted on.
            if runners.runner_names(program) or program in ("grep", "sed"):
                self._whole(self._find(folder, _option(words, *_CONFIG_OPTIONS) or ""))

    def _started(self, words: Words, folder: str) -> Words:
        known = _SHELLS | _INTERPRETERS | _SCRIPT_RUNNERS
        for at in range(1, len(words)):
            program = _program(words[at:][:1])
            if words[at - 1] in ("--with", "--python", "--group", "--extra") or program == ".":
                continue
            if program in known or runners.runner_names(program) or self._find(folder, words[at]):
                is_file = "/" not in words[at] and self._find(folder, words[at])
                return (f"./{words[at]}", *words[at + 1 :]) if is_file else words[at:]
        return ()

    def _interpreter(self, words: Words, folder: str) -> None:
        module = _option(words, "-m") if _program(words) == "python" else None
        if module and module in _operands(words, "-W", "-X")[:1]:
            self._whole(self._find(folder, module.replace(".", "/") + ".py"))
            self.queue(" ".join(words[words.index("-m") + 1 :]), folder)
        elif "--test" not in words and words[1:2] != ("test",):
            operands = _operands(words, "-o", "-euo", "-eo", "-W", "-X", "-r", "--require", "--import")
            for name in [name for name in operands if name != "run"][:1]:
                self._script(name, folder, is_shell=_program(words) in _SHELLS)

    def _script(self, name: str, folder: str, is_shell: bool = False) -> None:
        path = self._find(folder, name)
        if "$" in name:
            # As in "$(dirname "$0")/lib.sh": the rest of the name is tried beside each script so far.
            rest = name.rpartition("$")[2].rpartition(")")[2].partition("/")[2]
            path = self._find(
                ".", rest, *(posixpath.join(posixpath.dirname(known), rest) for known in self.files)
            )
        if path and path not in self.files:
            self._whole(path)
            text = self._text(path)
            first_line = text.partition("\n")[0]
            is_other = languages.of(path) or (first_line.startswith("#!") and "sh" not in first_line)
            if is_shell or not is_other:
                self.queue(text, folder)

    def _whole(self, path: str | None) -> None:
        # A file of tests, and a file that a runner shares with others, are compared by their own rules.
        if path is None or posixpath.basename(path) in (
            "pyproject.toml",
            "package.json",
            "setup.cfg",
            "pom.xml",
        ):
            return
        text = self._text(path)
        if not inventory.of(path, text).tests:
            self._keep(path, settings.of(path, text))

    def _recipes(self, words: Words, folder: str) -> None:
        is_just = _program(words) == "just"
        folder = shell.join(folder, _option(words, "-C", "--directory") or ".")
        usual = ("justfile", "Justfile", ".justfile") if is_just else ("GNUmakefile", "makefile", "Makefile")
        first = self._find(folder, _option(words, "-f", "--file", "--justfile") or "", *usual)
        recipes, paths = Recipes(is_just), [first] if first else []
        for path in paths:
            for name in recipes.read(path, self._text(path)):
                included = self._find(folder, recipes.expand(name)[0])
                if included and included not in paths and len(paths) < _STEPS:
                    paths.append(included)
        targets = _operands(words, "-C", "--directory", "-f", "--file", "--justfile")
        lines, commands = recipes.run_by([target for target in targets if not target.isdigit()])
        for path in paths:
            self._keep(path, [Setting((), line.text, line.number) for line in lines if line.path == path])
        for command in commands:
            self.queue(command, folder)

    def _package_scripts(self, words: Words, folder: str) -> None:
        options = ("--prefix", "-C", "--dir", "--cwd", "-w", "--workspace", "--filter")
        operands = [word for word in _operands(words, *options) if word not in ("run", "run-script")]
        if _program(words) in _PACKAGE_MANAGERS:
            operands = ["test" if word == "t" else word for word in operands[:1]]
        path = self._find(folder, f"{_option(words, *options) or '.'}/package.json")
        paths = [path] if path else []
        if _program(words) == "turbo" or {
            "-r",
            "--recursive",
            "--workspaces",
            "-ws",
            "workspaces",
            "--filter",
            "-w",
        }.intersection(words):
            paths += [name for name in self._change.diff if name.endswith("/package.json")]
        for path in paths:
            scripts = settings.under(settings.document(path, self._text(path)), "scripts")
            patterns = [prefix + name for name in operands for prefix in ("pre", "", "post")]
            for script in settings.flat(scripts, ("scripts",)):
                if any(fnmatchcase(script.keys[-1], pattern) for pattern in patterns):
                    self._keep(path, [script])
                    self.queue(script.value, posixpath.dirname(path) or ".")
        # `yarn jest` and `bun check.ts` start a program where no script has that name.
        self.runners.update(operands)
        for name in operands:
            self._script(name, folder)

    def _mise(self, words: Words, folder: str) -> None:
        patterns = [word for word in _operands(words) if word not in ("run", "r", ":::")]
        for pattern in patterns:
            for tasks in _MISE_FOLDERS:
                name = f"{tasks}/{pattern.replace(':', '/')}"
                self._script(self._find(folder, name, f"{name}/_default", f"{name}.sh") or "", ".")
        path = self._find(folder, *_MISE_FILES)
        tasks_table = settings.under(settings.document(path, self._text(path)), "tasks") if path else None
        if path is None or not isinstance(tasks_table, dict):
            return
        for name, task in tasks_table.items():
            names = [name, *_as_list(settings.under(task, "alias"))]
            if any(fnmatchcase(one, pattern) for one in names for pattern in patterns):
                self._keep(path, settings.flat(task, ("tasks", name)))
                for script in _as_list(settings.under(task, "run") or settings.under(task, "file") or task):
                    self.queue(script, folder)
                for needed in _as_list(settings.under(task, "depends")):
                    self.queue(f"mise run {needed}", folder)

    def _tox(self, words: Words, folder: str) -> None:
        chosen = _option(words, "-e")
        for name, table in (("tox.ini", ()), ("tox.toml", ()), ("pyproject.toml", ("tool", "tox"))):
            path = self._find(folder, name)
            if path is None:
                continue
            found = settings.flat(settings.under(settings.document(path, self._text(path)), *table), ())
            found = [setting for setting in found if setting.keys]
            listed = chosen or ",".join(s.value for s in found if s.keys[-1] in ("envlist", "env_list"))
            found = [setting for setting in found if _bears_on_tox(setting.keys, listed, chosen is not None)]
            self._keep(path, found)
            for setting in found:
                if setting.keys[-1].startswith("commands"):
                    self.queue(setting.value.replace("{toxinidir}", "."), folder)


def _bears_on_tox(keys: tuple[str, ...], environments: str, is_chosen: bool) -> bool:
    """Whether a setting belongs to the environments that run."""
    if keys[-1] in ("envlist", "env_list"):
        return not is_chosen
    if keys[0] == "env" and len(keys) > 2:
        return keys[1] in environments
    section, _, name = keys[0].partition(":")
    return section in ("testenv", "env_run_base") and name in environments
