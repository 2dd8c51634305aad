"""Makes other people's text safe to show."""

from collections.abc import Iterable


def safe(text: str) -> str:
    """No control character, escape sequence or change of direction gets through."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def safe_lines(text: str) -> list[str]:
    """The lines of a text, each made safe, with spaces for its tabs."""
    return [safe(line.expandtabs(4)) for line in text.splitlines()]


def plural(count: int, noun: str) -> str:
    """The count with its noun, such as "2 files"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some(names: Iterable[str], most: int = 5) -> str:
    """The first names, and a count of the rest."""
    listed = list(names)
    shown = ", ".join(listed[:most])
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most} more"


def dollars(amount: float) -> str:
    """A price, with more digits where it is small."""
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def minute(time: str) -> str:
    """A signed time, to the minute."""
    return f"{time[:16].replace('T', ' ')} UTC"


def duration(milliseconds: int) -> str:
    """A length of time in seconds, minutes or hours."""
    seconds = milliseconds / 1000
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes = round(seconds / 60)
    return f"{minutes}m" if minutes < 60 else f"{minutes // 60}h {minutes % 60}m"
