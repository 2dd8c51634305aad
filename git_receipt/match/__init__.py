"""Whether a commit holds a recorded change. Shared by sealing and verifying."""
