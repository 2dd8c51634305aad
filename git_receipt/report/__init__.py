"""Views of verified data."""
