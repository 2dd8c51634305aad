"""Reads JSON that has comments and trailing commas, and edits it without touching the rest of the text."""

import json
import re
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput

_GRAMMAR = r"""
    start: value?
    ?value: object | array | scalar
    object: "{" (member (COMMA member)* COMMA?)? "}"
    array: "[" (value (COMMA value)* COMMA?)? "]"
    member: STRING ":" value
    scalar: STRING | LITERAL
    COMMA: ","
    STRING: /"([^"\\\x00-\x1f]|\\["\\\/bfnrt]|\\u[0-9a-fA-F]{4})*"/
    LITERAL: /true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?/
    COMMENT: /\/\/[^\r\n]*|\/\*[\s\S]*?\*\//
    %ignore COMMENT
    %ignore /[ \t\r\n\ufeff]+/
"""
# The keys and list positions that lead from the top to a value.
Location = tuple[str | int, ...]


class _Item(NamedTuple):
    """A member of an object or an element of a list."""

    key: str | int
    value: Tree[Token]
    start: int
    end: int
    # The place of the comma after it.
    comma: int | None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def _parse(text: str) -> list[_Item]:
    """The text's one value, or none if it is blank or all comments."""
    try:
        return _items(_parser().parse(text))
    except UnexpectedInput as error:
        raise ValueError(f"it stops being JSON at line {error.line}, column {error.column}") from error


def _items(container: Tree[Token]) -> list[_Item]:
    items: list[_Item] = []
    for child in container.children:
        if isinstance(child, Token):
            items[-1] = items[-1]._replace(comma=child.start_pos)
            continue
        key, value = len(items), child
        if child.data == "member":
            name, inner = child.children
            assert isinstance(inner, Tree)
            key, value = json.loads(str(name)), inner
        items.append(_Item(key, value, child.meta.start_pos, child.meta.end_pos, None))
    return items


def _value(node: Tree[Token]) -> Any:
    if node.data == "object":
        return {item.key: _value(item.value) for item in _items(node)}
    if node.data == "array":
        return [_value(item.value) for item in _items(node)]
    return json.loads(str(node.children[0]))


def loads(text: str) -> Any:
    """The text's value, or an empty object if it has none. Raises ValueError, which names the line."""
    top = _parse(text)
    return _value(top[0].value) if top else {}


def _position(items: list[_Item], key: str | int) -> int:
    # Of two members with one name, readers take the last.
    return max(position for position, item in enumerate(items) if item.key == key)


def _find(text: str, location: Location) -> Tree[Token]:
    node = _parse(text)[0].value
    for key in location:
        items = _items(node)
        node = items[_position(items, key)].value
    return node


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent(text: str, at: int) -> str:
    """The indentation of the line that has this place."""
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line.removesuffix(line.lstrip(" \t"))


def add(text: str, location: Location, value: object, key: str | None = None) -> str:
    """The text with the value at the end of that list, or of that object under `key`, laid out like its neighbours."""
    newline = _newline(text)
    if not _parse(text):
        text += newline if text.strip("\ufeff") and not text.endswith("\n") else ""
        text += "{}" + newline
    container = _find(text, location)
    items, opening, closing = _items(container), container.meta.start_pos, container.meta.end_pos - 1
    label = "" if key is None else f"{json.dumps(key)}: "
    end = len(text[:closing].rstrip())
    closes_inline = "\n" not in text[items[-1].end if items else opening : closing]
    outer = _indent(text, opening)
    if items and closes_inline:
        new = f" {label}{json.dumps(value)}"
    else:
        first_indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        step = first_indented[1] if first_indented else "  "
        indent = (_indent(text, items[-1].start) if items else "") or outer + step
        new = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", newline + indent)
    if not items:
        return text[:end] + new + (newline + outer if closes_inline else text[end:closing]) + text[closing:]
    if items[-1].comma is not None:
        return f"{text[:end]}{new},{text[end:]}"
    return f"{text[: items[-1].end]},{text[items[-1].end : end]}{new}{text[end:]}"


def remove(text: str, location: Location) -> str:
    """The text without that member or element. Comments inside it stay where it was."""
    container = _find(text, location[:-1])
    items = _items(container)
    position = _position(items, location[-1])
    item = items[position]
    before, after = text[: item.start], text[item.end :]
    if item.comma is not None:
        after = text[item.end : item.comma] + text[item.comma + 1 :]
    elif position and (comma := items[position - 1].comma):
        before = text[:comma] + text[comma + 1 : item.start]
    tokens = _parser().lex(text[item.start : item.end], dont_ignore=True)
    if comments := [token for token in tokens if token.type == "COMMENT"]:
        line_break = _newline(text) + _indent(text, item.start)
        return before + line_break.join(comments) + ("" if _ends_line(after) else line_break) + after
    if len(before.rstrip()) == container.meta.start_pos + 1 and after.lstrip()[0] in "]}":
        return before.rstrip() + after.lstrip()
    # The line break before it may be what ends a comment.
    return (before.rstrip() if _ends_line(after) else before.rstrip(" \t")) + after


def _ends_line(rest: str) -> bool:
    return rest.lstrip(" \t").startswith(("\r", "\n"))
