"""Where evidence lives: refs, notes, local files and remotes."""
