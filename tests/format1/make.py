"""How repository.bundle and verdicts.json were made: `PYTHONPATH=tests python tests/format1/make.py FOLDER`.

The two files here are fixed for good. Use this as the start of a later format's.
"""

import json
import sys
import tempfile
from pathlib import Path

from agent import Claude
from fake_sigstore import FakeSigstore
from test_forges import UPSTREAM, branch
from test_format1 import summary
from test_keyless import WHO, keyless
from world import World


def stories(world, sigstore):
    """Yields the name of each case once HEAD is its commit."""
    ana = keyless(world, sigstore, rekor=2)
    ana.add_policy(bottom='[gates.test]\nrun = "! grep -q BROKEN a.txt"\n')
    ana.sh("git commit -qam gate; git push -q; git config receipt.signer key; git receipt install claude")
    ben = world.colleague(ana)

    def case(name, checkout=ana):
        checkout.sh(f"git push -q origin HEAD:refs/heads/{name}; git receipt push")
        checkout.sh("git fetch -q; git checkout -q --detach origin/main")
        return name

    ana.sh(
        "echo hi > AGENTS.md; git add -A; git commit -qm instructions; git push -q; git checkout -q --detach"
    )
    ana.sh(
        "echo dirty >> c.txt; git receipt start; git receipt mark a remark; chmod +x b.txt; ln -s a.txt link; rm a.txt"
    )
    ana.write("bytes\\é", b"\0\1")
    ana.sh("git receipt stop; git add -A; git commit -qm kinds")
    yield case("kinds-of-change")
    claude = Claude(ana).prompt().write("a.txt", "by agent\n").bash("rm b.txt")
    claude.call("Read", {"file_path": "c.txt"}, str)
    for event in ("SubagentStart", "SubagentStop"):
        claude.fire(event, agent_id="1", agent_type="general")
    claude.bash("git commit -qam agent").stop().end()
    ana.sh("git receipt gate; git receipt disclose --yes")
    yield case("agent")
    ana.sh(
        "git receipt start; echo x >> a.txt; echo x > left-out; git receipt stop; rm left-out; git commit -qam unmet"
    )
    yield case("unmet")
    ana.sh(
        "git receipt start; echo y >> a.txt; echo y > left-out; git receipt stop; rm left-out; echo y >> b.txt"
    )
    ana.sh("git commit -qam outside; git receipt amend; git receipt gate")
    yield case("outside")
    ana.record("a.txt", 1, "BROKEN")
    yield case("failed-gate")
    ana.sh("git config receipt.signer sigstore")
    ana.record("a.txt", 3)
    ana.sh("git receipt sign --yes; git config receipt.signer key", SIGSTORE_ID_TOKEN=sigstore.token(WHO))
    yield case("keyless")
    ana.plain("a.txt", 4)
    ana.sh("git receipt vouch; git receipt gate")
    yield case("vouch-alone")
    ben.sh("git pull -q; git checkout -qb theirs")
    ben.record("b.txt", 5)
    ben.push()
    ana.sh(
        "git fetch -q; git receipt fetch; git checkout -q origin/theirs; git commit -q --amend -m reworded; git receipt gate"
    )
    yield case("inherited")
    branch(ana)
    world.upstream("sed -i '10s/.*/theirs/' a.txt")
    ana.sh(
        "git receipt start; git pull -q --no-rebase origin main || true; git checkout -q --ours a.txt; git commit -qa --no-edit"
    )
    ana.sh("git receipt stop; git push -q")
    ben.sh("git fetch -q; git receipt vouch origin/main..origin/work; git receipt push")
    world.upstream(UPSTREAM)
    world.land("work").sh("git push -q origin HEAD:refs/heads/squash")
    yield "squash"
    ana.sh("git fetch -q; git checkout -q --detach origin/main; git config receipt.signer sigstore")
    ana.record("a.txt", 2)
    yield case("unsigned")


if __name__ == "__main__":
    out = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory(suffix="format1") as folder, FakeSigstore() as fake:
        world = World(Path(folder))
        names = list(stories(world, fake))
        world.server.sh(f"git bundle create -q {out}/repository.bundle --all")
        visitor = world.clone()
        verdicts = {name: summary(visitor, f"origin/{name}") for name in names}
        (out / "verdicts.json").write_text(json.dumps(verdicts, indent=1) + "\n")
