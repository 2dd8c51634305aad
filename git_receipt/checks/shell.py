"""Parses a shell script into its simple commands, with what decides whether each runs and where its output goes."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from git_receipt.checks import heredocs, launchers
from git_receipt.checks.launchers import Words

_BASH = Language(tree_sitter_bash.language())
# A script is read this far with its here-documents, and this far without them, since the parser's recovery from errors
# takes quadratic time. Past either limit, or nested deeper than this, it is not `is_whole`.
_CHARACTERS, _PARSED_CHARACTERS, _DEPTH = 500_000, 12_000, 30
# That recovery also takes memory by the square of a pipeline's length, so parsing stops at this many `|`.
_BARS = 1_000
# A script within a script is parsed again, so it counts as this many levels. All parses together read only this much.
_SCRIPT_DEPTH, _ALL_PARSED_CHARACTERS = 8, 30_000
# Past this much in all, variables are left unknown, or `a=$a$a` would double a value each time.
_EXPANDED_CHARACTERS = 20_000

_CHAINS = ("list", "pipeline", "redirected_statement", "negated_command")
_SEQUENCES = ("program", "compound_statement", "do_group")
_BRANCHES = ("if_statement", "while_statement", "case_statement", "elif_clause", "else_clause", "case_item")
_REDIRECTS = ("file_redirect", "herestring_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_ESCAPE, _QUOTED_ESCAPE = re.compile(r"\\(.)", re.DOTALL), re.compile(r'\\([$`"\\])')
_CAT = re.compile(r"\$\(\s*cat\s*<(\S+)\s*\)")


class Redirect(NamedTuple):
    """Such as `2>` and a file's name, or `2>&` and `1`."""

    operator: str
    target: str


@dataclass(slots=True)
class Command:
    """One simple command. Other commands are named by their index in the script. What cannot be known keeps its `$`."""

    words: Words
    launchers: tuple[Words, ...]
    env: dict[str, str]
    # Absolute, or relative to where the script starts.
    folder: str
    # It runs only if these succeeded, and those that they need.
    needs: tuple[int, ...]
    # It also depends on something else, as after `||` or inside `if`.
    is_conditional: bool
    # It was started with `&`, or its output is taken by `$(...)`.
    in_background: bool
    is_captured: bool
    redirects: list[Redirect] = field(default_factory=list)
    # The text of its here-document or here-string.
    stdin: str | None = None
    piped_to: int | None = None

    @property
    def program(self) -> str:
        """Its program, without a folder."""
        return launchers.program(self.words)


class Script(NamedTuple):
    """Commands in the order that they start. They are shared between callers, so none may be changed."""

    commands: tuple[Command, ...]
    # If the script exits with 0, all of these did. If it does not, one of them failed, or one that is in doubt.
    deciding: frozenset[int]
    # False if a part could not be read.
    is_whole: bool


@dataclass(slots=True)
class _Shell:
    """What a command can change for later ones. A subshell has a copy."""

    folder: str = "."
    last_folder: str = "$OLDPWD"
    variables: dict[str, str] = field(default_factory=dict)
    exported: dict[str, str] = field(default_factory=dict)
    pipefail: bool = False
    errexit: bool = False
    may_have_exited: bool = False


class _Place(NamedTuple):
    """What a part of a script inherits from the parts around it."""

    shell: _Shell
    depth: int = 0
    needs: tuple[int, ...] = ()
    launchers: tuple[Words, ...] = ()
    is_conditional: bool = False
    in_background: bool = False
    is_captured: bool = False
    # Before `&&` or `||`, a shell ignores `set -e`.
    is_tested: bool = False

    def subshell(self) -> "_Place":
        return self._replace(shell=replace(self.shell))


@dataclass(slots=True)
class _Pipeline:
    """Its operator is the `&&` or `||` before it. Each stage is a node followed by its redirections."""

    operator: str = ""
    is_negated: bool = False
    stages: list[list[Node]] = field(default_factory=list)


@lru_cache(maxsize=32)
def parse(script: str) -> Script:
    """The simple commands of any text, even if it is not valid shell."""
    walk = _Walk()
    deciding = walk.script(heredocs.without_marks(script[:_CHARACTERS]), _Place(_Shell()))
    is_whole = walk.is_whole and len(script) <= _CHARACTERS
    return Script(tuple(walk.commands), frozenset(deciding if is_whole else ()), is_whole)


def _source(node: Node) -> str:
    return heredocs.restore((node.text or b"").decode(errors="replace"))


def _pipelines(node: Node) -> list[_Pipeline]:
    """The grammar reads `a && b 2>&1 | c` as `(a && b) 2>&1 | c`, so its leaves are grouped again as a shell does."""
    found, pending = [_Pipeline()], [node]
    while pending:
        part = pending.pop()
        if part.type in _CHAINS:
            pending += reversed(part.children)
        elif part.type in ("&&", "||"):
            found.append(_Pipeline(part.type))
        elif part.type == "!":
            found[-1].is_negated = True
        elif part.type in _REDIRECTS and found[-1].stages:
            found[-1].stages[-1].append(part)
        elif part.is_named and part.type != "comment":
            found[-1].stages.append([part])
    return found


class _Walk:
    """Collects commands. A method that walks a part returns the commands that succeeded if that part did."""

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.is_whole = True
        self._bodies: dict[str, str] = {}
        self._left_to_parse, self._left_to_expand = _ALL_PARSED_CHARACTERS, _EXPANDED_CHARACTERS

    def script(self, text: str, place: _Place) -> list[int]:
        if "<<" in text:
            text = heredocs.take_out(text, self._bodies)
        parsed = "|".join(text[: min(_PARSED_CHARACTERS, self._left_to_parse)].split("|")[:_BARS])
        self._left_to_parse -= len(parsed)
        root = Parser(_BASH).parse(parsed.encode(errors="replace")).root_node
        if root.has_error or len(parsed) < len(text):
            self.is_whole = False
        return self._sequence(root, place)

    def _sequence(self, node: Node, place: _Place) -> list[int]:
        children = node.children
        needed: list[int] = []
        last: list[int] = []
        stops_on_error = False
        for child, following in zip(children, [*children[1:], None], strict=False):
            if not child.is_named or child.type == "comment":
                continue
            if stops_on_error and last:
                needed += last
                place = place._replace(needs=tuple(last))
            pipelines = _pipelines(child)
            if following and following.type == "&":
                self._chain(pipelines, place.subshell()._replace(in_background=True))
                last = []
            else:
                last = self._chain(pipelines, place)
            stops_on_error = place.shell.errexit and not place.is_tested and len(pipelines) == 1
        return needed + last

    def _chain(self, pipelines: list[_Pipeline], place: _Place) -> list[int]:
        succeeded: list[int] = []
        here = place
        for pipeline in pipelines:
            here = here._replace(is_tested=place.is_tested or pipeline is not pipelines[-1])
            if pipeline.operator == "||":
                here = here._replace(needs=place.needs, is_conditional=True)
                self._pipeline(pipeline, here)
                succeeded = []
            elif last := self._pipeline(pipeline, here):
                succeeded += last
                here = here._replace(needs=tuple(last))
            else:
                here = here._replace(is_conditional=True)
        return succeeded

    def _pipeline(self, pipeline: _Pipeline, place: _Place) -> list[int]:
        succeeded: list[int] = []
        feeding: list[Command] = []
        for stage in pipeline.stages:
            first = len(self.commands)
            last = self._stage(stage, place.subshell() if len(pipeline.stages) > 1 else place)
            if not place.shell.pipefail:
                succeeded = []
            succeeded += last
            own = [at for at in range(first, len(self.commands)) if self._is_in(self.commands[at], place)]
            for command in feeding:
                command.piped_to = next(iter(own), None)
            feeding = [self.commands[at] for at in own if self.commands[at].piped_to is None]
        return [] if pipeline.is_negated else succeeded

    @staticmethod
    def _is_in(command: Command, place: _Place) -> bool:
        return place.is_captured or not command.is_captured

    def _stage(self, stage: list[Node], place: _Place) -> list[int]:
        if place.depth > _DEPTH:
            self.is_whole = False
            return []
        place = place._replace(depth=place.depth + 1)
        node = stage[0]
        if node.type == "command":
            return self._command([*node.children, *stage[1:]], place)
        if node.type in _REDIRECTS:
            return self._command(stage, place)
        first = len(self.commands)
        succeeded = self._compound(node, place)
        for redirect in stage[1:]:
            self._redirect_all(first, self._redirect(redirect, place)[0])
        return succeeded

    def _redirect_all(self, first: int, redirect: Redirect) -> None:
        for command in self.commands[first:]:
            if command.piped_to is None and len(command.redirects) < _DEPTH:
                command.redirects.insert(0, redirect)

    def _compound(self, node: Node, place: _Place) -> list[int]:
        kind = node.type
        if kind in _SEQUENCES:
            return self._sequence(node, place)
        if kind == "subshell":
            return self._sequence(node, place.subshell())
        if kind in ("variable_assignment", "variable_assignments", "declaration_command"):
            return self._assign(node, place)
        if kind in ("test_command", "unset_command"):
            name = "test" if kind == "test_command" else "unset"
            return self._add((name, self._text(node, place)), {}, place)
        if kind in _BRANCHES:
            self._branches(node, place)
        elif kind == "function_definition":
            self._sequence(node, place.subshell()._replace(is_conditional=True))
        elif kind in ("for_statement", "c_style_for_statement", "ERROR"):
            self._sequence(node, place)
        else:
            self._text(node, place)
        return []

    def _branches(self, node: Node, place: _Place) -> None:
        first = next(iter(node.children_by_field_name("condition")), None)
        for child in node.named_children:
            self._chain(_pipelines(child), place if child == first else place._replace(is_conditional=True))

    def _assign(self, node: Node, place: _Place) -> list[int]:
        first, shell = len(self.commands), place.shell
        parts = [node] if node.type == "variable_assignment" else node.named_children
        values = dict(self._assignments(parts, place))
        shell.variables = shell.variables | values
        if node.type != "declaration_command":
            # Its exit code is that of a substitution, which is not followed.
            return self._add((), {}, place) if first == len(self.commands) else []
        shell.exported = shell.exported | values
        return self._add((node.children[0].type, *values.values()), {}, place)

    def _assignments(self, nodes: Iterable[Node], place: _Place) -> Iterator[tuple[str, str]]:
        for node in nodes:
            if node.type == "variable_assignment":
                value = node.child_by_field_name("value")
                yield _source(node.children[0]), self._text(value, place) if value else ""

    def _command(self, parts: list[Node], place: _Place) -> list[int]:
        env = dict(self._assignments(parts, place))
        words: list[str] = []
        redirects = []
        for part in parts:
            if part.type in _REDIRECTS:
                redirect, more_words = self._redirect(part, place)
                redirects.append(redirect)
                words += more_words
            elif part.type in ("simple_expansion", "expansion"):
                words += self._text(part, place).split()
            elif part.type not in ("variable_assignment", "subshell", "comment"):
                words.append(self._text(part, place))
        launched = launchers.see_through(tuple(words))
        place = place._replace(launchers=place.launchers + launched.launchers)
        stdin = next(filter(None, map(self._input, redirects)), None)
        first = len(self.commands)
        if subshell := next((part for part in parts if part.type == "subshell"), None):
            succeeded = self._sequence(subshell, place.subshell())
        elif script := launchers.script(launched.words, stdin):
            succeeded = self._inner_script(script, launched.words, env | launched.env, place)
        else:
            succeeded = self._add(launched.words, env | launched.env, place)
            self.commands[-1].redirects, self.commands[-1].stdin = redirects, stdin
            _change_shell(launched.words, place.shell)
            return succeeded
        for redirect in reversed(redirects):
            self._redirect_all(first, redirect)
        return succeeded

    def _inner_script(self, script: str, words: Words, env: dict[str, str], place: _Place) -> list[int]:
        shell = replace(place.shell, exported=place.shell.exported | env, pipefail=False, errexit=False)
        _set_options(words, shell)
        depth = place.depth + _SCRIPT_DEPTH
        return self.script(
            script, place._replace(shell=shell, depth=depth, launchers=(*place.launchers, words))
        )

    def _add(self, words: Words, env: dict[str, str], place: _Place) -> list[int]:
        shell = place.shell
        command = Command(
            words,
            place.launchers,
            shell.exported | env if env else shell.exported,
            shell.folder,
            place.needs,
            place.is_conditional or shell.may_have_exited,
            place.in_background,
            place.is_captured,
        )
        self.commands.append(command)
        return [] if shell.may_have_exited else [len(self.commands) - 1]

    def _redirect(self, node: Node, place: _Place) -> tuple[Redirect, list[str]]:
        """The grammar also gives a redirection the command's words that follow it."""
        operator, words = "", []
        for child in node.children:
            if child.is_named and child.type != "file_descriptor":
                words.append(self._text(child, place))
            else:
                operator += _source(child)
        return Redirect(operator, next(iter(words), "")), words[1:]

    def _input(self, redirect: Redirect) -> str | None:
        return redirect.target if redirect.operator == "<<<" else self._bodies.get(redirect.target)

    def _text(self, node: Node, place: _Place) -> str:
        """A word without its quotes. The commands that it substitutes are collected."""
        kind, source = node.type, _source(node)
        if kind == "word":
            return _ESCAPE.sub(r"\1", source) if "\\" in source else source
        if kind == "raw_string":
            return source[1:-1]
        if kind == "ansi_c_string":
            return _ESCAPE.sub(r"\1", source[2:-1].replace("\\n", "\n"))
        if kind == "command_name" and node.child_count:
            return self._text(node.children[0], place)
        if place.depth > _DEPTH:
            self.is_whole = False
            return source
        place = place._replace(depth=place.depth + 1)
        if kind in _SUBSTITUTIONS:
            return self._substitution(node, source, place)
        if kind == "string":
            return self._quoted(node, place)
        parts = [self._text(child, place) for child in node.named_children]
        if kind in ("simple_expansion", "expansion"):
            value = place.shell.variables.get(source.strip("${} "), source)
            self._left_to_expand -= len(value)
            return value if self._left_to_expand >= 0 else source
        return "".join(parts) if kind == "concatenation" else source

    def _quoted(self, node: Node, place: _Place) -> str:
        # The grammar leaves line breaks out of a string's children, so the text between expansions is cut from the source.
        source, at, parts = node.text or b"", 1, []
        for child in node.named_children:
            if child.type != "string_content":
                parts.append(_unescaped(source[at : child.start_byte - node.start_byte]))
                parts.append(self._text(child, place))
                at = child.end_byte - node.start_byte
        return "".join([*parts, _unescaped(source[at:-1])])

    def _substitution(self, node: Node, source: str, place: _Place) -> str:
        if (cat := _CAT.fullmatch(source.strip())) and cat[1] in self._bodies:
            return self._bodies[cat[1]].rstrip("\n")
        self._sequence(node, place.subshell()._replace(is_captured=True))
        return "$" + source.removeprefix("$")


def _unescaped(raw: bytes) -> str:
    return _QUOTED_ESCAPE.sub(r"\1", heredocs.restore(raw.decode(errors="replace")))


def _change_shell(words: Words, shell: _Shell) -> None:
    name = launchers.program(words)
    if name in ("cd", "pushd", "popd"):
        target = next((word for word in words[1:] if word not in ("--", "-P", "-L")), "~")
        if target == "-" or name == "popd":
            folder = shell.last_folder
        else:
            folder = join(shell.folder, target)
        shell.folder, shell.last_folder = folder, shell.folder
    elif name == "set":
        _set_options(words, shell)
    elif name == "exit" and (len(words) == 1 or words[1] == "0" or "$" in words[1]):
        shell.may_have_exited = True


def _set_options(words: Words, shell: _Shell) -> None:
    for before, word in itertools.pairwise(words):
        if word == "pipefail":
            shell.pipefail = before.startswith("-")
        elif word.startswith(("-", "+")) and word[1:].isalpha() and "e" in word:
            shell.errexit = word.startswith("-")


def join(folder: str, path: str) -> str:
    """Where a path leads from a folder. One that starts with `~` or a variable is taken to be absolute."""
    path = path.replace("$(pwd)", ".").replace("$PWD", ".")
    return os.path.normpath(path if path.startswith(("~", "$")) else os.path.join(folder, path))
