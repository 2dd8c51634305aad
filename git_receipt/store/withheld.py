"""Detail that stays on the recording machine. Only its salted digest is published."""

import os
from pathlib import Path

import msgspec

from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Data
from git_receipt.evidence.manifest import Artifact
from git_receipt.git.repo import Repo
from git_receipt.store import files


class Salted(Data, frozen=True):
    content: object
    # Without it, a short secret could be guessed from the digest.
    salt: str


class Withheld:
    def __init__(self, repo: Repo, session: str) -> None:
        self.path: Path = files.state_dir(repo) / "withheld" / session

    def keep(self, name: str, content: object) -> Artifact:
        document = canonical.encode_plain(Salted(content, os.urandom(16).hex()))
        with files.open_private(self.path) as file:
            files.last_line(file)
            files.append(file, document + b"\n")
        return Artifact(name, canonical.digest(document), "application/json", len(document), "withheld")

    def documents(self) -> dict[str, bytes]:
        lines = self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
        return {canonical.digest(line): line for line in lines}

    def content(self, sha256: str) -> object | None:
        document = self.documents().get(sha256)
        return msgspec.json.decode(document, type=Salted).content if document else None
