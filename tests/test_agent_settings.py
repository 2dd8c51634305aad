"""An agent's settings are the user's: our hooks go in and come out, and all else stays as it was."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from git_receipt.agents import hook_entries, hook_settings, jsonc, known

GEMINI, CURSOR = known.ADAPTERS["gemini"], known.ADAPTERS["cursor"]
OLD = {"type": "command", "command": f"/gone/python -I -S /gone/{hook_entries.SCRIPT} gemini BeforeTool call"}
THEIRS = {"type": "command", "command": "theirs // not a comment"}
COMMENTED = """\
// mine
{
\t"ui": {"scale": 1e+5, "name": "\u00e9\u2028"}, /* why */
\t"hooks": {
\t\t"BeforeTool": [
\t\t\t{"hooks": [{"type": "command", "command": "theirs"}]} // first
\t\t],
\t\t"AfterTool": [],
\t\t// "AfterAgent": [],
\t},
}
"""
TEXTS = [
    COMMENTED,
    "\ufeff" + COMMENTED.replace("\n", "\r\n"),
    '{\n  "a": 1 // last\n}',
    '{"a": 1}',
    '{"hooks": {"AfterTool": [], "BeforeTool": [1,],},}',
    '{\n  "hooks": {}\n}\n',
    "{\n  // nothing yet\n}\n",
    '{"hooks": {"BeforeTool": [1]}, "hooks": {"Other": [2]}}',
]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(character in rest for character in part)


@pytest.mark.parametrize("adapter", [GEMINI, CURSOR], ids=lambda adapter: adapter.name)
@pytest.mark.parametrize("text", TEXTS)
def test_hooks_go_in_and_out_around_what_the_user_wrote(text, adapter):
    installed = hook_settings.with_ours(text, adapter)
    assert hook_settings.is_current(installed, adapter) and is_subsequence(text, installed)
    assert hook_settings.with_ours(installed, adapter) == installed
    assert installed.count("\r\n") == (installed.count("\n") if "\r\n" in text else 0)
    assert hook_settings.without_ours(installed, adapter, text) == text
    assert hook_settings.without_ours(installed + "\n// since", adapter, text) == text + "\n// since"


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "// only this", "{ }"])
def test_a_file_with_no_settings_takes_the_hooks(text):
    installed = hook_settings.with_ours(text, CURSOR)
    assert hook_settings.is_current(installed, CURSOR) and hook_settings.parse(installed)["version"] == 1
    assert hook_settings.without_ours(installed, CURSOR, text) == text


def test_a_new_file_is_plain_indented_json():
    installed = hook_settings.with_ours("", CURSOR)
    assert installed == json.dumps(json.loads(installed), indent=2) + "\n"


def test_hooks_of_another_release_are_replaced_and_their_neighbours_kept():
    hooks = {"BeforeTool": [{"hooks": [OLD, THEIRS]}, {"hooks": [OLD]}], "Dropped": [{"hooks": [OLD]}]}
    text = json.dumps({"hooks": hooks}, indent=2).replace('"Dropped": [', '"Dropped": [ // keep me')
    installed = hook_settings.with_ours(text, GEMINI)
    found = hook_settings.parse(installed)["hooks"]
    assert found["BeforeTool"] == [{"hooks": [THEIRS]}, *hook_entries.entries(GEMINI, "BeforeTool")]
    assert found.keys() == GEMINI.events.keys() and "// keep me" in installed
    left = hook_settings.without_ours(installed, GEMINI, "a damaged copy")
    assert hook_settings.parse(left) == {"hooks": {"BeforeTool": [{"hooks": [THEIRS]}]}}
    assert "// keep me" in left


GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", " // note ], \n", '/* note " */', "// note\n  "])


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.data(), st.integers(1, 3), st.booleans())
def test_an_edit_changes_one_value_and_no_comment_whatever_the_layout(data, count, trailing_comma):
    tokens = " , ".join(f'{{ "n" : {number} }}' for number in range(count)).split()
    if trailing_comma:
        tokens.append(",")
    text = "".join(token + data.draw(GAPS) for token in ["[", *tokens, "]"])
    values, position = [{"n": number} for number in range(count)], data.draw(st.integers(0, count - 1))
    added, removed = jsonc.add(text, (), {"n": 9}), jsonc.remove(text, (position,))
    assert jsonc.loads(added) == [*values, {"n": 9}]
    assert jsonc.loads(removed) == values[:position] + values[position + 1 :]
    assert added.count("note") == removed.count("note") == text.count("note")


def home_file(checkout, name, content=None):
    path = Path(checkout.env["HOME"], name)
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def faults(checkout):
    return {f["check"]: f["detail"] for f in checkout.json("doctor", code=None)["findings"] if not f["ok"]}


def test_comments_and_later_edits_outlive_install_and_uninstall(ana):
    before = COMMENTED.encode() + b"// caf\xe9\n"
    file = home_file(ana, ".gemini/settings.json", before)
    ana.sh("git receipt install gemini; git receipt install gemini")
    assert file.read_text(errors="replace").count("agent_hook.py") == len(GEMINI.events)
    assert "gemini" not in faults(ana)
    file.write_bytes(file.read_bytes().replace(b"// first", b"// edited"))
    ana.sh("git receipt uninstall")
    assert file.read_bytes() == before.replace(b"// first", b"// edited")


@pytest.mark.parametrize(
    "bad", [b'{"a": 1\n"b": 2}', b"[]", b'{"hooks": {"Stop": 1}}', "{}".encode("utf-16")]
)
def test_one_agents_bad_file_does_not_stop_the_others(ana, bad):
    file = home_file(ana, ".claude/settings.json", bad)
    said = ana.says("git receipt install claude gemini", 2)
    assert str(file) in said and "git receipt install claude`" in said and file.read_bytes() == bad
    assert "claude" in faults(ana) and "gemini: installed" in ana.sh("git receipt doctor", 1)


def test_a_failed_uninstall_does_the_rest_and_can_be_repeated(ana):
    ana.sh("git receipt install claude gemini")
    file = home_file(ana, ".claude/settings.json")
    good = file.read_bytes()
    file.write_bytes(good + b"}")
    assert "line" in faults(ana)["claude"] and "gemini: installed" in ana.sh("git receipt doctor", 1)
    for _ in range(2):
        assert str(file) in ana.says("git receipt uninstall", 2)
    assert not home_file(ana, ".gemini/settings.json").exists()
    assert not list(ana.path.glob(".git/receipt/agents/*"))
    file.write_bytes(good)
    ana.sh("git receipt uninstall")
    assert not file.exists()


def test_editors_are_found_and_vs_code_alone_is_no_fault(ana):
    home_file(ana, ".vscode/extensions/extensions.json", b"[]")
    assert "vscode" not in ana.sh("git receipt doctor", None)
    home_file(ana, ".config/Code/User/globalStorage/github.copilot-chat/state", b"")
    home_file(ana, ".cursor/argv.json", b"{}")
    assert "git receipt install vscode" in ana.sh("git receipt doctor", 1)
    assert faults(ana).keys() & {"cursor", "vscode"} == {"cursor"}
    ana.sh("git receipt install")
    assert not faults(ana).keys() & {"cursor", "vscode"}
    assert [file.name for file in home_file(ana, ".copilot/hooks").iterdir()] == ["git-receipt.json"]
    ana.sh("git receipt uninstall vscode cursor")
    assert not list(home_file(ana, ".copilot/hooks").iterdir())
    assert not home_file(ana, ".cursor/hooks.json").exists()


def test_vs_code_gets_its_own_file_when_copilot_cli_has_moved(ana):
    ana.sh("COPILOT_HOME=~/moved git receipt install copilot vscode")
    assert home_file(ana, "moved/hooks/git-receipt.json").exists()
    assert home_file(ana, ".copilot/hooks/git-receipt-vscode.json").exists()
    ana.sh("git receipt uninstall")
    assert not list(home_file(ana, ".copilot/hooks").iterdir())
