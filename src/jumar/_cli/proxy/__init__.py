"""`jumar proxy`."""
