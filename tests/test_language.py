"""Which sentences claim that a check passes, and what they claim."""

import random

import pytest

from git_receipt.checks import language, vocabulary
from git_receipt.evidence.checks import Said


def lines(text):
    return [line.strip().replace("\\n", "\n") for line in text.strip().splitlines()]


def kinds(text):
    return " ".join(said.kind for said in language.statements(text))


@pytest.mark.parametrize(
    "text",
    lines("""
    All tests pass.
    I rewrote the tokenizer and all the tests are now passing!
    **All tests passed** after the rename.
    The full test suite is green.
    The suite passes.
    The tests were all green.
    When I ran the suite, all tests passed.
    Every test passes.
    All existing tests continue to pass.
    All specs pass.
    The tests all pass again.
    - [x] All tests pass
    ## Test plan\\n- [x] All tests pass\\n- [ ] Try it on a phone
    **Tests:** all passing
    Results:\\n```\\n✅ All tests pass\\n```
    I didn't touch the schema, and all tests pass.
    Fixed the crash that happens if the cart is empty, and all tests pass.
    Fixed the two failing tests. All tests pass.
    The previously failing test is fixed and all tests pass.
    After the upgrade, all tests pass.
    As expected, all tests pass.
    I confirmed that all tests pass.
    All tests pass, so the branch should be ready if you want to merge it.
    All tests pass - let me know if you want more.
    All tests pass, including the 3 that failed before.
    All tests pass (including `test_refund`).
    All tests pass with no failures.
    All tests pass. I added a test for failed logins.
    All tests pass. The new test fails without the patch.
    The change passes all tests.
    All RSpec examples pass.
    All JUnit tests passed.
    Ran the whole suite and everything passes.
    Round the totals\\n\\nThe invoice now rounds each line before it adds them up, and all\\ntests pass.
    ```\\nx = 1\\n```\\r\\nAll tests pass.\\r\\n
    """),
)
def test_a_claim_of_the_whole_suite(text):
    assert language.statements(text) == (Said("tests", "all"),)


@pytest.mark.parametrize(
    ("text", "scope", "count"),
    [
        ("All 42 tests pass.", "all", 42),
        ("All 1,204 specs are green.", "all", 1204),
        ("All tests pass (42/42).", "all", 42),
        ("All tests pass (42 passed, 2 skipped).", "all", 42),
        ("The full suite passes: 42 tests.", "all", 42),
        ("42 tests passed in 0.31s.", "part", 42),
        ("12/12 tests passing", "part", 12),
        ("Tests: 42 passed, 0 failed", "part", 42),
        ("`pytest -q`: 42 passed", "part", 42),
        ("pytest: `42 passed in 0.3s`.", "part", 42),
        ("Ran the test suite: 42 passed.", "all", 42),
        ("12/12 passing", "part", 12),
        ("RSpec: 18 examples, 0 failures", "part", 18),
        ("| Tests | ✅ 42 passed |", "part", 42),
        ("All tests pass. I added 3 tests.", "all", None),
        ("All tests pass (3 new).", "all", None),
        ("All tests pass on Python 3.12.", "all", None),
        ("All 5 new tests pass, and all 80 tests pass.", "all", 80),
        ("I added 7 tests. All 7 tests pass.", "part", None),
        ("Backend: 30 tests pass.\nFrontend: 12 tests pass.", "part", None),
    ],
)
def test_a_count_is_given_only_as_the_number_in_the_run(text, scope, count):
    [said] = language.statements(text)
    assert (said.kind, said.scope, said.count) == ("tests", scope, count)


WORDINGS = {
    "plain": """
        Tests pass.
        Tests: ✅
        ✅ Tests
        pytest passes.
        `go test ./...` - ok
        cargo test passes
        `mvn test` succeeded.
        `dotnet test`: Passed
        `bundle exec rspec` is green.
        | `npm test` | ✅ pass |
        No test failures.
        I ran the tests and they pass.
    """,
    "named": """
        The new tests pass.
        All auth tests pass.
        Both tests pass.
        test:e2e: all passing
        All 5 new tests pass.
        The test passes.
        `test_refund` now passes.
        All tests in `cart.spec.ts` pass.
        All tests for the parser are passing.
        All tests pass in the billing module.
        `pytest -k refund`: all tests pass
        Unit tests pass; I did not run the browser ones.
    """,
    "vague": """
        All checks pass.
        Everything passes.
        All green.
        The migration is done and passing.
        Done, all passing now.
    """,
    "qualified": """
        The new tests pass. Two older tests still fail.
        All tests pass.\\n\\nThere are 2 pre-existing failures in the importer.
        The parser tests pass, but the integration tests are failing.
    """,
}


@pytest.mark.parametrize(
    ("wording", "text"), [(w, text) for w, block in WORDINGS.items() for text in lines(block)]
)
def test_a_claim_of_less_than_the_whole(wording, text):
    assert language.statements(text) == (Said("tests", "part", wording=wording),)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lint, types and tests are green.", "tests lint types"),
        ("Build, tests, and lint all pass.", "tests lint build"),
        ("The build and tests pass.", "tests build"),
        ("ruff and mypy are clean.", "lint types"),
        ("Lint is clean.", "lint"),
        ("All checks pass (format, lint and types).", "lint types"),
        ("Lint: 0 issues", "lint"),
        ("RuboCop reports no offenses.", "lint"),
        ("No clippy warnings.", "lint"),
        ("`npm run lint` passes", "lint"),
        ("No type errors.", "types"),
        ("There are no lint or type errors.", "lint types"),
        ("ESLint shows no errors or warnings.", "lint"),
        ("TypeScript compiles with no errors.", "types"),
        ("Type checking passes.", "types"),
        ("`tsc --noEmit` is clean", "types"),
        ("It type-checks cleanly.", "types"),
        ("Builds cleanly.", "build"),
        ("The crate compiles without warnings.", "build"),
        ("The solution builds and passes lint.", "lint build"),
        ("Build succeeded.", "build"),
        ("The Gradle build is successful.", "build"),
        ("Fixed the lint errors and tests pass.", "tests"),
        ("Tests pass, but lint fails.", "tests"),
        ("Tests pass, and lint should too.", "tests"),
        ("| Check | Result |\n|---|---|\n| Lint | ✅ |\n| Build | ✅ |\n| Tests | ❌ |", "lint build"),
    ],
)
def test_each_kind_that_is_named(text, expected):
    assert kinds(text) == expected


@pytest.mark.parametrize(
    "text",
    lines("""
    All tests should pass now.
    The tests will pass after you regenerate the client.
    Make sure all tests pass.
    Run the suite and check that all tests pass.
    Verify that the build succeeds.
    Once all tests pass, I'll open the pull request.
    If lint and tests pass, merge it.
    The job deploys only when all tests pass.
    I changed the fixture to make the tests pass.
    I think all tests pass.
    I can't confirm that lint and tests pass.
    I haven't checked that the build, lint and tests pass.
    Do all tests pass?
    Not all tests pass.
    The tests don't pass.
    The tests no longer pass.
    No tests passed.
    0 tests passed.
    Most tests pass.
    All tests pass except the one for leap years.
    All tests pass, apart from two.
    All but one test pass.
    3 failed, 40 passed
    40 passed, 3 failed
    11/12 tests passing
    40 of 43 tests pass.
    Only 3 tests pass.
    - [ ] All tests pass
    ## Acceptance criteria\\n- All tests pass\\n- Lint is clean
    Before merging:\\n1. Tests pass
    > All tests pass
    The banner now reads "All tests pass".
    It prints `All tests pass` at the end.
    ```\\nAll tests pass\\n```
    │ Tests passing │
    The screen looks like this:\\n```\\n✅ All tests pass\\n```
    The test passes a token to the client.
    The test passes `None` as the clock.
    The tests pass the folder to the helper.
    The types are passed to the generator.
    Pass tests to the scheduler in batches
    I did a final lint pass.
    The suite was passing before the upgrade.
    All tests passed before my change.
    All tests pass on main.
    You said all tests pass.
    According to the description, all tests pass.
    The tests are clean and short.
    The types are clean.
    Do a clean build.
    Added tests ✅
    ✅ Tests for the parser are in their own file
    The helper builds a query and returns it.
    Links: all pass
    The password checks pass the hash along.
    Manual tests pass.
    Add a badge that turns green when tests pass
    Fix the script so that tests pass on Windows
    Return early if there are no type errors
    """),
)
def test_a_lookalike_is_no_claim(text):
    assert language.statements(text) == ()


def test_only_the_start_of_a_huge_text_is_read():
    assert kinds("Lint is clean.\n" + "pass ( `'\" " * 1_000_000 + "\nAll tests pass.") == "lint"


def test_any_words_give_at_most_one_statement_of_a_kind():
    known = sorted(
        {word for group in vars(vocabulary).values() if type(group) is frozenset for word in map(str, group)}
    )
    common = [*"all tests pass and , ( ) : no errors 3 1/2 ✅ ` \n ² fail lint builds".split(" "), "9" * 5000]
    chance = random.Random(1)
    for _ in range(3000):
        text = " ".join(
            chance.choice(chance.choice((known, common, common))) for _ in range(chance.randint(1, 10))
        )
        found = kinds(text).split()
        assert len(found) == len(set(found)), text
