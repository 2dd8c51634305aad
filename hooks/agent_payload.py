"""What the hook needs from any agent's payload: whose it is, and which folders and files it names."""

import posix

# The json package takes as long to import as the interpreter takes to start. This is its parser.
from _json import make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_WRITERS = ("write", "edit", "create", "replace", "patch", "delete")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_MOVERS = ("cd", "pushd")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix")
# Paths past these limits are not looked for, so work there is recorded where the agent stands.
_COMMAND_CHARACTERS = 8_000
_PATHS = 40


class _Options:
    strict, object_hook, object_pairs_hook = False, None, None
    parse_float = parse_int = parse_constant = str


def _parse(text: str) -> "dict[str, Any]":
    try:
        value, _ = make_scanner(_Options)(text.lstrip("\ufeff \t\r\n"), 0)  # type: ignore[arg-type]
    except Exception:
        return {}
    return value if isinstance(value, dict) else {}


def _text(fields: "dict[str, Any]", *keys: str) -> str:
    return next((fields[key] for key in keys if fields.get(key) and isinstance(fields[key], str)), "")


def _texts(fields: "dict[str, Any]", key: str) -> list[str]:
    values = fields.get(key)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def _under(folder: str, path: str) -> str:
    for home in ("~/", "$HOME/", "${HOME}/"):
        if path.startswith(home):
            return f"{posix.environ.get(b'HOME', b'').decode(errors='replace')}/{path[len(home) :]}"
    return path if path.startswith("/") else f"{folder}/{path}".rstrip("/")


class Payload:
    """One payload. A field that it lacks is empty."""

    def __init__(self, data: bytes) -> None:
        top = _parse(data.decode(errors="replace"))
        given = top.get("tool_input") or top.get("toolArgs") or top
        arguments = _parse(given) if isinstance(given, str) else given
        arguments = arguments if isinstance(arguments, dict) else {}
        parent = _text(top, "parentAgentId", "parent_agent_id")
        self.conversation = parent or _text(top, "session_id", "sessionId", "conversation_id")
        self.subagent = _text(top, "agentId") if parent and "agentId" in top else _text(top, "agent_id")
        # Claude Code reports the end of background work as if it were a prompt.
        self.is_notice = _text(top, "prompt").startswith("<task-notification>")
        roots = [_text(top, "cwd"), *_texts(top, "workspace_roots")]
        cwd = next(filter(None, roots), "") or posix.getcwd()
        self.folder = _under(cwd, _text(arguments, "workdir", "dir_path", "working_directory"))

        tool = _text(top, "tool_name", "toolName", "kind").lower()
        self.command = _text(arguments, "command")
        files = [
            _text(arguments, "file_path", "filePath", "notebook_path", "path"),
            *_texts(arguments, "other_paths"),
        ]
        patch = self.command or (given if isinstance(given, str) else _text(arguments, "input"))
        if "patch" in tool:
            headers = (line for line in patch.splitlines() if line.startswith(_PATCH_HEADERS))
            files, self.command = [line.partition(": ")[2] for line in headers], ""
        files = list(filter(None, files))[:_PATHS]
        self.files = [_under(self.folder, file) for file in files]
        self.writes_files = any(word in tool for word in _WRITERS)
        # What the log will know this call by.
        self.call = _text(top, "tool_use_id", "id") or self.command or next(iter(files), "")


def _without_heredocs(command: str) -> str:
    kept, end = [], None
    for line in command.split("\n"):
        if end is None:
            kept.append(line)
            words = line.replace("<<<", "").partition("<<")[2].split()
            end = words[0].strip("-\\'\")") if words else None
        elif line.strip() == end:
            end = None
    return "\n".join(kept)


def _simple_commands(command: str) -> "Iterator[list[str]]":
    """A rough split. A shell parser would take longer to load than the whole hook may."""
    words, quote = [""], ""
    for character in _without_heredocs(command)[:_COMMAND_CHARACTERS] + "\n":
        if character in "'\"" and quote in ("", character):
            quote = "" if quote else character
        elif quote or character not in " \t>;&|()`\n":
            words[-1] += character
        elif character in " \t>":
            words += [character.strip(), ""]
        else:
            if any(words):
                yield list(filter(None, words))
            words = [""]


class Reach:
    """Where a shell command may work."""

    def __init__(self, command: str, folder: str) -> None:
        # The folders that its programs run in, in order; the paths that they may write; and worktrees that it adds.
        self.folders: list[str] = []
        self.paths: list[str] = []
        self.added: list[str] = []
        for words in _simple_commands(command):
            if words[0] in _MOVERS:
                folder = _under(folder, words[-1]) if words[1:] else folder
                continue
            pairs = list(zip(words, words[1:], strict=False))  # noqa: RUF007
            there = next(
                (_under(folder, word) for before, word in pairs if before in _FOLDER_OPTIONS), folder
            )
            self.folders.append(there)
            if ("worktree", "add") in pairs:
                after = pairs[pairs.index(("worktree", "add")) + 1 :]
                names = [word for before, word in after if word[0] != "-" and before not in ("-b", "-B")]
                self.added += [_under(there, name) for name in names[:1]]
                continue
            targets = [word for before, word in pairs if before == ">"] + words[1:][-1:]
            self.paths += [_under(folder, word) for word in targets if "/" in word]
        self.folders = list(dict.fromkeys(self.folders or [folder]))[:_PATHS]
        self.paths = self.paths[:_PATHS]
