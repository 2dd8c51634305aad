"""`show`, for a pull request comment."""

from collections.abc import Iterator

from git_receipt.report import outline
from git_receipt.report.markup import code, table
from git_receipt.report.review import CommitReview, Review
from git_receipt.report.tasks import Cite
from git_receipt.report.text import plural

# GitHub takes 65,536 in a comment.
_CHARACTERS = 60_000
_TASKS = 15
_FILES = 50
_CELL = 400


def _cited(cites: tuple[Cite, ...], verified: bool) -> str:
    return " ".join(
        [f"**{outline.UNVERIFIED}**"] * (not verified)
        + [f"<sub>{code(outline.cited(cites))}</sub>"] * bool(cites)
    )


def _commit(commit: CommitReview, alone: bool) -> Iterator[str]:
    verdict = f"{'passed' if commit.ok else 'FAILED'}, {commit.grade}"
    yield f"<details{' open' * alone}><summary>{(commit.commit or 'worktree')[:8]}: {verdict}</summary>\n"
    yield code(commit.title[:_CELL]) + "\n"
    layers = ", ".join(
        f"{name} {'**fail**' if layer.status == 'fail' else layer.status}"
        for name, layer in commit.layers.by_name().items()
    )
    rows = [
        [fact.label, code(fact.text[:_CELL]), _cited(fact.cites, fact.verified)]
        for fact in outline.facts(commit)
    ]
    yield from table(["", "", "Evidence"], [["Layers", layers, ""], *rows])
    files = outline.files(commit)
    yield ""
    yield from table(
        ["File", "Change", "Origin", "Lines"], [[code(path[:_CELL]), *rest] for path, *rest in files[:_FILES]]
    )
    yield (
        f"\n{len(files) - _FILES} more files are not shown.\n</details>"
        if len(files) > _FILES
        else "\n</details>"
    )


def render(review: Review) -> Iterator[str]:
    lines = [f"### git-receipt: {'passed' if review.ok else 'FAILED'}, {review.grade}", ""]
    lines += [
        (
            f"{plural(len(review.commits), 'commit')}. Cost:"
            f" {code(outline.spent(review.cost))}. Policy: {code(review.policy.source)}."
        ),
        "",
    ]
    lines += ["**Look here first**", ""] if review.tasks else []
    for task in review.tasks[:_TASKS]:
        lines.append(
            f"{task.rank}. {code(task.summary[:_CELL])} {_cited(task.evidence, task.verified)}<br>Next: {code(task.next[:_CELL])}"
        )
    lines += [f"\n{len(review.tasks) - _TASKS} more are in `git receipt show --json`."] * (
        len(review.tasks) > _TASKS
    )
    room = _CHARACTERS - sum(map(len, lines))
    for shown, commit in enumerate(reversed(review.commits)):
        section = "\n".join(["", *_commit(commit, len(review.commits) == 1)])
        if (room := room - len(section)) < 0:
            lines.append(f"\n{len(review.commits) - shown} more commits are not shown.")
            break
        lines.append(section)
    yield from [*lines, "", f"<sub>{outline.NOT_EVIDENCE}</sub>"]
