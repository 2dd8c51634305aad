"""The read-only HTTP server behind `git receipt serve`."""
