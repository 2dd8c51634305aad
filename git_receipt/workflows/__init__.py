"""What a command or a hook does, from start to end."""
