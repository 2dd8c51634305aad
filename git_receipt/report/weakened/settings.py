"""Reads a script or a configuration file as settings that can be compared, whatever its layout and comments."""

import ast
import configparser
import json
import re
import tomllib
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from git_receipt.report.weakened import languages

# configparser takes quadratic time over lines that are not valid, so only this many are read.
_INI_LINES = 10_000
_CONFTEST_HOOK = re.compile(r"pytest_(?!addoption|report_header|terminal_summary)|collect_ignore")


class Setting(NamedTuple):
    """A value under its keys, or a line of a script with its number."""

    keys: tuple[str, ...]
    value: str
    line: int | None = None


def document(path: str, text: str) -> dict[str, Any] | None:
    """A TOML, JSON or INI file's content, or None if it is none of them or is not valid."""
    content = None
    try:
        if path.endswith(".toml"):
            content = tomllib.loads(text)
        elif path.endswith(".json"):
            content = json.loads(text or "{}")
        elif path.endswith((".ini", ".cfg", ".flake8", ".coveragerc")):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_file(text.split("\n")[:_INI_LINES])
            content = {name: {k: v.strip().split("\n") for k, v in parser[name].items()} for name in parser}
    except (ValueError, RecursionError, configparser.Error):
        return None
    return content if isinstance(content, dict) else None


def under(content: object, *keys: str) -> Any:
    """The value under these keys, or None."""
    for key in keys:
        content = content.get(key) if isinstance(content, dict) else None
    return content


def flat(content: object, keys: tuple[str, ...]) -> list[Setting]:
    """Each plain value with the keys above it. A list's items share their keys."""
    found, pending = [], [(keys, content)]
    while pending:
        above, value = pending.pop()
        if isinstance(value, dict):
            pending += [((*above, key), value[key]) for key in sorted(value)]
        elif isinstance(value, list):
            pending += [(above, item) for item in value]
        elif value is not None:
            found.append(Setting(above, str(value)))
    return found[::-1]


def of(path: str, text: str, tables: Sequence[str] = ()) -> list[Setting]:
    """The file's settings. With `tables`, such as `tool.pytest`, only those under them."""
    content = document(path, text)
    if tables:
        wanted = [tuple(table.split(".")) for table in tables]
        return [setting for keys in wanted for setting in flat(under(content, *keys), keys)]
    if content is not None:
        return flat(content, ())
    if path.rpartition("/")[2] == "conftest.py":
        return list(_conftest(text))
    language = languages.of(".js" if path.endswith(".json") else path)
    lines = (languages.blanked(text, language, keep_strings=True) if language else text).split("\n")
    numbered = ((number, line.strip()) for number, line in enumerate(lines, 1))
    return [Setting((), line, number) for number, line in numbered if line and not line.startswith("# ")]


def _conftest(text: str) -> Iterator[Setting]:
    """What acts on tests that do not ask for it. Imports, constants, helpers and plain fixtures are left out."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
        for statement in statements:
            if _acts_unasked(statement):
                yield Setting((), ast.unparse(statement), statement.lineno)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        yield from of(".py", text)


def _acts_unasked(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        is_automatic = any("autouse=True" in ast.unparse(line) for line in statement.decorator_list)
        return is_automatic or bool(_CONFTEST_HOOK.match(statement.name))
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        target = ast.unparse(statement).partition("=")[0]
        return "." in target or bool(_CONFTEST_HOOK.match(target))
    if isinstance(statement, ast.ClassDef):
        return False
    return any(isinstance(node, ast.Call | ast.AugAssign) for node in ast.walk(statement))
