"""Confining one process, and ending it. Knows nothing of tasks."""
