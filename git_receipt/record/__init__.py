"""The recorder: sessions, gates and sealing."""
