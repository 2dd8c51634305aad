"""Guesses how a project runs its tests, from its files alone. Nothing is run."""

import json
import re
from pathlib import Path

# A file, what it must hold, and the command. A task runner comes first, since it wraps the others.
_SIGNS = (
    ("GNUmakefile", r"^test\s*:(?!=)", "make test"),
    ("Makefile", r"^test\s*:(?!=)", "make test"),
    ("Makefile", r"^check\s*:(?!=)", "make check"),
    ("justfile", r"^test\s*:(?!=)", "just test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pytest.ini", "", "pytest"),
    ("conftest.py", "", "pytest"),
    ("tests/conftest.py", "", "pytest"),
    ("pyproject.toml", r"\bpytest\b", "pytest"),
    ("setup.cfg", r"^\[tool:pytest\]", "pytest"),
    ("tox.ini", r"^\[tox\]", "tox"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
)
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm test", "yarn.lock": "yarn test", "bun.lock": "bun run test"}


def _node(worktree: Path) -> str | None:
    try:
        script = json.loads((worktree / "package.json").read_bytes())["scripts"]["test"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    # `npm init` writes a script that only fails.
    if not script or "no test specified" in str(script):
        return None
    return next((run for lock, run in _NODE_LOCKS.items() if (worktree / lock).exists()), "npm test")


def guess(worktree: Path) -> str | None:
    """The likely command, or None if the files do not say."""
    for name, pattern, command in _SIGNS:
        path = worktree / name
        if path.is_file() and re.search(pattern, path.read_text("utf-8-sig", errors="replace"), re.MULTILINE):
            return command
    return _node(worktree)
