"""`jumar bench`."""
