"""`init` for code."""
