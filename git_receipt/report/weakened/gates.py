"""Finds the edits that a change makes to the scripts and configuration that its checks run by."""

from collections import Counter
from collections.abc import Iterator, Sequence

from git_receipt.git import merge
from git_receipt.report.weakened import configs, languages
from git_receipt.report.weakened.change import Change, Finding
from git_receipt.report.weakened.settings import Setting

# A file's first edits are enough to send a reviewer there.
_EDITS = 20


def findings(change: Change, commands: Sequence[str]) -> list[Finding]:
    """The edits to what these gate commands run, and any edit by which a runner leaves tests out."""
    found, runners = list[Finding](), set[str]()
    if commands:
        # It loads the shell's grammar.
        from git_receipt.report.weakened import reach

        old, new = (reach.of(change, tree, commands) for tree in (change.old, change.new))
        runners = old.runners | new.runners
        for path in sorted((old.files.keys() | new.files.keys()) & change.diff.keys()):
            before, after = old.files.get(path, []), new.files.get(path, [])
            found += _located(change, path, *_difference(before, after))
    configured = {path: configs.runners_of(path) for path in change.diff if languages.is_ours(path)}
    change.prefetch(path for path, names in configured.items() if names)
    for path, names in configured.items():
        for runner in names:
            if runner in runners or configs.runs_tests(runner):
                found += _configuration(change, path, runner, runner in runners)
    return list(dict.fromkeys(found))


def _configuration(change: Change, path: str, runner: str, is_gate: bool) -> Iterator[Finding]:
    before, after = (configs.settings_of(path, text, runner) for text in change.sides(path))
    added, removed = _difference(before, after)
    if not is_gate or configs.is_mixed(path, runner):
        added, removed = configs.leaves_out(added, removed, after)
    return _located(change, path, added, removed)


def _difference(before: list[Setting], after: list[Setting]) -> tuple[list[Setting], list[Setting]]:
    """The settings that are added and removed. If a script's lines only change places, those that moved."""

    def minus(these: list[Setting], those: list[Setting]) -> list[Setting]:
        spare, left = Counter(setting[:2] for setting in those), []
        for setting in these:
            spare[setting[:2]] -= 1
            if spare[setting[:2]] < 0:
                left.append(setting)
        return left

    added, removed = minus(after, before), minus(before, after)
    if not added and not removed:
        added = [new for old, new in zip(before, after, strict=True) if new.line and old[:2] != new[:2]]
    return added, removed


def _located(change: Change, path: str, added: list[Setting], removed: list[Setting]) -> Iterator[Finding]:
    if not added and not removed:
        return
    before, after = (text.encode() for text in change.sides(path))
    if path in change.unread:
        return
    hunks = merge.hunks(before, after)
    lines = merge.lines(after if added else before)
    changed = {
        index + 1: lines[index].decode() for hunk in hunks for index in (hunk.new if added else hunk.old)
    }
    for setting in (added or removed)[:_EDITS]:
        what = setting.value.strip().partition("\n")[0]
        if setting.line is None and setting.keys:
            what = f"{setting.keys[-1]} = {what}"
        yield Finding("gate-edited", path, setting.line or _line_of(setting, changed), what, not added)


def _line_of(setting: Setting, changed: dict[int, str]) -> int | None:
    """Parsers give no positions, so this is the first changed line with the setting's value, or else its key."""
    for wanted in (setting.value, *setting.keys[-1:], ""):
        for number, line in changed.items():
            if wanted in line:
                return number
    return None
