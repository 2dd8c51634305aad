"""Which of a range's agent lines its tip still has, by `git blame`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from git_receipt.errors import GitError
from git_receipt.evidence.canonical import Output
from git_receipt.git import blame
from git_receipt.match.clone import Clone

# For each file of a commit, the model that wrote each of the agents' lines, by line number.
AgentLines = dict[str, dict[int, str | None]]


class Range(NamedTuple):
    """The commits that `tip` reaches and `base` does not, since a date if one is given."""

    base: str | None
    tip: str
    since: str | None


class ModelLines(Output, frozen=True):
    """The lines that one model added, and how many of them the range's tip still has."""

    # Null if the agent did not name its model.
    model: str | None
    lines: int
    # Null if this clone lacks the versions that are needed to tell.
    surviving_lines: int | None


def total(counts: Iterable[int | None]) -> int | None:
    """The sum, or None if any count is unknown."""
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))


def by_model(counts: Iterable[ModelLines]) -> tuple[ModelLines, ...]:
    """One sum for each model, in order of name."""
    groups = defaultdict[str | None, list[ModelLines]](list)
    for count in counts:
        groups[count.model].append(count)
    return tuple(
        ModelLines(
            model, sum(c.lines for c in groups[model]), total(c.surviving_lines for c in groups[model])
        )
        for model in sorted(groups, key=lambda model: model or "")
    )


def of(
    clone: Clone, span: Range, written: Mapping[str, AgentLines], renames: Iterable[tuple[str, str]]
) -> dict[str, tuple[ModelLines, ...]]:
    """The counts for each commit in `written`. Only files that had agent lines are blamed, within the range."""
    tree = clone.objects.tree_of(span.tip)
    names = _with_later_names({path for files in written.values() for path in files}, renames)
    at_tip = [path for path in names if (version := clone.trees.file(tree, path)) and version.is_file]
    try:
        surviving = {
            (commit, source, number)
            for path in at_tip
            for commit, source, number in blame.origins(clone.repo, span.tip, path, span.base, span.since)
            if number in written.get(commit, {}).get(source, ())
        }
    except GitError:
        if not clone.objects.promisor:
            raise
        surviving = None
    kept = Counter((commit, written[commit][path][number]) for commit, path, number in surviving or ())

    def counts(commit: str) -> Iterator[ModelLines]:
        models = Counter(model for file in written[commit].values() for model in file.values())
        for model, lines in models.items():
            yield ModelLines(model, lines, None if surviving is None else kept[commit, model])

    return {commit: by_model(counts(commit)) for commit in written}


def _with_later_names(names: set[str], renames: Iterable[tuple[str, str]]) -> set[str]:
    """The order of the renames is ignored, since one branch may rename a file while another edits it."""
    targets = defaultdict[str, set[str]](set)
    for old, new in renames:
        targets[old].add(new)
    found = set[str]()
    while names:
        found |= names
        names = {new for old in names for new in targets[old]} - found
    return found
