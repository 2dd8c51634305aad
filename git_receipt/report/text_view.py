"""`show`, for a terminal."""

from collections.abc import Iterable, Iterator

from click import style

from git_receipt.report import detail, outline, terminal
from git_receipt.report.review import CommitReview, Review
from git_receipt.report.tasks import Task
from git_receipt.report.text import plural, safe, safe_lines
from git_receipt.report.timeline import Cite

_TASKS = 12
_FILES = 40


def _cited(cites: tuple[Cite, ...], verified: bool) -> str:
    doubt = "" if verified else " " + style(outline.UNVERIFIED, fg="red")
    return doubt + (style(f"  [{outline.cited(cites)}]", dim=True) if cites else "")


def _fact(fact: outline.Fact) -> str:
    text = style(safe(fact.text), fg="red", bold=True) if fact.is_alarm else safe(fact.text)
    return f"  {fact.label:<13}{text}{_cited(fact.cites, fact.verified)}"


def _commit(commit: CommitReview, lead: Iterable[outline.Fact] = ()) -> Iterator[str]:
    yield f"{terminal.verdict(commit.ok, commit.grade)}  {terminal.label(commit)}"
    yield from map(_fact, lead)
    yield f"  {'Layers':<13}" + ", ".join(
        f"{name} {terminal.status(layer)}" for name, layer in commit.layers.by_name().items()
    )
    yield from map(_fact, outline.facts(commit))
    files = outline.files(commit)
    for path, change, origin, share in files[:_FILES]:
        yield safe(f"    {change:<9}{origin:<13} {path}  {share}".rstrip())
    if len(files) > _FILES:
        yield f"    and {len(files) - _FILES} more"


def _task(task: Task, several: bool) -> Iterator[str]:
    where = f"{task.commit[:7]} " if several and task.commit else ""
    yield f"{task.rank:>3}. {where}{safe(task.summary)}{_cited(task.evidence, task.verified)}"
    yield style(f"     {safe(task.next)}", dim=True)


def _private(private: detail.Detail) -> Iterator[str]:
    yield "\n" + style(detail.HEADING, fg="yellow", bold=True)
    for turn in private.turns:
        yield safe(turn.title) + _cited((), turn.verified)
        for label, text in turn.parts:
            for number, line in enumerate(safe_lines(text)):
                yield f"  {'' if number else label:<9}| {line}"
    yield from map(safe, private.notes)


def render(review: Review) -> Iterator[str]:
    """The review's lines. For a range the tasks come first, then each commit."""
    several = len(review.commits) > 1
    if several:
        yield (
            f"{terminal.verdict(review.ok, review.grade)}  {plural(len(review.commits), 'commit')};"
            f" {outline.spent(review.cost)}"
        )
        yield from map(_fact, outline.lead(review))
    else:
        yield from _commit(review.commits[0], outline.lead(review))
    yield ""
    yield style("Look here first", bold=True) if review.tasks else "No rule singles anything out."
    for task in review.tasks[:_TASKS]:
        yield from _task(task, several)
    if len(review.tasks) > _TASKS:
        yield f"     and {len(review.tasks) - _TASKS} more; --json lists all"
    if several:
        for commit in reversed(review.commits):
            yield ""
            yield from _commit(commit)
    if review.private:
        yield from _private(review.private)
    yield f"\nPolicy: {safe(review.policy.source)}"
