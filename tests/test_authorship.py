"""Each line keeps its author, in both directions, through what people do to files."""

import pytest
from agent import Claude, authors
from world import NO_HOOKS

AGENT, PERSON = "claude (claude-sonnet-4-5)", "between-turns"
WRITES = "printf '%s\\n' 'def {0}():' '    first = \"{0} one\"' '    second = \"{0} two\"' '    return {0}_value' >> a.txt"


@pytest.fixture
def ana(world):
    checkout = world.project()
    checkout.sh("git receipt install claude; git checkout -qb work")
    return checkout


def assert_each_line_is_its_writers(checkout, name):
    found = {
        text: who for text, who in authors(checkout, name).items() if "agent" in text or "person" in text
    }
    assert len(found) == 8
    assert found == {text: AGENT if "agent" in text else PERSON for text in found}


MOVES = {
    "stash": ("a.txt", "git stash -q", "git stash pop -q"),
    "stash-over-a-commit": (
        "a.txt",
        "git stash -q",
        "sed -i '1i top' a.txt; git commit -qam top; git stash pop -q",
    ),
    "rename": ("moved.txt", "git mv a.txt moved.txt"),
    "rename-and-edit": ("moved.txt", "mv a.txt moved.txt; sed -i '1i top' moved.txt"),
    "to-the-top": ("a.txt", "{ tail -8 a.txt; head -40 a.txt; } > new; mv new a.txt"),
    "to-another-file": ("b.txt", "tail -8 a.txt >> b.txt; git checkout -q a.txt"),
    "cut-and-paste-later": (
        "b.txt",
        "tail -8 a.txt > ../kept; git checkout -q a.txt",
        "cat ../kept >> b.txt",
    ),
    "indent": ("a.txt", "sed -i '41,$s/^/\\t/' a.txt"),
    "format": ("a.txt", 'sed -i "s/\\"/\'/g; s/ = /=/" a.txt'),
    "line-endings": ("a.txt", "sed -i '41,$s/$/\\r/' a.txt"),
    "commit-and-reset": ("a.txt", "git commit -qam wip", "git reset -q HEAD^"),
}


@pytest.mark.parametrize("mover", ["agent", "person"])
@pytest.mark.parametrize("move", MOVES)
def test_moving_lines_does_not_change_their_author(ana, move, mover):
    claude = Claude(ana).turn(WRITES.format("agent"))
    ana.sh(WRITES.format("person"))
    name, *steps = MOVES[move]
    for step in steps:
        if mover == "agent":
            claude.turn(step)
        else:
            ana.sh(step)
            claude.turn("cat c.txt")
    ana.commit()
    ana.passes()
    assert_each_line_is_its_writers(ana, name)


@pytest.mark.parametrize("resolver", ["agent", "person"])
@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_resolving_a_conflict_does_not_either(world, ana, how, resolver):
    claude = Claude(ana).turn(WRITES.format("agent"))
    ana.sh(WRITES.format("person"))
    ana.commit()
    world.upstream("echo theirs >> a.txt")
    finish = "git rebase --continue" if how == "--rebase" else "git commit -q --no-edit"
    script = (
        f"git pull -q {how} origin main || sed -i '/^[<=>]/d' a.txt; echo glue >> a.txt; git add -A; {finish}"
    )
    claude.turn(script) if resolver == "agent" else ana.sh(script)
    ana.push()
    visitor = world.land("work")
    visitor.passes()
    assert_each_line_is_its_writers(visitor, "a.txt")
    assert authors(visitor, "a.txt")["glue"] == (AGENT if resolver == "agent" else PERSON)


def test_a_turn_gets_only_the_files_that_it_could_have_written(ana):
    claude = Claude(ana).prompt().write("new.txt", "by agent\n")
    ana.sh("echo by person >> a.txt")
    claude.stop()
    ana.commit()
    assert authors(ana, "a.txt") | authors(ana, "new.txt") == {"by person": PERSON, "by agent": AGENT}


def test_committing_a_persons_work_does_not_make_it_the_agents(ana):
    ana.sh("echo by person >> a.txt")
    Claude(ana).turn("git commit -qam theirs")
    assert authors(ana, "a.txt") == {"by person": PERSON}


def test_a_commit_with_hooks_off_keeps_its_authors(ana):
    claude = Claude(ana).turn(WRITES.format("agent"))
    ana.sh(f"{WRITES.format('person')}; {NO_HOOKS} commit -qam work")
    claude.turn("echo x >> b.txt")
    assert_each_line_is_its_writers(ana, "a.txt")


def test_squashing_a_strangers_lines_with_hooks_off_does_not_make_them_the_agents(world, ana):
    world.clone("eve").sh("echo theirs >> b.txt; git commit -qam theirs; git push -q origin HEAD:theirs")
    Claude(ana).turn(f"git pull -q --squash origin theirs; {NO_HOOKS} commit -q --no-edit; echo x >> b.txt")
    ana.sh("git mv b.txt moved.txt; git commit -qam moved; git push -q origin work")
    assert authors(world.land("work"), "moved.txt")["theirs"] == "unknown"


def test_nor_does_squashing_them_in_one_turn_and_committing_them_in_the_next(world, ana):
    world.clone("eve").sh("echo theirs >> b.txt; git commit -qam theirs; git push -q origin HEAD:theirs")
    Claude(ana).turn("git pull -q --squash origin theirs").turn("git commit -qm squashed")
    ana.sh("git mv b.txt moved.txt; git commit -qm moved; git push -q origin work")
    assert authors(world.land("work"), "moved.txt")["theirs"] == "pre-existing"
