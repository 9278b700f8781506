"""`jumar proxy`: cheap evaluators that rank models as the expensive ones do."""
