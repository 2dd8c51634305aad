"""How a commit gets its receipt."""
