"""Where each runner keeps its configuration, and which settings there leave tests out."""

import posixpath
import re
from fnmatch import fnmatchcase, translate
from functools import cache
from pathlib import PurePosixPath

from git_receipt.report.weakened import settings
from git_receipt.report.weakened.settings import Setting

# File names, in any folder. After `#` comes the runner's table in a file that others share.
_TEST_RUNNERS = {
    "pytest": "pytest.ini .pytest.ini pytest.toml .pytest.toml conftest.py pyproject.toml#tool.pytest"
    " setup.cfg#tool:pytest tox.ini#pytest",
    "jest": "jest.config.* package.json#jest",
    "vitest": "vitest.config.* vitest.workspace.* vite.config.*",
    "mocha": ".mocharc* package.json#mocha",
    "playwright": "playwright.config.*",
    "rspec": ".rspec spec_helper.rb",
    "nextest": "nextest.toml",
    "phpunit": "phpunit.xml phpunit.xml.dist",
    "maven": "pom.xml maven.config",
    "gradle": "build.gradle build.gradle.kts",
    "dotnet test": "*.runsettings xunit.runner.json",
}
_OTHERS = {
    "coverage": ".coveragerc pyproject.toml#tool.coverage",
    "ruff": "ruff.toml .ruff.toml pyproject.toml#tool.ruff",
    "flake8": ".flake8 setup.cfg#flake8 tox.ini#flake8",
    "pylint": ".pylintrc pylintrc pyproject.toml#tool.pylint",
    "black": "pyproject.toml#tool.black",
    "mypy": "mypy.ini .mypy.ini pyproject.toml#tool.mypy setup.cfg#mypy",
    "pyright": "pyrightconfig.json pyproject.toml#tool.pyright",
    "eslint": "eslint.config.* .eslintrc* .eslintignore package.json#eslintConfig",
    "biome": "biome.json biome.jsonc",
    "prettier": ".prettierignore .prettierrc*",
    "tsc": "tsconfig.json tsconfig.*.json",
    "golangci-lint": ".golangci.*",
    "clippy": "clippy.toml .clippy.toml Cargo.toml#lints Cargo.toml#workspace.lints",
    "rubocop": ".rubocop.yml .rubocop_todo.yml",
    "shellcheck": ".shellcheckrc",
    "pre-commit": ".pre-commit-config.yaml",
}
_FILES = {runner: files.split() for runner, files in (_TEST_RUNNERS | _OTHERS).items()}
# These hold dependencies and the build as well, so only a setting that leaves tests out counts in them.
_MIXED = ("pom.xml", "build.gradle", "build.gradle.kts", "vite.config.*", "spec_helper.rb")

_LEAVES_OUT = re.compile(
    r"(?:^|[\s\"'=])(?:--(?:deselect|ignore|ignore-glob|co|collect-only|exclude-pattern|tag|grep)\b|-[km]\b)"
    r"|\b(?:collect_ignore|pytest_ignore_collect|norecursedirs|testPathIgnorePatterns|modulePathIgnorePatterns"
    r"|testNamePattern|passWithNoTests|testIgnore|grepInvert|filter_run_excluding|default-filter|TestCaseFilter"
    r"|skipTests|maven\.test\.skip|testFailureIgnore|excludedGroups|excludeTags|excludeTestsMatching|ignoreFailures)"
    r"|\bpytest_collection_modifyitems\b(?s:.){0,2000}?(?:items\[:\] =|items\.(?:remove|clear|pop)|del items)"
    r"|\b(?:exclude|ignore)\b.{0,200}?(?:[._-](?:test|spec)\b|Test|\b(?:tests?|e2e)/)"
    r"|\btest\b.{0,60}?\bexclude\b.{0,60}?[\[ ][\"'](?![*/]*+(?:node_modules|dist)\b)"
)
# These choose the tests, and leave some out when they lose a value.
_CHOOSES = {"testpaths", "python_files", "python_functions", "python_classes", "testMatch", "testRegex"}
# A setting is held against this many others, which no real file exceeds. The rest count as different.
_COMPARED = 500
# A list under such a key may span lines, so each of its lines is given the key.
_LIST = re.compile(r"(\w++)[\"']? *+: *+[\[{][^\]}]*+$")


def _entries(path: str, runner: str) -> list[tuple[str, str]]:
    """The runner's file patterns that this path matches, each with its table."""
    name = posixpath.basename(path)
    split = (entry.partition("#") for entry in _FILES[runner])
    return [(pattern, table) for pattern, _, table in split if fnmatchcase(name, pattern)]


def runners_of(path: str) -> list[str]:
    """The runners that a file of this name may configure."""
    if not _any_name().match(posixpath.basename(path)):
        return []
    return [runner for runner in _FILES if _entries(path, runner)]


@cache
def _any_name() -> re.Pattern[str]:
    """One pattern for them all, since most changed files configure nothing."""
    return re.compile(
        "|".join(translate(entry.partition("#")[0]) for files in _FILES.values() for entry in files)
    )


def runs_tests(runner: str) -> bool:
    """Whether it is a runner of tests, and not a linter or a type checker."""
    return runner in _TEST_RUNNERS


def is_mixed(path: str, runner: str) -> bool:
    """Whether most of the file has nothing to do with the runner."""
    return any(pattern in _MIXED for pattern, _ in _entries(path, runner))


def settings_of(path: str, text: str, runner: str) -> list[Setting]:
    """What the file sets for the runner. A hook's version is a dependency, and is left out."""
    found, keys = [], list[str]()
    for setting in settings.of(path, text, [table for _, table in _entries(path, runner) if table]):
        if setting.line is None or path.endswith(".py"):
            found.append(setting)
        elif opened := _LIST.search(setting.value[-200:]):
            found.append(setting._replace(keys=tuple(keys[-2:])))
            keys.append(opened[1])
        elif setting.value.startswith(("]", "}")):
            del keys[-1:]
        elif not setting.value.startswith("rev:"):
            found.append(setting._replace(keys=tuple(keys[-2:]), value=setting.value.rstrip(",")))
    return found


def leaves_out(
    added: list[Setting], removed: list[Setting], after: list[Setting]
) -> tuple[list[Setting], list[Setting]]:
    """Of the settings that a change adds and removes, those by which fewer tests are run."""

    def exclusions(setting: Setting) -> int:
        text = " ".join([*setting.keys, setting.value])
        return 0 if "coverage" in text or setting.value == "False" else len(_LEAVES_OUT.findall(text))

    def is_stricter(setting: Setting) -> bool:
        """One line may hold an exclusion that it had before, beside the option that changed."""
        return any(
            old.keys == setting.keys and exclusions(old) and _arguments(setting) <= _arguments(old)
            for old in removed[:_COMPARED]
        )

    excluding = [setting for setting in added if exclusions(setting) and not is_stricter(setting)]
    return excluding + _first_narrowed(added, removed, after), [
        old for old in removed if _is_lost(old, after)
    ]


def _is_lost(old: Setting, after: list[Setting]) -> bool:
    """Whether a setting chose tests that its key no longer chooses, itself or by a folder above them."""
    if not _CHOOSES.intersection(old.keys):
        return False
    kept = {word.rstrip("/") for new in after[:_COMPARED] if new.keys == old.keys for word in _arguments(new)}
    return bool(kept) and any(
        kept.isdisjoint(map(str, [PurePosixPath(word), *PurePosixPath(word).parents]))
        for word in _arguments(old)
    )


def _first_narrowed(added: list[Setting], removed: list[Setting], after: list[Setting]) -> list[Setting]:
    """A first `testpaths` that names less than a top folder."""
    paths = [setting for setting in after if "testpaths" in setting.keys]
    is_first = set(paths) <= set(added) and not any("testpaths" in setting.keys for setting in removed)
    return paths if is_first and all("/" in setting.value.strip("./") for setting in paths) else []


def _arguments(setting: Setting) -> set[str]:
    """The words of a setting, without the options that leave nothing out."""
    words = re.findall(r"[^\s\"',\[\]]++", setting.value)
    return {word for word in words if not word.startswith("-") or _LEAVES_OUT.match(word)}
