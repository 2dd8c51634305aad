"""Which files a check's result can depend on."""

import os

_PROSE = (".md", ".rst", ".adoc")


def is_source(path: str, root: str) -> bool:
    """False for docs, and for a file outside the project at `root`. A relative path is inside it."""
    inside = not os.path.isabs(path) or not root or path.startswith(root.rstrip("/") + "/")
    return inside and not path.endswith(_PROSE)
