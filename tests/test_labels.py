"""Labels follow lines through what formatters and people do to them."""

import pytest

from git_receipt.evidence.patch import NO_AGENT, Author
from git_receipt.record.labels.lines import Edit, Prints, Text, label, normalise

AGENT = Author("agent", "claude")
LETTERS = {"a": AGENT, "p": NO_AGENT, "-": None}


def text(content, letters):
    return Text(Prints.of(normalise(content.encode())), [LETTERS[letter] for letter in letters])


def letters(found):
    return "".join(next(key for key, value in LETTERS.items() if value == author) for author in found.labels)


def by_person(previous, content, path="f", departed=None):
    edits = {"f": Edit([], [previous], NO_AGENT), path: Edit(normalise(content.encode()), [], NO_AGENT)}
    edits["f"] = edits["f"]._replace(previous=[previous])
    texts, left = label(edits, lambda _: departed or {})
    return letters(texts[path]), left


@pytest.mark.parametrize(
    ("before", "labels", "after", "expected"),
    [
        ("one\ntwo\n", "aa", "one\nmine\ntwo\n", "apa"),
        ("one\ntwo\n", "aa", "one\ntwo!\n", "ap"),
        ("if x:\ngo()\n", "-a", "if x:\r\n    go()  \r\n", "-a"),
        ("x = 'a'\n", "a", 'x = "a";', "a"),
        ("f(one, two)\nend\n", "a-", "f(\n  one,\n  two,\n)\nend\n", "aaaa-"),
        ("f(\none,\ntwo)\n", "aaa", "f(one, two)\n", "a"),
        ("total\n", "a", "total + 1\n", "p"),
        ("f(one, two)\n", "a", "f(\none,\nthree)\n", "ppp"),
        ("b1\nb2\nb3\nb4\nfirst\n\nsecond\n", "----aaa", "first\n\nsecond\nb1\nb2\nb3\nb4\n", "aaa----"),
        ("one\ntwo\nthree\n", "aaa", "two\n", "a"),
        ("{\nfirst\n}\nbase\n", "aaa-", "base\nmine\n}\n", "-pp"),
    ],
)
def test_a_persons_edit(before, labels, after, expected):
    assert by_person(text(before, labels), after)[0] == expected


def test_lines_move_to_another_file():
    assert by_person(text("first\nsecond\n", "ap"), "mine\nfirst\nsecond\n", path="g")[0] == "pap"


def test_lines_leave_and_come_back():
    _, left = by_person(text("base\nfirst\nsecond\n", "-aa"), "base\n")
    assert by_person(text("other\n", "-"), "other\nfirst\nsecond\nmine\n", departed=left)[0] == "-aap"
    assert by_person(text("other\n", "-"), "other\nsecond\nmine\n", departed=left)[0] == "-pp"
