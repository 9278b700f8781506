"""`jumar init`: a new task, from a folder or a table."""
