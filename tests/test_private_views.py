"""Reading private detail: with which keys, in which views, and passing it on."""

import json
import os
import pty
import re
import subprocess

import pytest
from agent import Claude
from markdown_it import MarkdownIt
from world import POLICY, need

from git_receipt.errors import ReceiptError
from git_receipt.evidence import limits
from git_receipt.signing import age, identities

MARKERS = r"[A-Z]*(?:PROMPT|ANSWER|COMMAND|OUTPUT)"
WHOLE = {"APROMPT", "ACOMMAND", "AANSWER"}
GATE = '[gates.test]\nrun = "printf GATEOUT; echo PUT"\n'
AUDITOR = "-i ../auditor.key"


def markers(text):
    return set(re.findall(MARKERS, text))


def age_key(checkout, name):
    return checkout.sh(f"{need('age-keygen')} -o ../{name}.key; age-keygen -y ../{name}.key")


def ssh_key(checkout, path, options="-t ed25519 -N ''"):
    return checkout.sh(f"mkdir -p ~/.ssh; {need('ssh-keygen')} -q {options} -f {path}; cat {path}.pub")


def share(ana, *readers, prompt="first line\nAPROMPT (a.b)"):
    """Pushes one turn on the branch `work`, for an auditor and these readers."""
    listed = [age_key(ana, "auditor") + " auditor", *readers]
    ana.write(POLICY, f"readers = {json.dumps(listed)}\n{ana.read(POLICY)}")
    ana.sh("git receipt install claude; git commit -qam readers; git push -q; git checkout -qb work")
    ana.sh("git receipt readers accept --yes")
    claude = Claude(ana).prompt(prompt).bash("echo x >> a.txt # ACOMMAND").stop("AANSWER")
    ana.sh("git commit -qam work; git push -q")
    return claude


def visit(world, person="visitor", options=""):
    return world.clone(person, f"-b work {options}")


def stored(world):
    """The paths of the encrypted files on the server."""
    listed = world.server.sh("git rev-list --objects --glob=refs/receipts")
    return [line.split()[1] for line in listed.splitlines() if line.endswith(".age")]


def put(world, files, log=None):
    """Commits files to a log on the server; by default to the only one."""
    server = world.server
    log = log or server.sh("git for-each-ref --format='%(refname)' refs/receipts/log")
    parent = server.sh(f"git rev-parse -q --verify {log}", code=None)
    script = f"commit {log}\ncommitter x <x@example.com> 0 +0000\ndata 0\n".encode()
    script += f"from {parent}\n".encode() if parent else b""
    for path, data in files.items():
        script += f"M 100644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n"
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=script, cwd=world.origin, env=server.env, check=True
    )


def at_terminal(checkout, command, *answers):
    """Gives each answer once its question has been shown, and returns all that was shown."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env, waiting, shown, answered = checkout.env | {"GIT_PAGER": "cat"}, list(answers), b"", 0
    with subprocess.Popen(command.split(), cwd=checkout.path, env=env, start_new_session=True, **streams):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
                if re.search(rb"(skip\):|\[y/N\]:) $", shown[answered:]):
                    answered = len(shown)
                    os.write(ours, (waiting.pop(0) if waiting else "").encode() + b"\n")
        except OSError:
            pass
    os.close(ours)
    return shown.decode()


def test_each_kind_of_key_opens_the_detail_with_no_set_up(world, ana):
    ben, rita = world.colleague(ana), world.folder("rita")
    rsa = ssh_key(rita, "../rsa", "-t rsa -b 2048 -m PEM -N ''")
    share(ana, "ben@example.com", ssh_key(rita, "~/.ssh/odd-name"), rsa)
    ben.sh("git fetch -q; git checkout -q work; cp ~/.config/git-receipt/keys/001.key ../ben.key")
    ben.sh("openssl genpkey -algorithm ed25519 -out ~/.config/git-receipt/keys/002.key")
    assert markers(ben.sh("git receipt replay")) == WHOLE
    assert markers(visit(world, "rita").sh("git receipt replay")) == WHOLE
    other = visit(world)
    for key in ("auditor.key", "rsa", "ben.key", "home-rita/.ssh/odd-name"):
        saved = b"\xef\xbb\xbf# mine\n\n" + (world.root / key).read_bytes()
        (world.root / "saved").write_bytes(saved.replace(b"\n", b"\r\n"))
        assert markers(other.sh("git receipt replay -i ../saved")) == WHOLE
    for setting in ("receipt.identity=../auditor.key", "receipt.sshKey=../rsa.pub"):
        assert markers(other.sh(f"git -c {setting} receipt replay")) == WHOLE
    log = world.server.sh("git for-each-ref --format='%(refname)' refs/receipts/log").split()
    script = "".join(
        f"git --git-dir {world.origin} show {ref}:{path} | {need('age')} -d -i ../ben.key || true\n"
        for ref in log
        for path in stored(world)
    )
    assert markers(other.sh(script)) == WHOLE


def test_only_the_private_views_show_it(world):
    ana = world.project(policy=GATE)
    share(ana, "ana@example.com")
    reader = visit(world)
    reader.sh(f"git config receipt.identity {world.root}/auditor.key")
    public = ["show", "show --json", "log", "log --json", "stats --json", "claims", "blame a.txt"]
    public.append("export --format agent-trace")
    public += [f"show --format {form}" for form in ("markdown", "html", "block")]
    for number, clone in enumerate((reader, ana)):
        script = "".join(f"git receipt {view}\n" for view in public)
        assert not markers(clone.says(script))
        clone.sh(f"git receipt export -o ../export{number}")
        assert not markers(clone.sh(f"find ../export{number} -type f -exec cat {{}} +"))
        assert markers(clone.sh("git receipt replay")) == WHOLE | {"GATEOUTPUT"}
        for form in ("text", "markdown", "html"):
            shown = clone.sh(f"git receipt show --private --format {form}")
            assert markers(shown) == WHOLE and shown.index("PRIVATE") < shown.index("APROMPT")
    (turn,) = reader.json("show --private")["private"]["turns"]
    assert (turn["commands"], turn["answer"]) == (["echo x >> a.txt # ACOMMAND"], "AANSWER")
    replay = reader.json("replay --type turn")
    assert [row["text"] for row in replay["events"]] == [turn["prompt"], "AANSWER"] and not replay["unread"]
    assert "no private detail" in reader.says("git receipt show --private --format block", 2)
    assert not markers(reader.sh("git receipt replay --from ../export0"))
    ana.sh("git receipt disclose --yes")
    assert {"ACOMMAND", "GATEOUTPUT"} == markers(world.published().decode(errors="replace"))


def test_capture_publishes_no_prompt_or_answer(world):
    ana = world.project(policy="[capture]\ncommands = 'publish'\ngate_output = 'publish'\n")
    share(ana)
    assert markers(world.published().decode(errors="replace")) == {"ACOMMAND"}


def test_anyone_else_is_told_once_who_can_read(world, ana):
    claude = share(ana, "ana@example.com")
    claude.turn("echo y >> b.txt")
    ana.sh("git commit -qam more; git push -q")
    other = visit(world)
    age_key(other, "wrong")
    for view in ("replay origin/main..", "show --private origin/main..", "log --grep aprompt"):
        shown = other.sh(f"git receipt {view} -i ../wrong.key")
        assert not markers(shown) and shown.count("none of your keys") == 1
        assert "2 turns" in shown and "auditor" in shown and "ana@example.com" in shown
    assert other.json("log --grep x")["search"]["prompts_unread"] == 2
    other.passes()


def test_private_text_stays_text(world, ana):
    share(ana, prompt="\x1b[2J\u202e<script>x</script>\n````\n# APROMPT @all ![i](http://localhost/i)")
    reader = visit(world)
    views = ("replay", "log --grep script", "show --private", "show --private --format html")
    for view in views:
        shown = reader.sh(f"git receipt {view} {AUDITOR}")
        assert "\\x1b[2J\\u202e" in shown and not {"\x1b", "\u202e"} & set(shown)
    assert "<script" not in shown
    page = MarkdownIt().render(reader.sh(f"git receipt show --private --format markdown {AUDITOR}"))
    assert "# APROMPT" in page and not re.search("<script|<img|<h1", page)


def test_false_files_are_named_and_hide_nothing(world, ana):
    share(ana)
    key, paths = ana.sh("age-keygen -y ../auditor.key"), stored(world)
    log = world.server.sh("git for-each-ref --format='%(refname)' refs/receipts/log")
    tip, true = world.server.sh(f"git rev-parse {log}"), age.encrypt(b"x" * 99, [key])
    stanza = true.split(b"\n", 1)[1].partition(b"\n--- ")[0] + b"\n"
    false = [
        ("altered", true[:-1] + bytes([true[-1] ^ 1])),
        ("altered", b"rubbish"),
        ("not-signed", age.encrypt(b'{"content":{"words":"FALSEPROMPT"},"salt":"00"}\n', [key])),
        ("too-large", true + bytes(limits.PRIVATE_FILE_BYTES)),
        ("too-large", true.replace(stanza, stanza * 600)),
    ]
    for number, (_, data) in enumerate(false):
        names = [
            *paths,
            *(re.sub("-[0-9a-f]{16}-", f"-{n:016}-", paths[0]) for n in range(1001 * (number == 0))),
        ]
        put(world, dict.fromkeys(names, data), f"refs/receipts/log/0{number}")
    reader = visit(world)
    replay = reader.json(f"replay {AUDITOR}")
    assert markers(str(replay)) == WHOLE and not replay["unread"]
    world.server.sh("for n in 0 1 2 3 4; do git update-ref -d refs/receipts/log/0$n; done")
    # The log starts again, since a file that a later commit replaces would still count.
    for reason, data in false:
        put(world, dict.fromkeys(paths, data))
        world.server.sh(f"git update-ref {log} $(git commit-tree -m again {log}^{{tree}})")
        reader = visit(world)
        replay = reader.json(f"replay {AUDITOR}")
        assert replay["verified"] and not markers(str(replay))
        assert [unread["reason"] for unread in replay["unread"]] == [reason]
        world.server.sh(f"git update-ref {log} {tip}")


def test_a_flood_of_files_is_not_tried_to_its_end(world, ana):
    share(ana)
    path, wide = stored(world)[0], age.encrypt(b"x", [age_key(ana, "wrong")] * 50)
    for count, data in ((20, wide), (1001, age.encrypt(b"x", [age_key(ana, "other")]))):
        names = (re.sub("-[0-9a-f]{16}-", f"-{number:016}-", path) for number in range(count))
        put(world, dict.fromkeys(names, data), "refs/receipts/log/0")
        reader = visit(world)
        assert markers(reader.sh(f"git receipt replay {AUDITOR}")) == WHOLE
        assert [unread["reason"] for unread in reader.json("replay")["unread"]] == ["too-many"]


@pytest.mark.process
def test_a_passphrase_is_asked_for_only_at_a_terminal_and_only_for_a_recipient(world, ana):
    rita = world.folder("rita")
    ssh_key(rita, "~/.ssh/another", "-t ed25519 -a 1 -N other")
    share(ana, ssh_key(rita, "~/.ssh/id_ed25519", "-t ed25519 -a 1 -N secret"))
    rita = visit(world, "rita")
    (unread,) = rita.json("replay")["unread"]
    assert unread["reason"] == "locked-key" and "id_ed25519" in unread["cause"]
    shown = at_terminal(rita, "git receipt replay", "wrong", "secret")
    assert markers(shown) == WHOLE and shown.count("Passphrase for") == 2 and "another" not in shown
    shown = at_terminal(rita, f"git receipt replay {AUDITOR}")
    assert markers(shown) == WHOLE and "Passphrase" not in shown
    shown = at_terminal(rita, f"git receipt disclose --to {age_key(rita, 'new')} {AUDITOR}", "n")
    assert "1 prompt" in shown and "nothing was passed on" in shown
    assert not rita.sh("git for-each-ref refs/receipts/local")


def test_a_key_in_ssh_agent_alone_is_explained(world, ana):
    share(ana, ssh_key(ana, "../held"))
    script = "ssh-add -q ../held; git receipt replay"
    assert "only in ssh-agent" in visit(world).sh(f"{need('ssh-agent')} sh -c '{script}'")


@pytest.mark.parametrize(
    "content, cause",
    [
        (None, "cannot read"),
        (b"", "no private key"),
        (b"\xff\0 AGE-SECRET-KEY-1NOT\nAGE-SECRET-KEY-1NOT", "no private key"),
        (b"ssh-ed25519 AAAA", "public key"),
        (b"age-encryption.org/v1\n", "itself encrypted"),
        (b"-----BEGIN OPENSSH PRIVATE KEY-----\nb3Bl\n", "damaged"),
        (b"-----BEGIN OPENSSH PRIVATE KEY-----\n", "damaged"),
        (b"-----BEGIN PRIVATE KEY-----\nb3Bl\n-----END PRIVATE KEY-----\n", "damaged"),
    ],
)
def test_a_file_that_is_no_identity_is_explained(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "key").write_bytes(content)
    with pytest.raises(ReceiptError, match=cause):
        identities.read(tmp_path / "key")


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_grep_finds_prompts_after_a_rewrite_in_a_partial_clone(world, ana, how):
    share(ana).prompt("BPROMPT aXb").bash("echo y >> b.txt").stop()
    ana.sh("git commit -qam more; git push -q")
    world.upstream("echo z >> c.txt")
    world.land("work", how)
    world.upstream("echo z >> c.txt")
    world.server.sh("git config uploadpack.allowFilter true")
    reader = world.clone(options="--filter=blob:none")
    found = reader.json(f"log --grep '(A.B' -n 1 {AUDITOR}")
    (commit,) = found["commits"]
    assert commit["title"] == {"squash": "landed", "rebase": "work"}[how]
    (match,) = commit["matches"]
    assert match["line"] == "APROMPT (a.b)" and found["search"]["prompts_unread"] == 0
    shown = reader.sh(f"git receipt log --grep a.b {AUDITOR}")
    assert f"{match['session'][:8]}#{match['sequence']} | APROMPT" in shown and "BPROMPT" not in shown
    assert "No match in the 2 prompts" in reader.sh(f"git receipt log --grep aanswer {AUDITOR}")


@pytest.mark.parametrize("hooks", [True, False])
def test_a_reader_who_is_no_signer_passes_on_a_squashed_commit(world, hooks):
    ana = world.project(policy=GATE)
    claude = share(ana)
    reader, new = world.land("work"), age_key(ana, "new")
    ana.sh("git fetch -q; git checkout -qb later origin/main")
    claude.prompt("BPROMPT").bash("echo y >> b.txt").stop("BANSWER")
    ana.sh("git commit -qam later; git push -q")
    assert "none of your keys" in reader.says(f"git receipt disclose --to {new}", 2)
    before = stored(world)
    if hooks:
        reader.sh("git receipt init; git reset -q --hard")
    shown = reader.sh(f"git receipt disclose --to {new} {AUDITOR}")
    assert ("Next: `git receipt push`" in shown) == (stored(world) == before) == (not hooks)
    if not hooks:
        reader.sh("git receipt push")
    newcomer = world.clone("newcomer")
    assert markers(newcomer.sh("git receipt replay -i ../new.key")) == WHOLE | {"GATEOUTPUT"}
    assert not markers(newcomer.sh("git receipt replay origin/later --type turn -i ../new.key")) - WHOLE
    refs = world.server.sh("git for-each-ref")
    for clone in (reader, world.clone()):
        assert "Nothing was added" in clone.sh(f"git receipt disclose --to {new} {AUDITOR}; git receipt push")
    assert world.server.sh("git for-each-ref") == refs
    assert not markers(world.published().decode(errors="replace"))


def test_nothing_is_passed_on_that_is_unsent_or_forgotten_or_to_a_revoked_key(world, ana):
    ben = world.colleague(ana)
    claude = share(ana, "ana@example.com")
    claude.prompt("BPROMPT").bash("echo y >> b.txt").stop("BANSWER")
    ana.sh("git commit -qam more; git push -q")
    claude.prompt("CPROMPT").bash("echo y >> c.txt").stop("CANSWER")
    ana.sh("git commit -qam unpushed")
    assert "no private detail is in git" in ana.says("git receipt disclose --to ben@example.com", 2)
    reader = visit(world)
    (turn,) = reader.json(f"show --private {AUDITOR}")["private"]["turns"]
    ana.sh(f"git receipt forget {turn['session']}#{turn['sequence']}")
    reader.sh(f"git receipt disclose --to ben@example.com origin/main.. {AUDITOR}; git receipt push")
    assert markers(visit(world, "ben").sh("git receipt replay origin/main..")) == WHOLE
    ana.sh(
        "git checkout -q main; git receipt trust revoke ben@example.com; git commit -qam revoke; git push -q"
    )
    for name in ("ben@example.com", re.findall(r"ssh-ed25519 [\w+/]+", ben.read(POLICY))[-1]):
        assert "revoked" in reader.says(f"git receipt disclose --to '{name}' HEAD~ {AUDITOR}", 2)
    assert "no signer of that name" in reader.says(f"git receipt disclose --to nobody {AUDITOR}", 2)
    assert "is a private key" in reader.says("git receipt disclose --to ../auditor.key", 2)
