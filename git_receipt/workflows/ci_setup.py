"""What `git receipt init --ci` does: write a forge's workflow files."""

import json
import re
from pathlib import Path
from typing import Literal, NamedTuple

import jinja2

from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.policy import branch, recording
from git_receipt.policy.model import Policy
from git_receipt.store.remotes import main_remote
from git_receipt.workflows import ci_source, gitlab_config

_GATES = ".github/workflows/receipt-gates.yml"
_GITLAB_JOB = ".gitlab/receipts.yml"
# A remote that has not named its default branch by then is not waited for, and this clone's refs decide.
_REMOTE_SECONDS = 15
_HEADER = "# Written by `git receipt init --ci`, which updates this file until you edit it. Checksum: "


class Written(NamedTuple):
    """What became of each file, and whether the files name the source to install."""

    files: dict[str, Literal["written", "current", "kept"]]
    has_source: bool


def _read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else None


def _stamped(body: str) -> str:
    return f"{_HEADER}{canonical.digest(body.encode(errors='surrogateescape'))[:12]}\n{body}"


def _is_unedited(text: str) -> bool:
    plain = text.replace("\r\n", "\n")
    return plain == _stamped(plain.partition("\n")[2])


def _branch_pattern(repo: Repo) -> str:
    """The default branch, as a YAML string that a branch filter matches to it alone."""
    remote = main_remote(repo)
    repo.timeout, repo.prompts = _REMOTE_SECONDS, False
    try:
        default = branch.default(repo)
    except ReceiptError as error:
        known = branch.guess(repo) or branch.local(repo)
        if known is None:
            raise ReceiptError(
                error.cause, "Run `git config init.defaultBranch BRANCH`, and then this again."
            ) from error
        default = known
    if default.tip is None:
        # The first branch to be pushed becomes the default.
        name = repo.ask("branch", "--show-current") or "main"
    else:
        name = default.name.removeprefix(f"{remote}/")
    return json.dumps(re.sub(r"[+!]", r"\\\g<0>", name), ensure_ascii=False)


def _templates(repo: Repo, forge: str) -> dict[str, str]:
    """The template for each file that this forge needs."""
    top = repo.worktree
    if forge == "github":
        return {".github/workflows/receipts.yml": "github.yml.j2", _GATES: "github-gates.yml.j2"}
    if forge == "gitea":
        # The forge reads only the first of these folders that exists, so a new one would turn the others off.
        for folder in (".forgejo/workflows", ".gitea/workflows"):
            if any((top / folder).glob("*")):
                return {f"{folder}/receipts.yml": "gitea.yml.j2"}
        if any(not file.name.startswith("receipt") for file in (top / ".github/workflows").glob("*")):
            return {".github/workflows/gitea-receipts.yml": "gitea.yml.j2"}
        return {".gitea/workflows/receipts.yml": "gitea.yml.j2"}
    config = _read(top / gitlab_config.FILE) or ""
    is_ours = config.startswith(_HEADER) or not config.strip()
    return {gitlab_config.FILE if is_ours else _GITLAB_JOB: "gitlab.yml.j2"}


def _render(repo: Repo, forge: str, templates: dict[str, str], source: str | None) -> dict[str, str]:
    # These delimiters leave `${{ }}` to the forge.
    environment = jinja2.Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        loader=jinja2.PackageLoader("git_receipt.workflows", "ci_templates"),
    )
    signers = (recording.in_worktree(repo) or Policy()).signers
    values = {
        "forge": forge,
        "source": source,
        "branch_pattern": None if forge == "gitlab" else _branch_pattern(repo),
        "gates": any(f"/{_GATES}@" in (signer.identity or "") for signer in signers),
        "alone": gitlab_config.FILE in templates,
    }
    return {path: _stamped(environment.get_template(name).render(values)) for path, name in templates.items()}


def write(repo: Repo, forge: str, source: str | None) -> Written:
    """Writes the forge's workflow. A file that a person wrote or edited is kept, and so is an earlier source."""
    top, templates = repo.worktree, _templates(repo, forge)
    existing = {path: _read(top / path) for path in templates}
    for path, text in existing.items():
        if text and text.strip() and _HEADER not in text:
            raise ReceiptError(
                f"{path} exists, and was not written by this command",
                "Nothing was written. Move or delete it, and run this again.",
            )
    earlier = ci_source.in_workflow("".join(filter(None, existing.values())))
    source = source or earlier or ci_source.of_this_install()
    wanted = _render(repo, forge, templates, source)
    kept = [path for path, text in existing.items() if text and text.strip() and not _is_unedited(text)]
    if _GITLAB_JOB in templates:
        existing[gitlab_config.FILE] = config = _read(top / gitlab_config.FILE) or ""
        wanted[gitlab_config.FILE] = gitlab_config.with_include(config, _GITLAB_JOB)
    for path in wanted:
        if not (top / path).resolve().is_relative_to(top.resolve()):
            raise ReceiptError(
                f"{path} leads out of this repository", "Replace the link, and run this again."
            )
    written = Written({}, source is not None)
    for path, text in wanted.items():
        if path in kept:
            written.files[path] = "kept"
        elif existing[path] in (text, text.replace("\n", "\r\n")):
            written.files[path] = "current"
        else:
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).write_bytes(text.encode(errors="surrogateescape"))
            written.files[path] = "written"
    return written
