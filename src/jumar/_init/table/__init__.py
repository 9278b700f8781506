"""A task from a table."""
