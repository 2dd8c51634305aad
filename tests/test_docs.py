"""The docs' commands run as written, and their links lead somewhere."""

import re

from world import ROOT

from git_receipt.cli.main import COMMANDS
from git_receipt.policy.model import parse

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_flow(world):
    world.folder().sh(f"git init -q --bare {world.origin}")
    ana = world.clone("ana")
    ana.sh("echo one > a.txt; git add -A; git commit -qm first; git push -q")
    flow = (
        blocks("README.md", "sh")[1]
        .replace("URL", str(world.origin))
        .replace("# work,", "; echo two > a.txt #")
    )
    flow = flow.replace("git clone", f"export HOME={world.environment('visitor')['HOME']}; git clone")
    assert "PASS" in ana.sh(flow, GIT_EDITOR="echo work >")


def test_the_example_policy():
    assert parse(blocks("docs/policy.md", "toml")[0].encode(), "the example").gates["test"].by == ("ci",)


def test_links_and_command_names():
    text = ""
    for page in PAGES:
        text += page.read_text()
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
            assert not anchor or re.search(
                rf"(?mi)^#+ {anchor.replace('-', '.')}$", (page.parent / target).read_text()
            )
    assert set(re.findall(r"git receipt ([a-z]+)", text)) <= COMMANDS.keys()
    assert [name for name in COMMANDS if not re.search(rf"(`|git receipt ){name}\b", text)] == []
