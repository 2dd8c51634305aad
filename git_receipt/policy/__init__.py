"""Who is trusted and what is required."""
