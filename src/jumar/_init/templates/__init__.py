"""The files that `jumar init` writes into a new task."""
