"""Which files a check's result can depend on."""

import os
import re

_SUFFIXES = tuple(
    f".{suffix}"
    for suffix in """md mdx markdown rst adoc asciidoc org pdf docx drawio mmd png jpg jpeg gif svg webp ico mp4 mov cast
    log out output tmp temp bak backup orig rej swp pid patch diff prof pprof lcov pyc o a so class exe test tsbuildinfo
    zip tar gz tgz whl""".split()
)
# In lower case, and without `.txt`.
_NAMES = frozenset(
    """readme license licence copying notice authors contributors changelog changes news history codeowners todo notes
    plan summary report results result output out log commit_msg commit-msg commit_message msg message pr_body pr-body
    .gitignore .gitattributes .mailmap .dockerignore .ds_store .coverage coverage.xml coverage.json coverage.html
    lcov.info junit.xml .eslintcache .cursorrules .mcp.json .env.example .env.sample .gitlab-ci.yml .gitkeep
    .git-receipt.toml""".split()
)
_SAVED_OUTPUT = re.compile(r"[_.-](?:output|out|results?|log|report|notes)\.txt$")
_FOLDERS = frozenset(
    """.git .claude .codex .cursor .gemini .opencode .pi .aider .windsurf .entire .vscode .idea .github .circleci .changeset
    .worktrees node_modules __pycache__ .venv venv .tox .nox .cache .pytest_cache .mypy_cache .ruff_cache .hypothesis
    .gradle .next .turbo .nyc_output htmlcov test-results playwright-report dist""".split()
)
# Deeper down, these are as likely to be the names of packages.
_TOP_FOLDERS = frozenset("docs doc plans build target out obj coverage tmp temp logs scratch".split())
_WORKTREE = re.compile(r"(?:^|/)(?:\.worktrees|\.\w+/worktrees)/")


def _plain(path: str) -> str:
    # On macOS, /tmp and /var are links into /private.
    return os.path.normpath(path).removeprefix("/private")


def in_project(path: str, root: str) -> str | None:
    """The path from `root`, or None if it is outside or in another worktree. Without a root, only temporary files are."""
    path = _plain(path)
    if path.startswith("~/") and root:
        # Whose home it was is not known, but it is the start of the root if the path leads into the project.
        parts = root.split("/")
        inside = (in_project("/".join(parts[:count]) + path[1:], root) for count in (2, 3))
        return next(filter(None, inside), None)
    if os.path.isabs(path) and os.path.isabs(root):
        path = os.path.relpath(path, _plain(root))
    if path.startswith(("../", "~", "/tmp/", "/var/", "/dev/")) or path == ".." or _WORKTREE.search(path):
        return None
    return path


def is_source(path: str, root: str) -> bool:
    """False for docs, images, logs, caches, build output, tools' own folders and files outside the project at `root`.

    A relative path is taken from the root.
    """
    inside = in_project(path, root)
    if inside is None:
        return False
    parts = inside.lower().split("/")
    name = parts[-1]
    if parts[0] in _TOP_FOLDERS or not _FOLDERS.isdisjoint(parts):
        return False
    return not (name.endswith(_SUFFIXES) or name.removesuffix(".txt") in _NAMES or _SAVED_OUTPUT.search(name))
