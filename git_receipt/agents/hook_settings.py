"""Adds our entries to the text of an agent's JSON settings and takes them out, and leaves the rest as it was.

Each function raises ValueError for text that is not such settings.
"""

import json
from collections.abc import Iterator

from git_receipt.agents import hook_entries
from git_receipt.agents.facts import Adapter, Json


def parse(text: str) -> Json:
    """The settings in the text."""
    try:
        settings = json.loads(text)
    except ValueError:
        # The parser takes longer to load than most commands take to run.
        from git_receipt.agents import jsonc

        settings = jsonc.loads(text)
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError("it, or its `hooks`, is not a JSON object")
    return settings


def _is_ours(entry: object) -> bool:
    return hook_entries.SCRIPT in str(entry)


def _our_entries(settings: Json) -> dict[str, list[Json]]:
    lists = {name: value for name, value in settings.get("hooks", {}).items() if isinstance(value, list)}
    return {event: list(filter(_is_ours, entries)) for event, entries in lists.items() if _is_ours(entries)}


def _wanted(adapter: Adapter) -> dict[str, list[Json]]:
    return {event: hook_entries.entries(adapter, event) for event in adapter.events}


def is_current(text: str, adapter: Adapter) -> bool:
    """Whether the settings run this install's hook once for each event, and no other hook of ours."""
    return _our_entries(parse(text)) == _wanted(adapter)


def _locations(settings: Json, event: str) -> Iterator[tuple[str | int, ...]]:
    """Where our hooks for the event are. A group that also has someone else's hook is not ours to remove."""
    for position, entry in enumerate(settings["hooks"][event]):
        group = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(group, list) and not all(map(_is_ours, group)):
            for inner, hook in enumerate(group):
                if _is_ours(hook):
                    yield "hooks", event, position, "hooks", inner
        elif _is_ours(entry):
            yield "hooks", event, position


def _without_event(text: str, event: str, keep_list: bool) -> str:
    from git_receipt.agents import jsonc

    for location in reversed(list(_locations(parse(text), event))):
        text = jsonc.remove(text, location)
    if keep_list or parse(text)["hooks"][event]:
        return text
    return jsonc.remove(text, ("hooks", event))


def with_ours(text: str, adapter: Adapter) -> str:
    """The text with this install's hooks in place of any earlier ones."""
    from git_receipt.agents import jsonc

    settings, wanted = parse(text), _wanted(adapter)
    present = _our_entries(settings)
    if adapter.flat_hooks and "version" not in settings:
        text = jsonc.add(text, (), 1, "version")
    if "hooks" not in settings:
        return jsonc.add(text, (), wanted, "hooks")
    for event, entries in present.items():
        if entries != wanted.get(event):
            text = _without_event(text, event, keep_list=event in wanted)
    for event, entries in wanted.items():
        if event not in settings["hooks"]:
            text = jsonc.add(text, ("hooks",), entries, event)
        elif not isinstance(settings["hooks"][event], list):
            raise ValueError(f"hooks.{event} is not a list")
        elif present.get(event) != entries:
            for entry in entries:
                text = jsonc.add(text, ("hooks", event), entry)
    return text


def without_ours(text: str, adapter: Adapter, original: str) -> str:
    """The text without our hooks, nor what was added to `original` only to hold them."""
    from git_receipt.agents import jsonc

    try:
        if text == with_ours(original, adapter):
            return original
        earlier = parse(original)
    except ValueError:
        # Our copy is damaged, which is no reason to leave the hooks in.
        earlier = {}
    for event in _our_entries(parse(text)):
        text = _without_event(text, event, keep_list=event in earlier.get("hooks", {}))
    settings = parse(text)
    has_hooks, had_hooks = bool(settings.get("hooks")), "hooks" in earlier
    if "hooks" in settings and not has_hooks and not had_hooks:
        text = jsonc.remove(text, ("hooks",))
    # Hooks that the user has added since may depend on the version that we put in.
    if adapter.flat_hooks and "version" in settings.keys() - earlier.keys() and (had_hooks or not has_hooks):
        text = jsonc.remove(text, ("version",))
    return "" if text.strip() == "{}" and not original else text
