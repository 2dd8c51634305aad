"""Takes here-documents out of a script before it is parsed.

They are most of a long command, and the grammar misreads common lines that start one, such as `a <<EOF 2>&1 | b`.
"""

import re

# Private-use characters. One stands for `<<` that starts no here-document, the other names a body as if it were a file.
_SHIFT, _BODY = "<\ue000", "\ue001"
_START = re.compile(r"""(?<!<)<<-?[ \t]*\\?(['"]?)([A-Za-z_][\w.-]{0,63})\1""")
# Each costs a search of the script. Later ones are read as commands.
_MOST = 200


def without_marks(script: str) -> str:
    """The script with nothing that could be taken for a made-up file."""
    return script.replace(_BODY, "?")


def take_out(script: str, bodies: dict[str, str]) -> str:
    """The script with each here-document as input from a made-up file, whose name and text are put in `bodies`."""
    for _ in range(_MOST):
        start = _START.search(script)
        if start is None:
            break
        before = script[: start.start()]
        line, _, rest = script[start.end() :].partition("\n")
        end = re.search(rf"\n\t*{re.escape(start[2])}\r?(?=\n|\)|\Z)", "\n" + rest)
        if end is None and _is_quoted(before.rpartition("\n")[2]):
            script = before + _SHIFT + script[start.start() + 2 :]
            continue
        name = f"{_BODY}{len(bodies)}"
        bodies[name] = rest[: end.start()] if end else rest
        after = rest[end.end() - 1 :] if end else ""
        script = f"{before}<{name} {line}{after}"
    return re.sub(r"<<<?", lambda found: _SHIFT if found[0] == "<<" else found[0], script)


def _is_quoted(line: str) -> bool:
    return bool(line.count("'") % 2 or line.count('"') % 2) or "((" in line or "#" in line


def restore(word: str) -> str:
    """A word as it was before `take_out`, if it held no here-document."""
    return word.replace(_SHIFT, "<<")
