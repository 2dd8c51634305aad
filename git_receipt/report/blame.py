"""Each line of a file with who wrote it, as far as verified receipts say."""

from collections.abc import Iterator
from functools import cache

from git_receipt.errors import MissingObject
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.patch import Author, By
from git_receipt.git.blame import Line
from git_receipt.report.authors import FileAuthors, Share
from git_receipt.report.text import safe
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.cover import Cover
from git_receipt.workflows.verify import needs_remote


class BlamedLine(Output, frozen=True):
    """One line of the file, and who wrote it."""

    line: int
    commit: str
    # Whether a trusted receipt covers that commit's change to the file; null if this clone cannot tell.
    # Unless true, `by` is unknown.
    covered: bool | None
    by: By
    agent: str | None
    model: str | None
    signer: str | None
    text: str
    # The share that `stats` counts the line in.
    share: Share


class Blame(Output, frozen=True):
    """What `blame --json` prints."""

    lines: tuple[BlamedLine, ...]


def of(verifier: Verifier, lines: list[Line], unreachable: bool = False) -> Blame:
    """The author of each line. `unreachable` says that the remote could not be asked for receipts."""

    @cache
    def cover(commit: str) -> Cover | None:
        try:
            found = verifier.cover(commit)
        except MissingObject:
            return None
        return None if unreachable and needs_remote(verifier.clone, found) else found

    @cache
    def authors(commit: str, path: str) -> FileAuthors:
        return FileAuthors.of(verifier, cover(commit), path)

    def blamed(number: int, line: Line) -> BlamedLine:
        file, found = authors(line.commit, line.path), cover(line.commit)
        author = file.author(line.number)
        return BlamedLine(
            line=number,
            commit=line.commit,
            covered=file.covered,
            by=author.by,
            agent=author.agent,
            model=author.model,
            signer=found.audit.signature.signer if found and file.covered else None,
            text=line.text.decode(errors="replace"),
            share=file.share(line.number),
        )

    return Blame(tuple(blamed(number, line) for number, line in enumerate(lines, 1)))


def who(line: BlamedLine) -> str:
    """The line's author in words, or why none is known."""
    if line.covered is None:
        return "unchecked"
    return safe(Author(line.by, line.agent, line.model).name) if line.covered else "no receipt"


def render(blame: Blame) -> Iterator[str]:
    """The file, with a commit and an author before each line."""
    width, digits = max((len(who(line)) for line in blame.lines), default=0), len(str(len(blame.lines)))
    for line in blame.lines:
        text = safe(line.text.rstrip("\r").expandtabs())
        yield f"{line.commit[:7]} {who(line):<{width}} {line.line:>{digits}}) {text}"
