"""Shell scripts as simple commands."""

import pytest

from git_receipt.agents import commands
from git_receipt.checks import shell


def deciding(text):
    script = shell.parse(text)
    return " ".join(script.commands[index].program for index in sorted(script.deciding))


@pytest.mark.parametrize(
    ("text", "programs"),
    [
        ("a", "a"),
        ("a && b", "a b"),
        ("a; b", "b"),
        ("a\nb # c", "b"),
        ("a | b", "b"),
        ("a && b 2>&1 | c && d", "a c d"),
        ("set -o pipefail; a | b", "a b"),
        ("(set -o pipefail); a | b", "b"),
        ("set -euo pipefail\na\nb | c\nd && e\nf", "set a b c f"),
        ("set -e; { a; b; } && c", "set b c"),
        ("a || true", ""),
        ("a || b && c", "c"),
        ("a &", ""),
        ("! a", ""),
        ("if a; then b; fi", ""),
        ("for x in 1 2; do a; done", ""),
        ("(a; b) && { c; d; }", "b d"),
        ("time (a && b)", "a b"),
        ("sudo -u me env X=1 timeout -k 1 60s nice -n 5 a", "a"),
        ("bash -lc 'a && b'", "a b"),
        ("bash -o pipefail -c 'a | b'", "a b"),
        ("bash <<EOF\na\nb\nEOF", "b"),
        ("test -f x || exit 0; a", ""),
        ("cd x || exit 1; a", "a"),
        ("a <<EOF 2>&1 | b && c\nd\nEOF", "b c"),
        ("a <<'EOF'; b\nit's (\nEOF", "b"),
        ("a <<EOF\r\nb\r\nEOF\r\nc", "c"),
        ("a 'unclosed", ""),
    ],
)
def test_whose_exit_code_a_script_has(text, programs):
    assert deciding(text) == programs


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"""a "b \"c\"" 'd e' f\ g h'i'"j" $'k\nl'""", ["a", 'b "c"', "d e", "f g", "hij", "k\nl"]),
        ('a "b\n\nc $d"', ["a", "b\n\nc $d"]),
        ("a > f b 2>&1 c", ["a", "b", "c"]),
        ('X="b c"; a $X "${X}" $Y', ["a", "b", "c", "b c", "$Y"]),
        ("a \"$(cat <<'EOF'\nit's `b`\nEOF\n)\"", ["a", "it's `b`"]),
        ("a '1<<b' \"<<EOF\"", ["a", "1<<b", "<<EOF"]),
        ("command -v a", ["command", "-v", "a"]),
        ("b | xargs -n 1 a", ["a", "$@"]),
    ],
)
def test_words(text, words):
    assert list(shell.parse(text).commands[-1].words) == words


def test_folders_variables_and_input():
    script = shell.parse("cd a; (cd b; x); export E=1; F=2 y <<< text; cd /c; cd -; z 2>err")
    x, y, z = (command for command in script.commands if command.program in "xyz")
    assert (x.folder, y.folder, z.folder) == ("a/b", "a", "a")
    assert (x.env, y.env, y.stdin, z.redirects) == ({}, {"E": "1", "F": "2"}, "text", [("2>", "err")])


def test_a_long_here_document_hides_nothing_after_it():
    script = shell.parse("cat > f <<EOF\n" + "rm $x\n" * 50_000 + "EOF\npytest")
    assert script.is_whole and [command.program for command in script.commands] == ["cat", "pytest"]


@pytest.mark.parametrize("piece", ["$(", "( ", "{ ", '"$(', "${a:-", "eval ", "a|", "if a; then "])
def test_a_script_past_the_limits_is_not_whole(piece):
    text = piece * 11_000
    assert not shell.parse(text).is_whole and not commands.only_reads(text)


def test_variables_and_inner_scripts_cannot_multiply_the_work():
    assert len(shell.parse("a=xx;" + "a=$a$a;" * 60 + "b $a").commands[-1].words[1]) < 30_000
    assert len(shell.parse("a='eval $a;eval $a;eval $a';eval $a").commands) < 1_000
    assert len(shell.parse(("bash <<E\n" + "a;" * 5_000 + "\nE\n") * 40).commands) <= 15_000


def test_a_broken_pipeline_is_parsed_only_as_far_as_memory_allows():
    assert len(shell.parse("a|" * 5_000).commands) <= 1_000


@pytest.mark.parametrize(
    ("text", "programs"),
    [
        ("mise run lint && golangci-lint run; ./gradlew test", "mise, golangci-lint, gradlew"),
        ('echo "$(curl x)"', "curl, echo"),
        ("for f in a b; do rm $f; done", "rm"),
        ("find . | xargs rm", "find, xargs, rm"),
    ],
)
def test_programs_in_public(text, programs):
    assert ", ".join(commands.summarise(text).programs) == programs
