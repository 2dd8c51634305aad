"""Adds an include to a .gitlab-ci.yml, and keeps every other byte of it."""

import json
from typing import Any

import yaml

from git_receipt.errors import ReceiptError

FILE = ".gitlab-ci.yml"


def _parse(text: str) -> Any:
    # This loader takes GitLab's own tags, such as !reference. A `spec` header may come before the pipeline.
    return [*yaml.load_all(text, yaml.BaseLoader)][-1]


def _entries(pipeline: Any) -> list[Any]:
    included = pipeline.get("include") or []
    return included if isinstance(included, list) else [included]


def _inserted(text: str, path: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    pipeline = [*yaml.compose_all(text, yaml.BaseLoader)][-1]
    node = next((value for key, value in pipeline.value if key.value == "include"), None)
    if node is None:
        return f"{text}{newline}include:{newline}  - local: {path}{newline}"
    start, end = node.start_mark.index, node.end_mark.index
    indent = " " * node.start_mark.column
    if isinstance(node, yaml.ScalarNode):
        return f"{text[:start]}[{json.dumps(path)}, {json.dumps(node.value)}]{text[end:]}"
    if isinstance(node, yaml.SequenceNode) and node.flow_style:
        return f"{text[: start + 1]}{json.dumps(path)}, {text[start + 1 :]}"
    if isinstance(node, yaml.SequenceNode):
        return f"{text[:start]}- local: {path}{newline}{indent}{text[start:]}"
    # A single mapping becomes the second entry of a list.
    entry = text[start:end].rstrip()
    moved = entry.replace(f"\n{indent}", f"\n{indent}  ")
    return f"{text[:start]}- local: {path}{newline}{indent}- {moved}{text[start + len(entry) :]}"


def with_include(text: str, path: str) -> str:
    """The configuration with `path` included. Raises ReceiptError unless that is provably the only change."""
    remedy = f"Nothing was written. Correct the file, or add `- local: {path}` under `include:` and run this again."
    try:
        before = _parse(text)
        paths = [entry.get("local") if isinstance(entry, dict) else entry for entry in _entries(before)]
        if path in paths or f"/{path}" in paths:
            return text
        if "receipts" in before:
            raise ReceiptError(
                f"{FILE} has a job named receipts already", "Remove or rename it, and run this again."
            )
        edited = _inserted(text, path)
        after = _parse(edited)
        if after | {"include": _entries(after)[1:]} == before | {"include": _entries(before)}:
            return edited
    except (yaml.YAMLError, AttributeError, IndexError) as error:
        raise ReceiptError(f"{FILE} is not a pipeline that an include can be added to", remedy) from error
    raise ReceiptError(f"an include would change the meaning of {FILE}", remedy)
