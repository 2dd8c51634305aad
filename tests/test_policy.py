import pytest
from world import POLICY


def test_saved_with_crlf_a_byte_order_mark_and_blank_lines(gated):
    gated.write(POLICY, "\ufeff\r\n" + gated.read(POLICY).replace("\n", "\r\n\r\n"))
    gated.commit()
    gated.push()
    gated.record("a.txt", 1)
    assert gated.passes()["layers"]["gates"]["status"] == "pass"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('unrecoded = "allow"\n', "line 1: Object contains unknown field `unrecoded`"),
        ('[gates.test]\nrun = "x"\nrequired = "no"\n', "line 3"),
        ('[gates.test]\nrun = "x"\nexempt_paths = ["*.lock"]\n', "Move `exempt_paths` above the first"),
        ("[gates.test]\n", "line 1: Object missing required field `run`"),
        (
            '[[signers]]\nname = "x"\nkey = "ssh-ed25519 AAAAx"\n[[signers]]\nname = "y"\n',
            "line 4: a signer needs",
        ),
        ('\n[[signers]]\nname = "x"\nkey = "nonsense"\n', "line 4"),
        ("\n\nsigners = [\n=", "line 4"),
    ],
)
def test_a_mistake_is_named(ana, text, named):
    ana.write("../policy.toml", text)
    assert named in ana.says("git receipt verify --policy ../policy.toml", 2)


def test_a_broken_policy_does_not_cost_the_session(ana):
    assert "no gate was run" in ana.says(f"git receipt start; echo 'oops' >> {POLICY}; git receipt stop")
    ana.commit()
    ana.passes()


def test_the_remote_is_asked_for_its_default_branch(world, ana):
    ana.record("a.txt", 1)
    ana.push()
    visitor = world.clone()
    visitor.sh("git remote set-head origin -d")
    assert "set-head" in visitor.says("git receipt verify --offline", 2)
    assert visitor.report()["policy"]["source"] == "origin/main"


def test_a_local_policy_trusts_only_ones_own_keys(world):
    world.folder().sh(f"git init -q --bare {world.origin}")
    ana = world.clone("ana")
    ana.sh("git commit -qm first --allow-empty; git push -q; git checkout -qb work")
    ana.sh(
        "git receipt start; git receipt init; git receipt stop; git commit -qam policy; git push -q origin work"
    )
    ana.passes()
    world.clone(options="-b work").fails("signature", "unknown-signer")


def test_init_is_safe_to_repeat_and_keeps_comments(world, ana):
    ana.add_policy(top="# ours\n")
    before = ana.read(POLICY)
    ana.sh("git receipt init")
    assert ana.read(POLICY) == before
    ana.sh("git commit -qam comment; git push -q")
    ben = world.colleague(ana)
    assert ben.read(POLICY).startswith("# ours\n") and ben.read(POLICY).count("[[signers]]") == 2
