"""Runs real coding-agent clients against a scripted model, with no network and no access to anyone's settings."""
