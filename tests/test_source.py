"""Rules for the source itself: what it may import and call."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from world import ROOT

SOURCES = {path: ast.parse(path.read_bytes()) for path in (ROOT / "git_receipt").rglob("*.py")}


def imported(tree):
    """Each dotted name that a module imports, at any depth."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def normalised(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_the_dependencies_are_exactly_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["mcp"]
    # One with a marker only caps another's dependency on some platform.
    declared = [requirement for requirement in declared if ";" not in requirement]
    modules = {name.partition(".")[0] for tree in SOURCES.values() for name in imported(tree)}
    libraries, providers = modules - sys.stdlib_module_names - {"git_receipt"}, packages_distributions()
    assert {normalised(providers[module][0]) for module in libraries} == set(map(normalised, declared))


def test_nothing_private_is_used():
    private = re.compile(r"(^|\.)_(?!_)")
    found = []
    for path, tree in SOURCES.items():
        found += [(path.name, name) for name in imported(tree) if private.search(name)]
        for node in ast.walk(tree):
            # A named tuple's methods are public, whatever they look like.
            if (
                isinstance(node, ast.Attribute)
                and private.match(node.attr)
                and node.attr not in ("_replace", "_asdict", "_fields", "_exit")
                and ast.unparse(node.value) not in ("self", "cls")
            ):
                found.append((path.name, ast.unparse(node)))
    assert found == []


def test_posix_only_calls_are_in_one_module():
    posix_only = re.compile(
        r"\b(fcntl|termios|start_new_session|process_group|preexec_fn|AF_UNIX|SIG(HUP|KILL|CHLD|PIPE|ALRM|QUIT|USR.))\b"
        r"|\b(import|from) (pwd|grp|pty|tty|resource)\b|/dev/tty"
        r"|\bos\.(fork|setsid|[gs]etpgid|killpg|uname|f?chown|fchmod|gete?[ug]id|nice|mkfifo|lockf|O_NO\w+)\b"
    )
    assert [path.name for path, tree in SOURCES.items() if posix_only.search(ast.unparse(tree))] == [
        "posix.py"
    ]
