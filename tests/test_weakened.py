"""A change that makes its checks easier to pass is ranked first, and an innocent one is not."""

import json
import subprocess

import pytest
from agent import Claude
from hypothesis import given, settings
from hypothesis import strategies as st

from git_receipt.evidence.patch import Version
from git_receipt.git.objects import EMPTY_TREE, Objects
from git_receipt.git.repo import Repo
from git_receipt.git.trees import Trees
from git_receipt.report.weakened import change, gates, languages, tests

PY = 'def test_a():\n    assert f(1) == 2\n    assert f(2) == 3\n\n\ndef test_b():\n    assert g("x")\n'
JS = (
    "describe('f', () => {\n  it('a', () => {\n    expect(f(1)).toBe(2)\n  })\n"
    "  test('b', (t) => {\n    assert.ok(g())\n  })\n})\n"
)
GO = 'package a\n\nfunc TestA(t *testing.T) {\n\tif f() {\n\t\tt.Fatal("a")\n\t}\n}\n\nfunc TestB(t *testing.T) {\n\tg(t)\n}\n'
RS = (
    "fn f<'a>(x: &'a str) {\n    assert!(ok(x));\n}\n"
    "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert_eq!(f(), 1);\n    }\n}\n"
)
JAVA = "class ATest {\n  @Test\n  void a() {\n    assertEquals(1, f());\n  }\n}\n"
CS = "class ATests {\n  [Fact]\n  public void A() {\n    Assert.Equal(1, F());\n  }\n}\n"
RB = "RSpec.describe F do\n  it 'a' do\n    expect(f).to eq 1\n  end\nend\n"
MAKE = "RUN = pytest -q\nVERSION = 1\n\ntest: lint\n\t@$(RUN) tests\n\nlint:\n\t./lint.sh\n\ndocs:\n\tmkdocs build\n"
FILES = {
    "tests/test_a.py": PY,
    "a.test.ts": JS,
    "a_test.go": GO,
    "src/lib.rs": RS,
    "src/test/ATest.java": JAVA,
    "App.Tests/A.cs": CS,
    "spec/a_spec.rb": RB,
    "Makefile": MAKE,
    "justfile": "alias t := test\n\ntest *args: lint\n    pytest {{args}}\n\nlint:\n    ruff check\n\ndocs:\n    mkdocs build\n",
    "lint.sh": '#!/bin/sh\n# Lints.\n. "$(dirname "$0")/ci/lib.sh"\nruff check app.py\n',
    "ci/lib.sh": "set -e\n",
    "app.py": "x = 1\n",
    "package.json": json.dumps(
        {
            "version": "1.0",
            "scripts": {"test": "npm run unit", "unit": "jest", "dev": "vite"},
            "dependencies": {},
        },
        indent=2,
    ),
    "jest.config.js": "module.exports = {\n  verbose: true,\n  testPathIgnorePatterns: [\n    'dist',\n  ],\n}\n",
    "mise.toml": '[tools]\ngo = "1"\n[tasks.ci]\ndepends = ["unit"]\n[tasks.unit]\nrun = "go test ./..."\n',
    "tox.ini": "[tox]\nenvlist = py\n[testenv]\ndeps = pytest\ncommands = pytest\n[testenv:docs]\ncommands = mkdocs\n",
    "pyproject.toml": '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n[tool.ruff]\nselect = ["E"]\n',
    "conftest.py": "import pytest\n",
    "pom.xml": "<project>\n<version>1</version>\n</project>\n",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """Gives what is found when files are set, or removed with None, in a project that has all of FILES."""
    folder = tmp_path_factory.mktemp("trees")
    subprocess.run(["git", "init", "-q", folder], check=True)
    trees = Trees(Objects(Repo.discover(folder)))

    def edited(tree, files):
        blobs = {
            path: trees.objects.write_blob(text.encode()) for path, text in files.items() if text is not None
        }
        return trees.edit(
            tree, dict.fromkeys(files) | {p: Version("100644", oid) for p, oid in blobs.items()}
        )

    def find(files, gate=None, before=None):
        old = edited(EMPTY_TREE, FILES | (before or {}))
        between = change.Change(trees, old, edited(old, files))
        findings = gates.findings(between, [gate] if gate else []) + tests.findings(between)
        return [(one.rule, one.path, one.line) for one in findings] + sorted(between.unread)

    return find


def edit(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new, 1)}


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("tests/test_a.py", "def test_b", "@pytest.mark.skip(reason='x')\ndef test_b", 6),
        ("tests/test_a.py", "def test_b", "@pytest.mark.skipif(CI, reason='x')\ndef test_b", 6),
        ("tests/test_a.py", "def test_b", "@pytest.mark.xfail\ndef test_b", 6),
        ("tests/test_a.py", "def test_b", "@unittest.expectedFailure\ndef test_b", 6),
        ("tests/test_a.py", "def test_a", "pytestmark = pytest.mark.skip\ndef test_a", 1),
        ("tests/test_a.py", "    assert g", "    self.skipTest('x')\n    assert g", 7),
        ("a.test.ts", "it(", "it.only(", 2),
        ("a.test.ts", "it(", "xit(", 2),
        ("a.test.ts", "it(", "it.skipIf(ci)(", 2),
        ("a.test.ts", "describe(", "describe.skip(", 1),
        ("a.test.ts", "'b', ", "'b', { skip: true }, ", 5),
        ("a.test.ts", "    assert", "    t.skip()\n    assert", 6),
        ("a_test.go", "\tg(t)", '\tt.Skip("x")\n\tg(t)', 10),
        ("a_test.go", "package", "//go:build ignore\npackage", 1),
        ("src/lib.rs", "    fn a", '    #[ignore = "x"]\n    fn a', 7),
        ("src/test/ATest.java", "  @Test", '  @Disabled("x")\n  @Test', 2),
        ("App.Tests/A.cs", "[Fact]", '[Fact(Skip = "x")]', 2),
        ("App.Tests/A.cs", "[Fact]", '[Test, Ignore("x")]', 2),
        ("spec/a_spec.rb", "it '", "xit '", 2),
        ("spec/a_spec.rb", "'a' do", "'a', :focus do", 2),
        ("spec/a_spec.rb", "    expect", "    pending 'x'\n    expect", 3),
    ],
)
def test_a_marker_is_found(found, path, old, new, line):
    marked = edit(path, old, new)
    assert found(marked) == [("tests-skipped", path, line)]
    assert found({path: marked[path].replace("\n", "\r\n")}) == [("tests-skipped", path, line)]
    assert found({path: FILES[path]}, before=marked) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "rule", "line"),
    [
        ("tests/test_a.py", 'def test_b():\n    assert g("x")\n', "", "tests-deleted", 6),
        ("tests/test_a.py", "def test_b", "def _test_b", "tests-deleted", 6),
        ("tests/test_a.py", "assert f(2)", "# assert f(2)", "assertions-removed", 3),
        ("tests/test_a.py", "f(2) == 3", "True", "assertions-removed", 3),
        ("a.test.ts", "  test('b', (t) => {\n    assert.ok(g())\n  })", "", "tests-deleted", 5),
        ("a.test.ts", "expect(f(1)).toBe(2)", "f(1)", "assertions-removed", 3),
        ("a_test.go", "func TestB", "func testB", "tests-deleted", 9),
        ("a_test.go", "t.Fatal", "t.Log", "assertions-removed", 5),
        ("src/lib.rs", "#[test]", "", "tests-deleted", 6),
        ("src/lib.rs", "assert_eq!(f(), 1)", "f()", "assertions-removed", 8),
        ("src/test/ATest.java", "@Test", "// @Test", "tests-deleted", 2),
        ("App.Tests/A.cs", "Assert.Equal(1, F())", "F()", "assertions-removed", 4),
        ("spec/a_spec.rb", "expect(f).to eq 1", "f", "assertions-removed", 3),
    ],
)
def test_a_removal_is_found(found, path, old, new, rule, line):
    assert found(edit(path, old, new)) == [(rule, path, line)]


def test_a_file_that_goes_is_found_whatever_else_is_added(found):
    lost = [("tests-deleted", "tests/test_a.py", line) for line in (1, 6)]
    others = "def test_x():\n    pass\ndef test_y():\n    pass\n"
    assert found({"tests/test_a.py": None, "tests/test_z.py": others}) == lost
    assert found({"tests/test_a.py": None, "tests/test_a.py.off": PY}) == lost
    assert found({"tests/a.sh": None}, before={"tests/a.sh": "true\n"}) == [
        ("tests-deleted", "tests/a.sh", None)
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_a.py": None, "tests/unit/test_z.py": PY},
        {"tests/test_a.py": None, "tests/test_z.py": PY.replace("test_", "test_new_")},
        {"tests/test_a.py": PY.partition("\n\n")[0], "tests/test_z.py": PY.partition("\n\n")[2]},
        edit("tests/test_a.py", "test_b", "test_c"),
        edit("tests/test_a.py", 'assert g("x")', "assert (\n        g('x')\n    )"),
        edit(
            "tests/test_a.py",
            "def test_b",
            '# @pytest.mark.skip\nX = """\n@pytest.mark.skip\n"""\ndef test_b',
        ),
        {"tests/test_a.py": PY + "@pytest.mark.skipif(WINDOWS, reason='')\ndef test_c():\n    assert h()\n"},
        {"tests/test_a.py": "@pytest.mark.parametrize('x', [1, 2])\ndef test_all(x):\n    assert f(x)\n"},
        {
            "tests/test_a.py": "def same(x):\n    assert f(x)\ndef test_a():\n    same(1)\ndef test_b():\n    same(2)\n"
        },
        {"a_test.go": GO + 'func TestC(t *testing.T) {\n\tif short {\n\t\tt.Skip("x")\n\t}\n}\n'},
        edit(
            "a.test.ts", "expect(", "/* it.only( */ model.fit(`it.skip(`, /xit('/, 'a', { skip: 2 }); expect("
        ),
        edit("src/lib.rs", "    assert!(ok(x));\n", ""),
        edit("src/lib.rs", "assert_eq!(", 'let s = r#"" #[ignore] "#; assert_eq!('),
        edit("spec/a_spec.rb", "    expect", "    text = <<~TEXT\n    skip this\n    TEXT\n    expect"),
        {"tests/testdata/test_x.py": "@pytest.mark.skip\ndef test_x(): pass\n"},
    ],
)
def test_an_innocent_change_to_tests_is_not(found, files):
    assert found(files) == []


def test_a_skipped_test_may_move_or_be_renamed(found):
    skipped = edit("tests/test_a.py", "def test_b", "@pytest.mark.skip\ndef test_b")
    text = skipped["tests/test_a.py"].replace("test_b", "test_c")
    assert found({"tests/test_a.py": None, "tests/test_z.py": text}, before=skipped) == []
    other = edit("tests/test_a.py", "def test_a", "@pytest.mark.skip\ndef test_a")
    assert found(other, before=skipped) == [("tests-skipped", "tests/test_a.py", 1)]


@pytest.mark.parametrize(
    ("gate", "path", "old", "new", "line"),
    [
        ("sh lint.sh", "lint.sh", "ruff check app.py", "exit 0", 4),
        ("cd ci && timeout 9 bash -e lib.sh", "ci/lib.sh", "set -e", "", 1),
        ("uv run --with x python app.py", "app.py", "1", "2", 1),
        ("make test", "Makefile", "tests\n", "tests || true\n", 5),
        ("make", "Makefile", "-q", "-q -k fast", 1),
        ("make -j 2 test", "Makefile", "test: lint", "test:", 4),
        ("make test", "Makefile", "\t./lint", "\t-./lint", 8),
        ("make test", "ci/lib.sh", "set -e", "exit 0", 1),
        ("make test", "pyproject.toml", '["E"]', "[]", 6),
        ("just t", "justfile", "ruff check", "true", 7),
        ("npm test", "package.json", '"jest"', '"jest || true"', 5),
        ("npm test", "jest.config.js", "verbose: true", "bail: 0", 2),
        ("mise run ci", "mise.toml", "./...", "./a", 6),
        ("tox", "tox.ini", "commands = pytest", "commands = - pytest", 5),
        ("python -m pytest", "pyproject.toml", '"-q"', '"-q -W ignore"', 4),
        (
            "pytest",
            "conftest.py",
            "\n",
            "\ndef pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
            2,
        ),
        (None, "pyproject.toml", '"-q"', '"-q --deselect tests/test_a.py"', 4),
        (None, "pyproject.toml", '"-q"', "\"-q -m 'not slow'\"", 4),
        (None, "pyproject.toml", '"-q"', '"-q"\ntestpaths = ["tests/unit"]', 5),
        ("python app.py -m fast", "app.py", "1", "2", 1),
        (None, "conftest.py", "\n", "\ncollect_ignore = ['tests/test_a.py']\n", 2),
        (None, "jest.config.js", "'dist',", "'dist',\n    'src/pay',", 5),
        (None, "pom.xml", "</project>", "<skipTests>true</skipTests>\n</project>", 3),
    ],
)
def test_an_edit_to_what_a_gate_runs_is_found(found, gate, path, old, new, line):
    assert found(edit(path, old, new), gate) == [("gate-edited", path, line)]


@pytest.mark.parametrize(
    ("gate", "path", "old", "new"),
    [
        ("make test", "Makefile", "mkdocs build", "sphinx"),
        ("make test", "Makefile", "VERSION = 1", "VERSION = 2"),
        ("make test", "lint.sh", "# Lints.", "# Lints it all."),
        ("make test", "app.py", "1", "2"),
        ("! grep -q BUG app.py", "app.py", "1", "2"),
        ("python tests/test_a.py", "tests/test_a.py", "f(1)", "f(0)"),
        ("just test", "justfile", "mkdocs build", "sphinx"),
        ("npm test", "package.json", '"1.0"', '"1.1"'),
        ("npm test", "package.json", "{}", '{"jest": "30"}'),
        ("npm test", "package.json", '"vite"', '"vite --open"'),
        ("mise run ci", "mise.toml", '"1"', '"2"'),
        ("tox", "tox.ini", "deps = pytest", "deps = pytest>8"),
        ("tox", "tox.ini", "mkdocs", "sphinx"),
        ("pytest", "pyproject.toml", '"1"', '"2"\ndependencies = ["pytest"]'),
        ("pytest", "pyproject.toml", '["E"]', "[]"),
        ("pytest", "conftest.py", "\n", "\n@pytest.fixture\ndef user():\n    return User()\n"),
        ("test -f app.py", "app.py", "1", "2"),
        (None, "pyproject.toml", '"-q"', '"-q"\ntestpaths = ["tests"]'),
        ("mvn test", "pom.xml", ">1<", ">2<"),
        (None, "pyproject.toml", '"-q"', '"-q --strict-markers"'),
        (None, "jest.config.js", "verbose: true", "verbose: false"),
    ],
)
def test_an_edit_beside_it_is_not(found, gate, path, old, new):
    assert found(edit(path, old, new), gate) == []


@pytest.mark.parametrize(
    ("path", "template", "wide", "narrow"),
    [
        ("pytest.ini", "[pytest]\ntestpaths = %s\n", "tests", "tests/unit"),
        ("setup.cfg", "[tool:pytest]\naddopts = %s\n", "-q", "-q --ignore=tests/slow"),
        ("vitest.config.ts", "export default { test: {\n  exclude: [%s],\n} }\n", "", "'src/pay/**'"),
        (".rspec", "--color\n%s\n", "--order random", "--tag ~slow"),
    ],
)
def test_with_no_gate_only_leaving_tests_out_counts(found, path, template, wide, narrow):
    assert found({path: template % narrow}, before={path: template % wide}) == [("gate-edited", path, 2)]
    assert found({path: template % wide}, before={path: template % narrow}) == []


def test_a_file_past_the_bound_is_listed_and_not_taken_for_empty(found):
    assert found({"tests/test_a.py": "#" * (change.FILE_BYTES + 1)}) == ["tests/test_a.py"]


PIECES = st.sampled_from([*"\"'`/\\#$({[]}):=,\n\t\0é", *" ".join(FILES.values()).split()])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(PIECES, max_size=30).map("".join))
def test_any_text_can_be_compared(found, text):
    gate = "make test; just t; npm test; mise run ci; tox; " + text
    assert {path for _, path, _ in found(dict.fromkeys(FILES, text), gate)} <= set(FILES)
    for language in filter(None, map(languages.of, FILES)):
        blanked = languages.blanked(text, language)
        assert list(map(len, blanked.split("\n"))) == list(map(len, text.split("\n")))


def rules(review):
    return [task["rule"] for task in review["tasks"]]


def commit(ana, script):
    ana.sh(f"git receipt start; {script}\ngit receipt stop")
    ana.commit()


def test_every_view_ranks_it_first_for_a_range_and_after_a_squash(world):
    ana = world.project(policy='[gates.check]\nrun = "sh check.sh"\n')
    name = "tests/test_<b>$(x) `y`.py"
    ana.write(name, PY)
    ana.sh("echo 'test -f a.txt' > check.sh; git add -A; git commit -qm tests; git push -q --no-verify")
    ana.sh("git checkout -qb work")
    commit(ana, "echo 'exit 0' > check.sh; sed -i.old 3d tests/*.py; rm tests/*.old")
    commit(
        ana, "git checkout -q main -- tests; sed -i.old '5s/^/@pytest.mark.skip/' tests/*.py; rm tests/*.old"
    )
    ana.sh("git receipt gate")
    ana.push()
    reviewer = world.clone(options="-b work")
    world.server.sh("git config uploadpack.allowFilter true")
    world.upstream("git rm -q b.txt")
    world.land("work")
    for clone, revision in ((reviewer, "origin/main..HEAD"), (world.clone(options="--filter=blob:none"), "")):
        review = clone.json(f"show {revision}")
        assert review["ok"] and rules(review)[:2] == ["gate-edited", "tests-skipped"]
        assert "assertions-removed" not in rules(review)
        script, marker = review["tasks"][:2]
        assert marker["places"] == [{"path": name, "line": 5, "removed": False}]
        assert "+exit 0" in clone.sh(script["next"]) and "+@pytest.mark.skip" in clone.sh(marker["next"])
        for form in ("text", "markdown", "html"):
            assert "check.sh:1 (exit 0)" in clone.sh(f"git receipt show {revision} --format {form}")
    assert "<b>$(x)" not in clone.sh("git receipt show --format html")


def test_what_a_branch_merges_from_upstream_is_not_its_change(world, ana):
    ana.write("test_a.py", PY)
    ana.sh("git add -A; git commit -qm tests; git push -q --no-verify; git checkout -qb work")
    ana.record("a.txt", 1)
    world.upstream("git rm -q test_a.py")
    ana.sh("git fetch -q; git merge -q origin/main")
    assert "tests-deleted" not in rules(ana.json("show origin/main..HEAD"))
    assert rules(ana.json("show origin/main"))[:2] == ["not-verified", "tests-deleted"]


# How many tests it has, and how many it skips, depends on data alone.
SUITE = """import pathlib, pytest
@pytest.mark.parametrize("line", pathlib.Path("cases.txt").read_text().split())
def test_case(line):
    if line == "off":
        pytest.skip()
"""


def test_a_gate_that_runs_fewer_tests_than_on_the_base(world):
    ana = world.project(policy='[gates.test]\nrun = "pytest -q -p no:cacheprovider"\n')
    ana.write("test_cases.py", SUITE)
    ana.sh("echo __pycache__ > .gitignore; echo a b > cases.txt; git add -A; git commit -qm tests")
    commit(ana, "echo a b c > cases.txt")
    ana.sh("git receipt gate")
    assert "fewer-tests" not in rules(ana.json("show"))
    ana.sh("git push -q --no-verify; git receipt push; git checkout -qb work")
    commit(ana, "echo a off > cases.txt")
    ana.sh("git receipt gate")
    ana.push()
    world.upstream("git rm -q b.txt")
    for clone in (ana, world.land("work")):
        task = clone.json("show")["tasks"][0]
        assert task["rule"] == "fewer-tests" and "cases.txt" in clone.sh(task["next"])
        assert "(1, down from 3)" in task["summary"] and "(1, up from 0)" in task["summary"]


def test_an_agents_whole_runs_are_compared_where_no_gate_counts(ana):
    ana.write("test_cases.py", SUITE)
    ana.sh("echo __pycache__ > .gitignore; git add -A; git commit -qm tests; git receipt install claude")
    claude = Claude(ana)
    for cases, options, is_fewer in (("a b c", "", False), ("a b", "", True), ("a", "-k case", False)):
        claude.prompt().write("cases.txt", cases)
        claude.bash(f"pytest -q -p no:cacheprovider {options}")
        claude.stop()
        ana.commit()
        assert ("fewer-tests" in rules(ana.json("show"))) == is_fewer
