"""`jumar proxy build`, `predict` and `export`."""
