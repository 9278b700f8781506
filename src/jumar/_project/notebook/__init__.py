"""Notebooks: as text that an agent can edit, and as a command."""
