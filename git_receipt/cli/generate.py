"""`make generated` runs this, at the top of the source, after a change to a command or a document's fields."""

from pathlib import Path

from git_receipt.cli import manual
from git_receipt.report import schemas
from git_receipt.server import openapi


def files() -> dict[str, bytes]:
    """The content of each generated file, by its path."""
    made = {f"schemas/{name}.schema.json": schemas.text(name) for name in schemas.TYPES}
    return made | {
        "docs/openapi.json": openapi.text(),
        "docs/git-receipt.1": manual.page().encode(),
        "docs/git-receipt.bash": manual.completion("bash").encode(),
    }


if __name__ == "__main__":
    for path, content in files().items():
        Path(path).write_bytes(content)
