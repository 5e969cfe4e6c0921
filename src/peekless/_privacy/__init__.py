"""Private selection."""
