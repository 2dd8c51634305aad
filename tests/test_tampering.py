"""Any field of a real receipt, altered as it is or signed again by a trusted key, fails the right layer."""

import base64
import copy
import json
import os
import re
from unittest.mock import patch

import pytest
import rfc8785
from agent import Claude
from forgery import Forgery
from hypothesis import given, settings
from hypothesis import strategies as st
from world import World

from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.verifier.commit import Verifier

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=3)

# A trusted signer's own claims, which nothing else in the receipt can contradict.
CLAIMS = re.compile(
    r"predicate\.(author|sealed_at|versions\.recorder|coverage|cost|fork|previous|repository|gates\.\d+\.extras)"
    r"|predicate\.artifacts\.\d+\.(name|media_type)|predicate\.(sessions\.0\.share|inherits\.0\.receipt)"
)


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    ana = World(tmp_path_factory.mktemp("honest")).project(policy='[gates.test]\nrun = "true"\n')
    ana.sh("git receipt install claude; git receipt start; git receipt mark hello")
    Claude(ana).prompt().write("a.txt", "new\n").bash("rm b.txt").stop()
    ana.sh("git receipt stop; git commit -qam work; git push -q")
    return Forgery(ana)


def fresh(honest):
    forgery = copy.copy(honest)
    forgery.bundle, forgery.statement, forgery.artifacts = copy.deepcopy(
        (honest.bundle, honest.statement, honest.artifacts)
    )
    forgery.manifest = forgery.statement["predicate"]
    return forgery


def failing(clone):
    """In this process, for speed: these are thousands of verdicts."""
    with patch.dict(os.environ, clone.env, clear=True):
        repo = Repo.discover(clone.path)
        (verdict,) = Verifier(Clone(repo)).commits([repo.commit("HEAD")])
    failed = [name for name, layer in verdict.result.layers.by_name().items() if layer.status == "fail"]
    assert verdict.result.ok == (not failed)
    return failed


def leaves(node, at=()):
    if isinstance(node, dict | list) and node:
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from leaves(node[key], (*at, key))
    else:
        yield at


def alter(document, at, seed):
    """Mostly into another value of the same shape, which gets past the schema."""
    *above, key = at
    for step in above:
        document = document[step]
    old = document[key]
    if isinstance(old, str) and old and seed % 4:
        spot = seed % len(old.rstrip("=")[:-1] or old)
        document[key] = old[:spot] + ("1" if old[spot] != "1" else "2") + old[spot + 1 :]
    elif isinstance(old, bool):
        document[key] = not old
    elif isinstance(old, int | float) and seed % 4:
        document[key] = old + 1 + seed % 3
    else:
        document[key] = [value for value in (None, "x", 7, [[]], {"x": 1}) if value != old][seed % 4]


seeds = st.integers(1, 1 << 16)


def test_the_honest_copy_passes(honest):
    assert failing(fresh(honest).store()) == []


@seeded
@given(seeds)
def test_any_field_of_the_bundle(honest, seed):
    for at in leaves(honest.bundle):
        bundle = copy.deepcopy(honest.bundle)
        alter(bundle, at, seed)
        assert {"schema", "signature"} & set(failing(fresh(honest).store(raw=rfc8785.dumps(bundle)))), at


@seeded
@given(seeds)
def test_any_field_of_the_manifest(honest, seed):
    withheld = [
        n for n, artifact in enumerate(honest.manifest["artifacts"]) if artifact["redaction"] == "withheld"
    ]
    for at in leaves(honest.statement):
        name, forgery = ".".join(map(str, at)), fresh(honest)
        alter(forgery.statement, at, seed)
        assert {"schema", "signature"} & set(failing(forgery.store(sign=False))), name
        free = CLAIMS.match(name) or (name == "predicate.names" and forgery.manifest["names"] is None)
        if not free and not (at[1:2] == ("artifacts",) and at[2] in withheld and at[3] == "size"):
            right = "baseline" if name.startswith(("subject", "predicate.base")) else "integrity"
            right = "signature" if name.endswith("signer") else right
            assert failing(forgery.store())[:1] in (["schema"], [right]), name


@seeded
@given(seeds)
def test_any_field_of_an_event(honest, seed):
    lines = [json.loads(line) for line in honest.artifact("events").splitlines()]
    for at in leaves(lines):
        forgery, altered = fresh(honest), copy.deepcopy(lines)
        alter(altered, at, seed)
        forgery.replace("events", b"".join(rfc8785.dumps(line) + b"\n" for line in altered))
        assert failing(forgery.store()) == ["integrity"], at


@seeded
@given(seeds)
def test_any_field_of_an_artifact(honest, seed):
    for name in ("patch", "baseline", "names"):
        document = json.loads(honest.artifact(name))
        for at in leaves(document):
            forgery, altered = fresh(honest), copy.deepcopy(document)
            alter(altered, at, seed)
            forgery.artifacts[forgery.digest_of(name)] = rfc8785.dumps(altered)
            assert failing(forgery.store()) == ["integrity"], at
            if (name == "patch" and {"path", "old", "new"} & set(at)) or at in (("session_id",), ("detail",)):
                forgery.replace(name, rfc8785.dumps(altered))
                assert failing(forgery.store())[:1] in (["integrity"], [name]), at


def test_duplicate_keys_and_other_encodings(honest):
    def forms(raw):
        key = re.search(rb'"\w+":("[^"]*"|null|\[\])', raw)[0]
        yield from (
            raw.replace(key, key + b"," + key, 1),
            raw.replace(b":", b": ", 1),
            raw.replace(b'"e', b'"\\u0065', 1),
            b"\xef\xbb\xbf" + raw,
        )

    for raw in forms(rfc8785.dumps(honest.bundle)):
        assert failing(fresh(honest).store(raw=raw)) == ["schema"]
    for payload in forms(base64.b64decode(honest.bundle["dsseEnvelope"]["payload"])):
        assert failing(fresh(honest).store(payload=payload)) == ["schema"]
    for name in ("baseline", "events"):
        for data in forms(honest.artifact(name)):
            forgery = fresh(honest)
            forgery.replace(name, data)
            assert failing(forgery.store()) == ["integrity"]


def test_replace_refs_and_grafts_hide_nothing(ana):
    base, good = ana.head, ana.record("a.txt", 1)
    ana.sh("echo x >> b.txt; git commit -qa --amend --no-edit")
    bad = ana.head
    ana.sh(f"git replace {bad} {good}")
    assert ana.uncovered(bad) == ["b.txt"]
    ana.sh(f"git replace -d {bad}")
    top = ana.record("c.txt", 1)
    for hide in (
        f"git replace --graft {top} {base}",
        f"git replace -d {top}; echo {top} {base} > .git/info/grafts",
    ):
        ana.sh(hide)
        assert ana.sh(f"git rev-list --count {base}..{top}") == "1"
        assert ana.uncovered(f"{base}..{top}") == ["b.txt"]


@pytest.mark.parametrize("driver", ["union", "theirs"])
def test_attributes_do_not_make_a_conflict_clean(world, ana, driver):
    world.upstream(f"echo '* merge={driver}' > .gitattributes")
    ana.sh("git pull -q; git checkout -qb work; git config --global merge.theirs.driver 'cp %B %A'")
    ana.sh("mkdir -p ~/.config/git; tee ~/.config/git/attributes .git/info/attributes < .gitattributes")
    ana.record("a.txt", 10)
    world.upstream("sed -i '10s/.*/upstream/' a.txt")
    ana.sh("git checkout -q main; git pull -q; git merge -q --no-edit work")
    assert ana.uncovered() == ["a.txt"]
    ana.sh("git reset -q --hard origin/main; git merge -q --squash work; git commit -qm squash")
    assert ana.uncovered() == ["a.txt"]


def test_a_tree_that_names_a_file_twice(ana):
    ana.record("a.txt", 1)
    twice = "{ git ls-tree HEAD; git ls-tree HEAD b.txt | sed s/b.txt/a.txt/; } | git mktree"
    assert "twice" in ana.says(f"git receipt verify $(git commit-tree -p HEAD^ -m twice $({twice}))", 2)
