"""Signed, verifiable records of AI-assisted coding sessions, kept in git."""

__version__ = "0.1.0"
