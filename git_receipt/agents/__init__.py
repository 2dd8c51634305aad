"""Coding agents: their hooks and logs, turned into one kind of events."""
