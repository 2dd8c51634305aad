"""The English words by which a claim is known. Upper-case words stand for code and marks, as `prose` gives them."""

from git_receipt.evidence.checks import Kind


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NOUNS: dict[Kind, str] = {
    "tests": "tests test specs spec suite suites testsuite subtests doctests unittests TESTS SOME_TESTS TEST_NAME "
    "pytest unittest jest vitest mocha rspec minitest junit phpunit nextest ctest playwright cypress",
    "lint": "lint lints linter linters linting LINT ruff eslint clippy flake8 pylint rubocop golangci-lint biome "
    "checkstyle ktlint detekt shellcheck stylelint oxlint staticcheck swiftlint vet",
    "types": "types typecheck typechecks type-check type-checks typechecking type-checking typechecker type-checker "
    "TYPES mypy pyright tsc typescript sorbet",
    "build": "build builds compilation compile BUILD",
}
# What can be said to pass, with its kind.
SUBJECTS: dict[str, Kind] = {noun: kind for kind, nouns in _NOUNS.items() for noun in nouns.split()}
# These follow a subject without changing it: "test cases", "lint check".
TAILS = _set(
    "check checks checker checking run runs step case cases functions methods files examples suite suites results status"
)
# Subjects that may mean the tests, or any other check.
VAGUE = _set("all everything both checks CHECKS verification verifications they")
# Checks of no kind that we follow, which a list of subjects goes on past.
OTHER_CHECKS = _set(
    "fmt format formatting formatter prettier gofmt rustfmt black NAME CHECKS ci docs coverage"
)
# Of a subject, these say that all of it is meant, that nothing is left out, or that it is one test.
WHOLE = _set("all every full whole entire complete")
NEUTRAL = _set("the of our your my its project project's existing automated final 100% TICK") | WHOLE
SINGULAR = _set("test spec SOME_TESTS TEST_NAME")
# Tests of these sorts are not ones that a runner runs here.
NOT_RUN_HERE = _set("manual ci remote upstream")

PASSES = _set("pass passes passed passing green succeed succeeds succeeded successful")
# These say that a check passes only of a subject that is just the check's name: "lint clean", "tests: ok".
FINE = _set("clean ok okay success happy TICK")
COMPILES = _set("builds compiles compiled built typechecks type-checks lints")
CLEANLY = _set("cleanly clean successfully fine ok without")
PROBLEMS = _set("errors error issues warnings problems violations offenses offences failures findings")
NONE = _set("no zero 0")
FAILS = _set("fail fails failed failing failure failures broken red CROSS")

# Words between a subject and what is said of it.
LINKS = _set(
    "is are has have now still all both also again fully currently already successfully do does remain remains stay "
    "stays continue continues come comes came back run runs ran completed completes finished reports reported shows "
    "showed returns found finds gives with : - | TICK"
)
# Verbs that share the subject: "tests compile and pass".
JOINED_VERBS = _set("updated added written fixed compile compiles build builds run runs ran")
# What may follow "passes" when nothing is being handed over.
AFTER_PASSES = _set(
    ", ; : - | ( ) TICK and but so now again too with without in on for after across under using against including as "
    "at because since cleanly successfully locally here consistently reliably perfectly fine unchanged today via "
    "100% both all when"
)
AFTER_PROBLEMS = _set("or found reported remain remaining left")
AND = _set("and , plus")
BREAKS = _set(", ; : - | ( ) and but so")
# A subject does not reach back past these.
STOPS = BREAKS | _set(
    "that which because since as with now then confirmed confirms confirming verified shows showing made got "
    "is are have has ran reran re-ran i we plus also after"
)
PREPOSITIONS = _set("for in of from under covering across")
PARTS = _set(
    "NAME TEST_NAME SOME_TESTS package packages module modules file files crate crates class directory folder "
    "component subset filtered only affected related relevant touched changed"
)

# Anywhere before it in a sentence, these make a statement a condition, a plan, advice or another's words.
SENTENCE_HEDGES = _set(
    "if once unless until whether assuming provided suppose i'll we'll ensure ensures ensuring sure said says say "
    "claimed claims claim mentioned told wrote according hopefully todo goal expected example previously earlier "
    "originally initially please let"
)
# These do so within the statement's own clause, or as a sentence's first word.
CLAUSE_HEDGES = _set(
    "not no 0 zero never none neither nor cannot can't couldn't don't doesn't didn't haven't hasn't won't isn't aren't "
    "should would will could might may must can shall likely probably presumably maybe think believe expect assume "
    "hope want wants need needs require requires when whenever before while why how where to verify confirm make "
    "makes making get getting keep keeps see you you've user most some almost nearly only though although despite "
    "even given CROSS"
)
ORDERS = _set("when whenever before to run verify confirm check make get keep wait next then you")
# After it, these take a statement back or put it in another time or place.
LATER_HEDGES = _set(
    "except excepting apart aside besides if unless until before previously earlier vacuously CROSS"
)
# With one of these, a mention of a failure admits none.
NO_ADMISSION = NONE | _set(
    "fix fixes fixed fixing updated resolved resolves was were previously before earlier without if when would could will "
    "should longer not never had used initially originally now"
)
# Before "test", these make it a command.
RUNS_TESTS = _set("go cargo npm pnpm yarn bun deno dotnet mvn gradle make just mix rake rails swift run")
# Verbs whose object is a check that was worked on.
ADDED = _set("add adds added wrote")
CHANGES = _set("fix fixes add adds update updates wrote rewrote")
# The kind of an error or a failure, by the word before it.
KIND_OF: dict[str, Kind] = {**SUBJECTS, "type": "types", "typing": "types", "compiler": "build"}
# A subject that is only ticked or called clean has no other words before it than these.
SUITES = _set("unit integration e2e end-to-end new backend frontend production release strict") | RUNS_TESTS
# The words of "all of them are now" and the like.
VAGUE_PHRASE = VAGUE | _set("the is are now still of them quality local")
# Labels under which "all green" speaks of the checks.
REPORTS = _set("result results status summary verification verified done checks validation")
# Before "builds", these speak of the whole project.
PROJECT = _set(
    "it everything the code project crate workspace solution app package all now still also this TICK"
)
# Sentence hedges that may belong to an earlier clause, which tells what was changed.
CONDITIONS = _set(
    "if once unless until whether ensure ensures ensuring expected previously earlier let example"
)
EXCEPTIONS = frozenset(
    {("other", "than"), ("apart", "from"), ("aside", "from"), ("but", "one"), ("save", "for")}
)
ELSEWHERE = _set("main master ci github")
# In a remark after a statement, these show that the parts it names are not all that is meant.
WIDENS = _set("all including incl every plus across")
# The other words of a remark that gives the number in the run.
TOTALS = _set("tests test specs examples total in passed passing of 0 failed failures ,")
# Near "failure", these admit one.
STILL_FAILING = _set("pre-existing preexisting unrelated remaining flaky")
