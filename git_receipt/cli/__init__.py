"""Thin click commands, each loaded on use."""
