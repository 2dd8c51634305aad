"""Tells from a finished shell command, and from what it printed, where an agent has pushed."""

import re
from collections.abc import Iterator

from git_receipt.agents import commands
from git_receipt.git import transport
from git_receipt.git.repo import Repo
from git_receipt.record import pushes
from git_receipt.store import remotes

# Their commands run in a sandbox and our hooks do not, so a command must not choose whom a hook contacts or what it runs.
_SANDBOXED = ("codex",)
_WITH_VALUE = ("-o", "--push-option", "--receive-pack", "--exec", "--recurse-submodules")
_REDIRECTION = re.compile(r"\d*[<>]|&>")
# Git's report of an accepted push, inside a JSON string.
_REPORT = re.compile(
    rb'(?:"|\\n|: )To ([^\s\\"]+)(?:\\r)?\\n(?:\\t|[ +*])+'
    rb"(?:\[new (?:branch|tag|reference)\]|[0-9a-f]+\.\.\.?[0-9a-f]+) +\S+ -> "
)


def notice(repo: Repo, agent: str, command: str, payload: bytes) -> None:
    """Notes each push that the command made, for the end of the turn. `payload` holds its output."""
    if commands.only_reads(command):
        return
    found = list(_asked_for(repo, command))
    risks = commands.summarise(command).risks
    # What was downloaded can say anything.
    if "publish" in risks or "network" not in risks:
        found += [pushes.Note(url.decode(errors="replace")) for url in _REPORT.findall(payload)]
    for note in found:
        remote = pushes.known_remote(repo, note.remote)
        if remote is None and agent not in _SANDBOXED and transport.is_url(note.remote):
            remote = note.remote
        if remote:
            pushes.add(repo, pushes.Note(remote, note.skips_gates or agent in _SANDBOXED))


def _asked_for(repo: Repo, command: str) -> Iterator[pushes.Note]:
    for program, words in commands.calls(command):
        if program == "git push" and {"-n", "--dry-run", "-h", "--help"}.isdisjoint(words):
            destination, skips_gates = _destination(words), "--no-verify" in words
        elif program in ("gh pr", "glab mr") and words[:1] == ["create"]:
            destination, skips_gates = None, False
        else:
            continue
        if destination := destination or remotes.code_remote(repo, repo.branch):
            yield pushes.Note(destination, skips_gates)


def _destination(words: list[str]) -> str | None:
    """The repository that these arguments of `git push` name, if any."""
    for before, word in zip(["", *words], words, strict=False):
        if _REDIRECTION.match(word):
            return None
        if word.startswith("--repo="):
            return word.removeprefix("--repo=")
        if not word.startswith("-") and before not in _WITH_VALUE:
            return word
    return None
