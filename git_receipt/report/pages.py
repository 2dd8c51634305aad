"""Fills in the HTML templates. Every value is escaped, and none can hold a control character."""

from functools import cache

import jinja2

from git_receipt.report import outline
from git_receipt.report.text import dollars, minute, plural, safe, safe_lines


def _printable(value: object) -> object:
    # What a macro returns is a subclass of str, and has been through here already.
    return safe(value) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("git_receipt.report"),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        plural=plural, lines=safe_lines, spent=outline.spent, dollars=dollars, minute=minute
    )
    environment.globals.update(UNVERIFIED=outline.UNVERIFIED, NOT_EVIDENCE=outline.NOT_EVIDENCE)
    return environment


def render(template: str, **values: object) -> str:
    """The page that this file of templates/ makes of the values."""
    return _environment().get_template(template).render(values)
