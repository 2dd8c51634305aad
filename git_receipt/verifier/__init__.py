"""Decides whether a commit passes. It reads the clone and nothing else; start at commit.py."""
