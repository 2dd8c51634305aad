"""Tests, lint, type checks and builds: what a command ran, how it came out, and what an agent says of it."""
