"""What one simple command does to a project's source."""

import os
import re
from typing import Literal, NamedTuple

from git_receipt.checks import shell, sources
from git_receipt.checks.launchers import Words
from git_receipt.checks.shell import Command
from git_receipt.checks.words import git_call, has_flag, operands

# From the least to the most that is known to change. `program` is for one that is not known to write, nor known not to.
Effect = Literal["none", "program", "maybe", "certain"]
_ORDER: tuple[Effect, ...] = ("none", "program", "maybe", "certain")

_HARMLESS = frozenset(
    """: } . [ alias awk base64 basename bat break cat cd chmod cmp column comm command continue cut date declare df diff
    dirname du echo egrep env exit export false fd fgrep file find fold grep head hexdump hostname id jq kill less local
    ls lsof md5sum mkdir mktemp more nl od pgrep pkill popd printenv printf ps pushd pwd read readlink realpath return rev
    rg rmdir sed seq set sha256sum shasum sleep sort source stat strings tac tail test tr tree true type uname uniq unset
    wait wc which whoami xxd yes""".split()
)
_GIT_HARMLESS = frozenset(
    """add blame branch cat-file check-ignore cherry config count-objects describe diff diff-tree fetch for-each-ref fsck
    grep help log ls-files ls-remote ls-tree merge-base merge-tree name-rev notes range-diff reflog remote rev-list
    rev-parse shortlog show show-ref status symbolic-ref tag version worktree --version""".split()
)
_GIT_MOVES = frozenset(
    "am bisect checkout cherry-pick clean merge pull rebase reset restore revert stash switch".split()
)
_FORMATTERS = frozenset(
    """autoflake autopep8 black buf clang-format dprint gci gofmt gofumpt goimports golines isort ktfmt mockery mockgen
    php-cs-fixer prettier protoc pyupgrade rustfmt shfmt sqlc stringer stylua swiftformat yapf""".split()
)
_NEEDS_WRITE_OPTION = frozenset("gofmt gofumpt goimports golines prettier shfmt".split())
_REWRITING_TASK = re.compile(
    r"(?:^|[:_.-])(?:fmt|format|fix|autofix|gen|generate|codegen|tidy|spotlessApply|makemigrations)(?:$|[:_.-])"
)
_WRITE_OPTIONS = frozenset("--fix --write --autocorrect --auto-correct --in-place --updateSnapshot".split())
_CHECK_OPTIONS = frozenset(
    "--check --diff --dry-run --check-only --verify-no-changes --help --version".split()
)
_PACKAGE_MANAGERS = frozenset("npm pnpm yarn bun uv poetry cargo go bundle composer".split())
_INTERPRETER = re.compile(r"(?:python|node|ruby|perl|php|deno|bun|tsx)[\d.]*")
_WRITING_CODE = re.compile(
    r"""\.write_(?:text|bytes)\(|(?:,|mode=|open\()\s?['"][wax]b?\+?['"]|(?:write|append)File|File\.write|file_put_contents"""
    r"|inplace\s?=\s?True|shutil\.(?:copy|move)|os\.(?:remove|rename|replace)\(|\.unlink(?:Sync)?\("
)
_PATCHED = re.compile(
    r"^(?:\*\*\* (?:Add|Update|Delete) File: |\+\+\+ (?:b/)?|--- a/)([^\t\r\n]+)", re.MULTILINE
)
_TEMPORARY = re.compile(r"\$[({]?(?:mktemp|HOME|\w{0,20}(?:te?mp|log|out))", re.IGNORECASE)
_BACKUPS = (".bak", ".orig", ".backup")


class Project(NamedTuple):
    """Where a script starts, and the project's folder. Either is empty if it is not known."""

    cwd: str
    root: str

    def path(self, folder: str, name: str = ".") -> str:
        """Where a name leads from a command's folder."""
        return shell.join(self.cwd or self.root, shell.join(folder, name))

    def change(self, folder: str, names: list[str]) -> Effect:
        """The effect of writing these files."""
        return _most(*(self._change(self.path(folder, name)) for name in names))

    def _change(self, path: str) -> Effect:
        if _TEMPORARY.match(path) or not sources.is_source(path, self.root):
            return "none"
        # A name with no suffix is as likely to be a built program or a scratch folder.
        name = os.path.basename(path)
        return "certain" if "$" not in path and ("." in name[1:] or name.endswith("file")) else "maybe"


def _most(*effects: Effect) -> Effect:
    return max(effects, key=_ORDER.index, default="none")


def _at_most_maybe(found: Effect) -> Effect:
    return "maybe" if found == "certain" else found


def written(command: Command) -> list[str]:
    """The files that its output is redirected or copied to."""
    names = [target for operator, target in command.redirects if operator.endswith((">", ">|"))]
    return names + operands(command.words[1:]) if command.program == "tee" else names


def removed(command: Command) -> list[str]:
    """The files that it removes."""
    return operands(command.words[1:]) if command.program in ("rm", "unlink") else []


def effect(command: Command, project: Project, scratch: set[str]) -> Effect:
    """What a command does to source. `scratch` has the paths that its script both writes and removes."""
    names = [*written(command), *removed(command)]
    kept = [name for name in names if project.path(command.folder, name) not in scratch]
    found = project.change(command.folder, kept)
    if command.program in ("rm", "unlink", "tee") or not command.words:
        return found
    own = _of_program(command, project)
    # What another program prints into a file is more often a report than source.
    return _most(own, _at_most_maybe(found) if own == "program" else found)


def _of_program(command: Command, project: Project) -> Effect:
    program, rest, folder = command.program, command.words[1:], command.folder
    if program == "git":
        return _of_git(command, project)
    if program in ("sed", "gsed", "perl") and _edits_in_place(rest):
        files = operands(rest, ("-e", "-f", "--expression"))
        return project.change(folder, files if {"-e", "-f", "--expression"} & set(rest) else files[1:])
    if program in ("cp", "mv", "ln", "install", "rsync"):
        return _of_copy(program, operands(rest, ("-m",)), folder, project)
    if program in ("patch", "apply_patch", "applypatch"):
        return _of_patch(command, folder, project)
    if program in ("touch", "truncate"):
        return _at_most_maybe(project.change(folder, operands(rest, ("-s", "-t", "-d"))))
    if program == "find" and not {"-delete", "-exec", "-execdir"}.isdisjoint(rest):
        return "maybe" if {"-i", "-pi", "-w"} & set(rest) else "program"
    if program in ("gh", "glab") and {"checkout", "clone", "download", "merge", "sync"}.isdisjoint(rest[:2]):
        return "none"
    if program in _HARMLESS:
        return "maybe" if program == "awk" and "inplace" in rest else "none"
    if sources.in_project(project.path(folder), project.root) is not None and _may_rewrite(command):
        return "maybe"
    return "program"


def _edits_in_place(rest: Words) -> bool:
    return has_flag(tuple(word for word in rest if not word.startswith(("-M", "-I"))), "i", "--in-place")


def _of_copy(program: str, names: list[str], folder: str, project: Project) -> Effect:
    if len(names) < 2:
        return "none"
    *origins, target = names
    targets = [target]
    if target.endswith(("/", ".")) or len(origins) > 1:
        targets = [os.path.join(target, os.path.basename(origin)) for origin in origins]
    found = project.change(folder, targets + origins if program == "mv" else targets)
    # Putting a backup in its place, or moving a file aside, is as a stash is.
    return _at_most_maybe(found) if any(name.endswith(_BACKUPS) for name in names) else found


def _of_patch(command: Command, folder: str, project: Project) -> Effect:
    if not {"--check", "--stat", "--numstat", "--cached", "--dry-run"}.isdisjoint(command.words):
        return "none"
    names = _PATCHED.findall(command.stdin or command.words[-1])
    return project.change(folder, names or ["unnamed.file"])


def _of_git(command: Command, project: Project) -> Effect:
    name, rest, folder = git_call(command)
    if name in _GIT_HARMLESS or sources.in_project(project.path(folder), project.root) is None:
        return "none"
    if name == "apply":
        return _of_patch(command, folder, project)
    if name in ("rm", "mv"):
        return "none" if "--cached" in rest else project.change(folder, operands(rest))
    if name not in _GIT_MOVES:
        return "program"
    if not _moves_files(name, rest):
        return "none"
    if name == "restore" or (name == "checkout" and "--" in rest):
        files = rest[rest.index("--") :] if "--" in rest else rest
        return _at_most_maybe(project.change(folder, operands(files, ("-s", "--source"))))
    return "maybe"


def _moves_files(name: str, rest: Words) -> bool:
    if name in ("checkout", "switch"):
        return {"-b", "-B", "-c", "-C", "--create"}.isdisjoint(rest) or len(operands(rest)) > 1
    if name == "stash":
        return rest[:1] not in (("list",), ("show",), ("drop",), ("clear",))
    if name == "reset":
        return not {"--hard", "--merge", "--keep"}.isdisjoint(rest)
    if name == "restore":
        return not has_flag(rest, "S", "--staged") or has_flag(rest, "W", "--worktree")
    return name != "clean" or not has_flag(rest, "n", "--dry-run")


def _may_rewrite(command: Command) -> bool:
    """Whether it is a formatter, a generator, a change of dependencies or an inline script that writes."""
    words = (command.program, *command.words[1:])
    if not _CHECK_OPTIONS.isdisjoint(words):
        return False
    if not _WRITE_OPTIONS.isdisjoint(words) or words[:3] == ("gh", "pr", "checkout"):
        return True
    names = operands(words)[:4]
    if any(map(_INTERPRETER.fullmatch, names)) and _WRITING_CODE.search(command.stdin or " ".join(words)):
        return True
    if formatter := next((name for name in names if name in _FORMATTERS), None):
        return formatter not in _NEEDS_WRITE_OPTION or "-w" in words
    if words[0] in _PACKAGE_MANAGERS and names[1:2] in (
        ["add"],
        ["remove"],
        ["get"],
        ["update"],
        ["uninstall"],
    ):
        return True
    tasks = [os.path.basename(name) for name in names if len(name) < 60 and " " not in name]
    return words[0] != "gh" and any(_REWRITING_TASK.search(task) and "check" not in task for task in tasks)


def puts_back(command: Command) -> bool:
    """Whether it may undo an earlier change, as `git stash pop`, a checkout and a copy from a backup do."""
    name, rest, _ = git_call(command)
    if name == "stash":
        return rest[:1] in (("pop",), ("apply",))
    if command.program in ("cp", "mv"):
        return any(word.endswith(_BACKUPS) or word.startswith("/tmp/") for word in command.words[1:-1])
    return name in ("checkout", "switch", "restore") and _moves_files(name, rest)
