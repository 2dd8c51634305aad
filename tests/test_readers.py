"""The policy's readers, and each person's consent to them."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from agent import fire
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from pyrage import x25519
from world import NO_HOOKS, POLICY, need

from git_receipt.errors import ReceiptError
from git_receipt.policy import edit, reader_keys, readers
from git_receipt.policy.model import parse

ANA = "ana@example.com"


def public(private=None):
    key = (private or ed25519.Ed25519PrivateKey.generate()).public_key()
    return key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def age_key():
    return str(x25519.Identity.generate().to_public())


def policy(entries, *signers):
    tables = "".join(f'[[signers]]\nname = "{name}"\n{rest}\n' for name, rest in signers)
    return parse(f"readers = {json.dumps(entries)}\n{tables}".encode(), POLICY)


def land(checkout):
    checkout.sh(f"{NO_HOOKS} commit -qam readers; {NO_HOOKS} push -q origin HEAD:main")


def answers(checkout):
    return {r["name"]: r["consent"] or r["problem"] for r in checkout.json("readers")["readers"]}


def waiting(checkout):
    return [reader["name"] for reader in checkout.json("status")["waiting_readers"]]


@pytest.fixture
def audit(ana):
    """The key of a reader called audit, which has landed and waits."""
    key = age_key()
    ana.sh(f"git receipt readers add {key} audit")
    land(ana)
    return key


def test_a_name_stands_for_each_key_that_is_in_force():
    first, second, old, lost, auditor = public(), public(), public(), public(), age_key()
    found = policy(
        ["a", f" {lost}  mine ", old, f"{auditor} audit", first],
        ("a", f'key = "{first} laptop"'),
        ("a", f'key = "{second}"'),
        ("a", f'key = "{old}"\nretired = 2020-01-01'),
        ("b", f'key = "{lost}"\nrevoked = true'),
        ("c", f'key = "{public()}"'),
    )
    assert readers.keys(found) == {first: "a", second: "a", auditor: "audit"}


def test_another_spelling_of_a_revoked_key_gets_nothing():
    key = public()
    assert readers.keys(policy([f"{key}="], ("a", f'key = "{key}"\nrevoked = true'))) == {}


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("ssh-ed25519", "not a whole public key"),
        ("age1" + "q" * 30, "not a whole public key"),
        (f"{public()} {public()}", "more than one"),
        (f"{public()}\n{age_key()}", "more than one"),
        (" ", "empty"),
        (7, "readers[1]"),
    ],
    ids=range(6),
)
def test_an_error_names_the_entry(entry, said):
    with pytest.raises(ReceiptError) as raised:
        policy(["a", entry])
    assert said in raised.value.cause and "line 1" in raised.value.cause
    assert entry == 7 or "entry 2 of `readers`" in raised.value.cause


@pytest.mark.parametrize("form", ["age", "OpenSSH", "PKCS8"])
def test_a_private_key_is_refused_and_never_repeated(ana, form):
    text = secret = str(x25519.Identity.generate())
    if form != "age":
        how = (serialization.Encoding.PEM, getattr(serialization.PrivateFormat, form))
        text = ed25519.Ed25519PrivateKey.generate().private_bytes(*how, serialization.NoEncryption()).decode()
        secret = text.split("\n")[1]
    ana.write("../secret", text)
    for words in (
        "add ../secret",
        'add "$(cat ../secret)"',
        "add $(cat ../secret)",
        "accept $(cat ../secret)",
    ):
        said = ana.says(f"git receipt readers {words}", 2)
        assert "is a private key" in said and secret[16:36] not in said
    assert ana.sh("git status --porcelain") == ""
    ana.add_policy(f"readers = [{json.dumps(text)}]\n")
    said = ana.says("git receipt readers", 2)
    assert "entry 1 of `readers` is a private key" in said and secret[16:36] not in said


def test_readers_that_get_nothing_break_nothing(world, ana):
    ecdsa = public(ec.generate_private_key(ec.SECP256R1()))
    unusable = {
        "card": "sk-ssh-ed25519@openssh.com AAAAGnNr",
        "cut": public()[:-7],
        "typo": "age1" + "q" * 58,
        "zero": "age1" + "q" * 52 + "5cu47z",
        "weak": public(rsa.generate_private_key(65537, 1024)),
    }
    entries = [ANA, "nobody", "ci", "ec", *(f"{key} {name}" for name, key in unusable.items())]
    ana.add_policy(
        f"readers = {json.dumps(entries)}\n",
        f'[[signers]]\nname = "ci"\nidentity = "i"\nissuer = "u"\n[[signers]]\nname = "ec"\nkey = "{ecdsa}"\n',
    )
    land(ana)
    ana.sh("git receipt readers accept --yes")
    expected = {ANA: "accepted", "nobody": "not-a-signer", "ci": "keyless", "ec": "unusable-key"}
    assert answers(ana) == expected | dict.fromkeys(unusable, "unusable-key")
    assert "gets nothing" in ana.says(
        "git receipt readers decline cut; git receipt readers accept --yes cut", 2
    )
    assert "no signer of that name" in ana.says("git receipt readers add nobody-else", 2)
    ana.record("a.txt", 1)
    ana.push()
    visitor = world.clone()
    verify = f"{sys.executable} -X importtime -m git_receipt verify"
    assert "pyrage" not in visitor.says(verify)


def test_a_fingerprint_is_that_of_ssh_keygen():
    key = public()
    shown = subprocess.check_output([need("ssh-keygen"), "-lf", "-"], input=key, text=True)
    assert reader_keys.fingerprint(key) == shown.split()[1]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_keeps_comments_and_layout(tmp_path, end):
    path = tmp_path / POLICY
    before = '# Top.\n\n# [gates.test]\n# run = "x"\n\n# Ours.\n[capture]\n'
    path.write_bytes(before.replace("\n", end).encode())
    edit.add_reader(tmp_path, "a")
    after = before.replace("\n\n", '\n\nreaders = [\n    "a",\n]\n\n', 1)
    assert path.read_bytes() == after.replace("\n", end).encode()
    path.write_text('readers = [\n  "a", # first\n  "b", # second\n]  # all\n')
    edit.remove_readers(tmp_path, ["a"])
    edit.add_reader(tmp_path, "c")
    assert path.read_text() == 'readers = [\n  "b", # second\n  "c",\n]  # all\n'


def test_adding_stages_and_does_not_accept(ana):
    key = public()
    ana.write("../k.pub", f"\ufeff\r\n{key} audit\r\n")
    assert "counts once it has landed" in ana.sh("mkdir sub; cd sub; git receipt readers add ../../k.pub")
    assert ana.sh("git status --porcelain") == f"M  {POLICY}"
    assert "already" in ana.sh(f"git receipt readers add {key}")
    [reader] = ana.json("readers")["readers"]
    assert (reader["key"], reader["landed"], reader["consent"]) == (key, False, "waiting")
    assert "not landed" in ana.sh("git receipt readers accept --yes")
    ana.sh(f"git receipt readers remove {reader['fingerprint']}")
    assert "no readers" in ana.sh("git receipt readers")
    ana.sh("git receipt readers add ../k.pub")
    assert waiting(ana) == ["audit"]


def test_accepting_takes_a_terminal_or_yes_and_keeps_its_time(ana, audit):
    ana.sh("git receipt install; git receipt doctor")
    assert "audit. Run `git receipt readers accept`" in ana.sh("git receipt status")
    said = ana.says("git receipt readers accept", 2, stdin="y\n")
    assert all(words in said for words in (audit, "prompts", "pass it on", "can't be recalled", "--yes"))
    assert waiting(ana) == ["audit"]
    ana.sh("git receipt readers accept --yes")
    first = ana.json("readers")
    ana.sh(f"git receipt readers accept --yes; git receipt readers accept --yes {audit}")
    assert ana.json("readers") == first and first["readers"][0]["accepted_at"] and waiting(ana) == []


def test_status_names_a_landed_reader_on_an_older_branch(ana, audit):
    ana.sh("git checkout -qb old HEAD^")
    assert waiting(ana) == ["audit"]


def test_a_new_key_under_an_accepted_name_waits(ana):
    ana.sh(f"git receipt readers add {ANA}; git receipt readers accept --yes")
    ana.sh(f"git receipt trust add {ANA} {public()}")
    land(ana)
    assert [reader["consent"] for reader in ana.json("readers")["readers"]] == ["accepted", "waiting"]


def test_a_comment_cannot_borrow_a_signers_name(ana):
    ana.sh(f"git receipt readers add {ANA}; git receipt readers add {public()} {ANA}")
    assert "several keys" in ana.says(f"git receipt readers accept --yes {ANA}", 2)
    assert "not a signer" in ana.says("git receipt readers accept", 2)


def test_consent_is_for_one_person_and_one_repository(world, ana, audit):
    ana.sh("git receipt readers accept --yes")
    second = world.clone("ana")
    assert answers(second) == {"audit": "accepted"} and waiting(world.clone("ben")) == ["audit"]
    ana.sh(f"git clone -q --bare . ../fork.git; git remote set-url origin {world.root}/fork.git")
    assert waiting(ana) == ["audit"]
    # Another project takes the URL over.
    second.sh(f"git checkout -q --orphan new; git commit -qm new; {NO_HOOKS} push -qf origin new:main")
    assert waiting(world.clone("ana")) == ["audit"]


def test_consent_from_before_the_first_commit_and_remote_lasts(world):
    ana = world.repository()
    ana.sh(f"git receipt init; git receipt readers add {ANA}; git receipt readers accept --yes")
    ana.sh(f"git init -q --bare {world.origin}; git remote add origin {world.origin}")
    land(ana)
    assert answers(ana) == {ANA: "accepted"}


def test_declining_reaches_every_clone_and_lasts(world, ana, audit):
    shallow = world.clone("ana", "--depth 1")
    shallow.sh("git receipt readers accept --yes")
    ana.sh("git receipt readers accept --yes; git receipt readers decline; git receipt readers accept --yes")
    assert answers(ana) == answers(shallow) == {"audit": "declined"} and waiting(ana) == []
    ana.sh("git receipt readers accept --yes audit")
    assert answers(ana) == {"audit": "accepted"}


def test_uninstall_withdraws_consent(world, ana, audit):
    ana.sh("git receipt readers accept --yes")
    assert "consent" in ana.sh("git receipt uninstall")
    assert waiting(world.clone("ana")) == ["audit"]


def test_removing_withdraws_at_once_and_a_later_accept_does_not_undo_it(world, ana, audit):
    ana.sh("git receipt readers accept --yes; git receipt readers remove audit")
    ana.sh("git receipt readers accept --yes")
    assert answers(ana) == {"audit": "declined"}
    land(ana)
    world.upstream(f"git checkout -q HEAD^ -- {POLICY}")
    ana.sh("git pull -q")
    assert waiting(ana) == ["audit"]


def test_a_key_that_left_and_came_back_waits_and_an_older_clone_withdraws_nothing(world, ana):
    stale = world.clone("ana")
    ana.sh(f"git receipt readers add {age_key()} audit")
    land(ana)
    ana.sh("git receipt readers accept --yes")
    assert answers(stale) == {} and answers(ana) == {"audit": "accepted"}
    lagging = world.clone("ana")
    assert answers(lagging) == {"audit": "accepted"}
    for _ in ("it leaves", "it comes back"):
        world.upstream(f"git checkout -q HEAD^ -- {POLICY}")
    ana.sh("git pull -q")
    assert waiting(ana) == ["audit"]
    ana.sh("git receipt readers accept --yes")
    lagging.sh("git pull -q")
    assert answers(lagging) == {"audit": "accepted"}


def at_terminal(checkout, command, answer=None, **env):
    """What the command shows on a terminal. With no answer, it must ask nothing."""
    child, terminal = pty.fork()
    if not child:
        os.chdir(checkout.path)
        os.execvpe("sh", ["sh", "-c", command], checkout.env | env)
    shown, answered = b"", 0
    # Linux reports the end of a terminal's output as an error.
    with suppress(OSError):
        while data := os.read(terminal, 1000):
            shown += data
            if shown.count(b"[y/N]") > answered:
                answered += 1
                os.write(terminal, f"{answer or ''}\n".encode())
    os.close(terminal)
    assert os.waitpid(child, 0)[1] == 0 and answered == (answer is not None), shown
    return shown.decode()


@pytest.mark.process
@pytest.mark.parametrize("command", ["git push -q", "git receipt install", "git receipt readers accept"])
@pytest.mark.parametrize(("answer", "result"), [("y", "accepted"), ("", "waiting")])
def test_a_terminal_is_asked_once(ana, audit, command, answer, result):
    assert "can't be recalled" in at_terminal(ana, command, answer)
    at_terminal(ana, "git push -q")
    assert answers(ana) == {"audit": result}


@pytest.mark.process
def test_nobody_is_asked_under_an_agent_or_with_no_terminal(ana, audit):
    assert "[y/N]" not in ana.says("git receipt install claude; git push -q", stdin="y\n")
    at_terminal(ana, "git push -q", CLAUDECODE="1")
    payload = {"session_id": "s", "cwd": str(ana.path), "hook_event_name": "UserPromptSubmit", "prompt": "p"}
    fire(ana, "claude", "UserPromptSubmit", payload)
    at_terminal(ana, "git push -q")
    assert waiting(ana) == ["audit"]
