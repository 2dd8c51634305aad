"""Other people's text, as Markdown that stays text."""

import re

from git_receipt.report.text import safe, safe_lines


def code(text: str) -> str:
    """In a code span no link, mention or tag takes effect. Safe inside a table's cell too."""
    # GitHub and GitLab see no code span in a fence of more than 80 backticks.
    text = re.sub("`{20,}", "```…", safe(text).replace("|", "\u2223"))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"


def fenced(text: str) -> str:
    """A code block that no line of the text can end. It must begin a line, outside any HTML."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 3)
    return "\n".join([fence, *safe_lines(text), fence])


def table(header: list[str], rows: list[list[str]]) -> list[str]:
    """The lines of a table, or none if it has no rows. The cells must be safe already."""
    return ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)] if rows else []
