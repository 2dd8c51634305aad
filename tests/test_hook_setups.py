"""Installing changes nothing that a user's hook does, and a damaged runner stops nothing."""

import pytest
from world import need

REPORT = '#!/usr/bin/env python3\nimport sys\nopen("../ran", "a").write(sys.argv[0] + "\\n")\n'
PLACES = {
    "in-git-dir": "cp checks/pre-commit .git/hooks/",
    "linked-folder": "rm -r .git/hooks; ln -s ../checks .git/hooks",
    "tracked-folder": "git config core.hooksPath checks",
    "global-folder": "cp -r checks ~/hooks; git config --global core.hooksPath '~/hooks'",
}


@pytest.mark.parametrize("place", PLACES)
def test_their_hook_runs_from_where_it_was_even_after_a_move(world, place):
    ana = world.project(hooks=False)
    ana.write("checks/pre-commit", REPORT)
    ana.sh(f"chmod +x checks/*; {PLACES[place]}; git add -A; git commit -qm checks")
    called_as, config = ana.read("../ran"), ana.read(".git/config")
    assert ana.sh("git receipt init > /dev/null; git status --porcelain --ignored") == ""
    ana.path = ana.path.rename(world.root / "moved")
    ana.record("a.txt", 1)
    assert ana.read("../ran") == called_as * 2
    ana.sh("git push -q; git receipt doctor; git receipt uninstall")
    world.clone().passes()
    assert ana.read(".git/config") == config


def test_a_runner_cut_anywhere_neither_blocks_git_nor_skips_their_hook(world):
    ana = world.project(hooks=False)
    ana.write(".git/hooks/pre-commit", "#!/bin/sh -e\necho ran >> ../ran\n")
    ana.sh("chmod +x .git/hooks/pre-commit; git receipt init")
    whole = ana.read(".git/receipt/git-hook.sh")
    cuts = range(0, len(whole), 157)
    for cut in cuts:
        ana.write(".git/receipt/git-hook.sh", whole[:cut])
        ana.sh("git commit -q --allow-empty -m x; git push -q")
    assert ana.read("../ran") == "ran\n" * len(cuts)
    assert "damaged" in ana.sh("git receipt doctor", 1)
    ana.sh("git receipt init; git receipt doctor")


def test_git_lfs_can_be_installed_afterwards(world):
    need("git-lfs")
    ana = world.repository()
    ana.sh("git receipt install; git lfs install; git lfs track '*.bin'; echo large > x.bin")
    assert "receipt" in ana.says("git add -A; git commit -qm lfs")
    assert "FAULT hooks" not in ana.says("git receipt doctor", None)
    ana.sh(
        f"git init -q --bare {world.origin}; git remote add origin file://{world.origin}; git push -q origin main"
    )
    assert list(world.origin.glob("lfs/objects/*/*/*"))
    world.clone().passes()
