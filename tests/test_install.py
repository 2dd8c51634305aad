import subprocess
import sys

import pytest
from world import ROOT


@pytest.mark.process
def test_the_wheel_holds_the_command_the_hooks_and_the_schemas(world, tmp_path):
    target = tmp_path / "site"
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        target,
    ]
    subprocess.run([*pip, ROOT], check=True)
    for folder in ("hooks", "schemas"):
        shipped = {path.name for path in (target / "git_receipt_data" / folder).glob("*.*")}
        assert shipped == {path.name for path in (ROOT / folder).glob("*.*")}
    ana = world.repository()
    ana.env |= {"PYTHONPATH": str(target), "PATH": f"{target / 'bin'}:{ana.env['PATH']}"}
    ana.sh(
        "git receipt init; git receipt start; echo x > a; git receipt stop; git add a; git commit -qm work"
    )
    assert str(target) in ana.read(".git/receipt/git-hook.sh")
    ana.passes(grade="partial")
    assert "color-scheme" in ana.sh("git receipt show --format html")


@pytest.mark.process
def test_light_commands_import_no_heavy_library(ana):
    ana.sh("git receipt start")
    for command in ("-h", "status", "mark hello"):
        imported = ana.says(f"git receipt {command}", PYTHONPROFILEIMPORTTIME="1")
        assert " click\n" in imported
        for library in ("pygit2", "cryptography", "jsonschema", "detect_secrets", "jinja2"):
            assert f" {library}\n" not in imported
