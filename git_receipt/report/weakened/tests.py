"""Finds the markers that a change adds to tests, and the tests and assertions that it removes, net."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from git_receipt.report.weakened import inventory, languages
from git_receipt.report.weakened.change import Change, Finding
from git_receipt.report.weakened.inventory import Inventory, Item

# Tests in these languages are known only by their file's name or folder.
_OTHER_CODE = tuple(".sh .bash .bats .t .pl .php .c .cc .cpp .swift .scala .exs .dart .lua .feature".split())

Files = Mapping[str, tuple[Inventory, Inventory]]


class _Placed(NamedTuple):
    path: str
    item: Item


_Key = Callable[[str, Item], Hashable]


def findings(change: Change) -> list[Finding]:
    """What the change does to its tests that makes them easier to pass."""
    paths = [path for path in _without_moves(change) if languages.is_ours(path)]
    known = [
        path for path in paths if path.endswith(".rs") or (languages.of(path) and languages.is_test(path))
    ]
    change.prefetch(known)
    files = {}
    for path in known:
        before, after = change.sides(path)
        files[path] = (inventory.of(path, before), inventory.of(path, after))
    deleted = {path for path in paths if change.diff[path][1] is None}
    tests = _removed_tests(files, deleted)
    added_names = {posixpath.basename(path) for path in paths if change.diff[path][0] is None}
    whole_files = [
        Finding("tests-deleted", path, None, "", is_removed=True)
        for path in sorted(deleted)
        if _is_opaque_test(path, files) and posixpath.basename(path) not in added_names
    ]
    return [
        *_added_markers(files),
        *(Finding("tests-deleted", path, test.line, test.owner, is_removed=True) for path, test in tests),
        *whole_files,
        *_removed_assertions(files, {(path, test.owner) for path, test in tests}),
    ]


def _without_moves(change: Change) -> list[str]:
    """The changed paths, except a file that moved whole and is a test as much as it was."""
    gone, come = dict[str, Hashable](), dict[str, Hashable]()
    for path, (old, new) in change.diff.items():
        role = (languages.is_test(path), languages.has_test_name(path), languages.of(path))
        if old and not new:
            gone[path] = (old.id, role)
        elif new and not old:
            come[path] = (new.id, role)
    moved = set(gone.values()) & set(come.values())
    return [path for path in change.diff if gone.get(path, come.get(path)) not in moved]


def _is_opaque_test(path: str, files: Files) -> bool:
    """Whether a file holds tests that cannot be listed."""
    if path in files:
        return languages.has_test_name(path) and not files[path][0].tests
    return languages.is_test(path) and path.endswith(_OTHER_CODE)


def _sides(files: Files, items: Callable[[Inventory], list[Item]]) -> tuple[list[_Placed], list[_Placed]]:
    before = [_Placed(path, item) for path, (old, _) in files.items() for item in items(old)]
    return before, [_Placed(path, item) for path, (_, new) in files.items() for item in items(new)]


def _unpaired(old: list[_Placed], new: list[_Placed], *keys: _Key) -> tuple[list[_Placed], list[_Placed]]:
    """What is left of each side once items with an equal key are paired off, by one key after another."""
    for key in keys:
        old, new = _minus(old, new, key), _minus(new, old, key)
    return old, new


def _minus(these: list[_Placed], those: list[_Placed], key: _Key) -> list[_Placed]:
    spare, left = Counter(key(*placed) for placed in those), []
    for placed in these:
        spare[key(*placed)] -= 1
        if spare[key(*placed)] < 0:
            left.append(placed)
    return left


def _added_markers(files: Files) -> Iterator[Finding]:
    gone, added = _unpaired(
        *_sides(files, lambda held: held.markers),
        lambda path, marker: (path, marker.owner, marker.text, marker.is_conditional),
        lambda _, marker: (marker.owner, marker.text, marker.is_conditional),
    )
    moved_names = {name for old, new in files.values() for name in old.names - new.names} - {""}
    on_old, on_new = list[_Placed](), list[_Placed]()
    for placed in added:
        existed = placed.item.owner in files[placed.path][0].names or placed.item.owner in moved_names
        (on_old if existed else on_new).append(placed)
    # A marker that is spelled another way, or whose test was renamed, is not new.
    gone, on_old = _unpaired(gone, on_old, lambda path, marker: (path, marker.owner, marker.is_conditional))
    _, on_new = _unpaired(gone, on_new, lambda _, marker: marker.text)
    # A new test that needs some platform or tool takes nothing away.
    for path, marker in sorted(on_old + [placed for placed in on_new if not placed.item.is_conditional]):
        yield Finding("tests-skipped", path, marker.line, marker.text)


def _tabled(files: Files) -> set[str]:
    """The files in which tests may have been folded into a table of cases."""
    return {path for path, (old, new) in files.items() if new.tables > old.tables}


def _removed_tests(files: Files, deleted: set[str]) -> list[_Placed]:
    gone, added = _unpaired(
        *_sides(files, lambda held: held.tests),
        lambda path, test: (path, test.owner),
        lambda _, test: test.owner,
        lambda _, test: test.text,
        lambda path, _: path,
    )
    tabled = _tabled(files)
    gone = [placed for placed in gone if placed.path not in tabled]
    if len(gone) > len(added):
        return gone
    # New tests elsewhere do not make up for a whole file of which nothing is left.
    lost = Counter(path for path, _ in gone)
    return [one for one in gone if one.path in deleted and lost[one.path] == len(files[one.path][0].tests)]


def _removed_assertions(files: Files, reported: set[tuple[str, str]]) -> Iterator[Finding]:
    old, new = _sides(files, lambda held: held.assertions)
    gone, added = _unpaired(
        [placed for placed in old if (placed.path, placed.item.owner) not in reported],
        new,
        lambda path, assertion: (path, assertion.owner, assertion.text),
        lambda path, assertion: (path, assertion.owner),
        lambda _, assertion: assertion.text,
        lambda path, _: path,
    )
    excused = _tabled(files) | _with_new_helpers(files)
    gone = [
        placed
        for placed in gone
        if placed.path not in excused and placed.item.owner in files[placed.path][1].names
    ]
    if len(gone) > len(added):
        for path, assertion in gone:
            yield Finding("assertions-removed", path, assertion.line, assertion.owner, is_removed=True)


def _with_new_helpers(files: Files) -> set[str]:
    """The files that make more calls than before to functions that assert for them."""
    helpers: set[str] = set()
    for _, new in files.values():
        helpers |= {assertion.owner for assertion in new.assertions} - {test.owner for test in new.tests}

    def calls(held: Inventory) -> int:
        return sum(name in helpers for name in re.findall(r"\b(\w++)\(", held.code))

    return {path for path, (old, new) in files.items() if helpers and calls(new) > calls(old)}
