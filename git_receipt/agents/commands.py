"""What may be said in public about a shell command: known programs and subcommands, and risk labels.

Every word that comes out is from the tables here, never from the command. The labels are hints for a
reviewer: a script, or a command written to mislead, gets past them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from git_receipt.checks import launchers, shell
from git_receipt.checks.launchers import Words
from git_receipt.evidence.events import Risk

_PACKAGES = (
    "install add remove uninstall update upgrade sync lock publish run test build exec ci init list audit"
)
_SUBCOMMANDS = {
    program: frozenset(words.split())
    for programs, words in {
        "git": "add am apply blame branch checkout cherry-pick clean clone commit config diff fetch grep init log merge mv "
        "pull push rebase receipt remote reset restore revert rm show stash status submodule switch tag worktree",
        "npm pnpm yarn bun pip pipx uv poetry gem bundle composer brew apt apt-get dnf yum apk conda": _PACKAGES
        + " pip push",
        "cargo go dotnet mvn gradle": _PACKAGES + " check clippy fmt vet get mod deploy",
        "docker podman": "build run exec pull push rm rmi compose login system",
        "gh glab": "pr mr issue release repo api auth run",
        "kubectl helm terraform": "apply get delete describe exec logs plan destroy install upgrade uninstall init",
        "twine": "upload check",
    }.items()
    for program in programs.split()
}
_PLAIN = """awk aws az base64 bash cat cd chmod chown cmake cp curl cut dd deno diff doas echo env eslint eval find
    gcc gcloud grep head java jest jq kill killall ln ls make mkdir mkfs mv mypy mysql nc node npx perl pkill
    printenv printf psql pwd pytest python rg rm rmdir rsync ruby ruff rustc scp sed sh shred sleep sort ssh su
    sudo tail tar tee test touch tox tr truncate tsc uniq unzip uvx vitest wc wget which xargs zsh
    biome black ctest flake8 gofmt golangci-lint gotestsum gradlew just mise mocha mvnw nox phpunit pre-commit prettier
    pylint pyright rake rspec rubocop shellcheck staticcheck"""
_KNOWN = frozenset(_PLAIN.split()) | _SUBCOMMANDS.keys()
_TAKES_VALUE = frozenset(["-C", "-c", "-u", "-g", "-n", "--git-dir", "--work-tree", "--prefix"])

# Each is matched against one simple command: the program, its subcommand, then the rest.
_RISKS: dict[Risk, re.Pattern[str]] = {
    "destructive": re.compile(
        r"(?:rm|rmdir|shred|dd|mkfs|truncate|killall|pkill)\b|find .* -delete|git (?:clean|restore|rm)\b"
        r"|git (?:reset .*--hard|checkout .*(?:-- |-f\b|\.$)|push .*(?:-f\b|--force|--delete|\+\w)"
        r"|branch .*-D|stash .*(?:drop|clear))"
        r"|(?:docker|podman) (?:rmi?|system)\b|(?:kubectl|helm|terraform) (?:delete|destroy|uninstall)"
        r"|(?:psql|mysql) .*(?i:drop |truncate )"
    ),
    "network": re.compile(
        r"(?:curl|wget|ssh|scp|rsync|nc|gh|glab|aws|az|gcloud|kubectl)\b|(?:git|docker|podman) (?:clone|fetch|pull|push)\b"
    ),
    "privilege": re.compile(
        r"(?:sudo|doas|su|chown)\b|chmod .*(?:777|[+=]\w*s|\b[42][0-7]{3})|(?:docker|podman) .*--privileged"
    ),
    "install": re.compile(
        r"(?:npx|uvx)\b|(?!git|kubectl|terraform)\S+ (?:install|add|ci|sync|upgrade|update|pip install)\b|go get"
    ),
    "publish": re.compile(
        r"\S+ (?:push|publish|upload|deploy)\b|(?:gh|glab) (?:release|[pm]r (?:create|merge))|(?:kubectl|terraform) apply"
    ),
    "reads-secrets": re.compile(
        r"(?:printenv|env$|gh auth token)|.*(?:\.env\b(?!\.(?:example|sample))|\.ssh/|id_(?:rsa|ed25519|ecdsa)|\.pem\b"
        r"|\.netrc|\.npmrc|\.pypirc"
        r"|\.aws/|\.kube/config|/etc/shadow|\.git-credentials|git-receipt/keys|\$\{?\w*(?:TOKEN|SECRET|PASSWORD|API_KEY))"
    ),
}
# The risks are looked for in this much of each simple command.
_CHARACTERS = 20_000
_PROGRAMS = 12


class Summary(NamedTuple):
    """The known programs that a command runs, and its risk labels."""

    programs: tuple[str, ...]
    risks: tuple[Risk, ...]


def _after_options(words: Words) -> Words:
    at = 0
    while at < len(words) and (words[at][:1] == "-" or "=" in words[at] or words[at][:1].isdigit()):
        at += 2 if words[at] in _TAKES_VALUE else 1
    return words[at:]


def _call(words: Words) -> tuple[str, list[str]]:
    """The program, with its subcommand, and its other words."""
    program, rest = launchers.program(words), words[1:]
    if program not in _KNOWN:
        program = program.rstrip("0123456789.")
    if program == "python" and "-m" in rest[:-1] and rest[rest.index("-m") + 1] in _KNOWN:
        program, rest = rest[rest.index("-m") + 1], rest[rest.index("-m") + 2 :]
    inner = _after_options(rest)
    if inner and inner[0] in _SUBCOMMANDS.get(program, ()):
        return f"{program} {inner[0]}", list(inner[1:])
    return program if program in _KNOWN else "other", list(rest)


def calls(command: str) -> Iterator[tuple[str, list[str]]]:
    """Each program that a shell command runs, with its subcommand, and its other words. Those words are private."""
    seen: set[Words] = set()
    for simple in shell.parse(command).commands:
        for launcher in simple.launchers:
            if launchers.program(launcher) in _KNOWN and launcher not in seen:
                seen.add(launcher)
                yield _call(launcher)
        if simple.words:
            redirects = [word for redirect in simple.redirects for word in redirect]
            yield _call((*simple.words, *redirects))


@lru_cache(maxsize=256)
def summarise(command: str) -> Summary:
    """What may be published about this shell command."""
    found = list(calls(command))
    lines = [" ".join([program, *rest])[:_CHARACTERS] for program, rest in found]
    risks = tuple(risk for risk, rule in _RISKS.items() if any(map(rule.match, lines)))
    return Summary(tuple(dict.fromkeys(program for program, _ in found))[:_PROGRAMS], risks)


_READERS = frozenset(
    [*"cat cd cut diff echo grep head jq ls printenv printf pwd rg sleep tail test tr wc which".split()]
    + [f"git {name}" for name in ("blame", "diff", "grep", "log", "show", "status")]
)


def only_reads(command: str) -> bool:
    """Whether a command is known to write no file. In doubt it is not."""
    programs = summarise(command).programs
    could_write = any(sign in command for sign in (">", "$(", "`", "--output", "--pre"))
    return (
        0 < len(programs) < _PROGRAMS
        and _READERS.issuperset(programs)
        and not could_write
        and shell.parse(command).is_whole
    )
