"""Copied into imported tasks, never imported here. They need only Python 3.7's own library."""
