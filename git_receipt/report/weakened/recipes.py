"""Reads the lines that a task runs from a Makefile or a justfile."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"(export |override |set |alias )? *+([\w.-]++) *+[:?+!]{0,2}=(.*)")
_HEADER = re.compile(r"@?([^:#]++)::?(.*)")
_REFERENCE = re.compile(r"\$[({]([\w.-]++)[)}]|\{\{ *+([\w-]++) *+\}\}")
_INCLUDE = re.compile(r"(?:-?include|import\??) (.*)")
# These bear on every recipe without being named in it.
_GLOBAL = re.compile(r"SHELL|\.SHELLFLAGS|MAKEFLAGS|\.IGNORE|\.ONESHELL")
# Variables that name each other can double a line each time. Past this a reference stays as it is.
_EXPANSIONS = 50


class Line(NamedTuple):
    """A line of a file, joined with those that continue it."""

    path: str
    number: int
    text: str


class Recipes:
    """The rules and variables of a Makefile or a justfile, and of the files that it includes."""

    def __init__(self, is_just: bool) -> None:
        self._is_just = is_just
        self._variables: dict[str, list[Line]] = {}
        self._values = {"MAKE": "make", "CURDIR": "."}
        self._headers: dict[str, list[Line]] = {}
        self._needs: dict[str, list[str]] = {}
        self._bodies: dict[str, list[Line]] = {}
        self._global: list[Line] = []

    def read(self, path: str, text: str) -> list[str]:
        """Adds a file's rules, and returns the names of the files that it includes."""
        includes, targets = list[str](), list[str]()
        for line in _lines(path, text):
            if targets and line.text.startswith((" ", "\t") if self._is_just else "\t"):
                for target in targets:
                    self._bodies.setdefault(target, []).append(line._replace(text=line.text.strip()))
                continue
            line = line._replace(text=line.text.partition("#")[0].strip())
            if assigned := _ASSIGNMENT.fullmatch(line.text):
                self._assign(line, *assigned.groups(""))
            elif included := _INCLUDE.fullmatch(line.text):
                includes += [name.strip("\"'") for name in included[1].split()]
            elif header := _HEADER.fullmatch(line.text):
                targets = header[1].split()[: 1 if self._is_just else None]
                self._declare(line, targets, header[2])
        return includes

    def _assign(self, line: Line, keyword: str, name: str, value: str) -> None:
        if keyword == "alias ":
            self._needs[name] = value.split()
        elif keyword in ("export ", "set ") or _GLOBAL.fullmatch(name):
            self._global.append(line)
        self._variables.setdefault(name, []).append(line)
        self._values[name] = value.strip().strip("\"'")

    def _declare(self, line: Line, targets: list[str], rest: str) -> None:
        needs, _, command = rest.partition(";")
        for target in targets:
            self._headers.setdefault(target, []).append(line)
            self._needs.setdefault(target, []).extend(
                needs.replace("(", " ").replace(")", " ").split() if self._is_just else needs.split()
            )
            if command:
                self._bodies.setdefault(target, []).append(line._replace(text=command.strip()))
            if _GLOBAL.fullmatch(target):
                self._global.append(line)

    def expand(self, text: str) -> tuple[str, list[Line]]:
        """The text with its variables filled in, and the lines that set them."""
        used: list[Line] = []
        position = 0
        for _ in range(_EXPANSIONS):
            reference = _REFERENCE.search(text, position)
            if reference is None:
                break
            name, position = reference[1] or reference[2], reference.start()
            used += self._variables.get(name, [])
            text = text[:position] + self._values.get(name, "") + text[reference.end() :]
        return text, used

    def run_by(self, words: Sequence[str]) -> tuple[list[Line], list[str]]:
        """The lines that decide what the tasks among these words do, and the commands that they run."""
        pending = list(words) or self._default()
        lines, commands, seen = list(self._global), [], set()
        while pending:
            target = pending.pop()
            if target in seen:
                continue
            seen.add(target)
            name = self._rule_for(target)
            needs, used = self.expand(" ".join(self._needs.get(name, [])))
            pending += needs.split()
            lines += self._headers.get(name, []) + used
            for line in self._bodies.get(name, []):
                command, used = self.expand(line.text.lstrip("@+-"))
                lines += [line._replace(text=line.text.lstrip("@")), *used]
                commands.append(command.replace("$$", "$"))
        return list(dict.fromkeys(lines)), commands

    def _rule_for(self, target: str) -> str:
        if target in self._needs:
            return target
        patterns = (name for name in self._needs if "%" in name)
        return next((name for name in patterns if fnmatchcase(target, name.replace("%", "*"))), target)

    def _default(self) -> list[str]:
        named = self._values.get(".DEFAULT_GOAL")
        return [named] if named else [name for name in self._headers if not name.startswith(".")][:1]


def _lines(path: str, text: str) -> list[Line]:
    """The lines that are neither blank nor comments."""
    found, parts = [], []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            found.append(Line(path, number - len(parts) + 1, " ".join(parts)))
            parts = []
    return [line for line in found if line.text.strip()[:1] not in ("", "#")]
