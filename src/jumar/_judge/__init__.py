"""`jumar judge`: a verdict on a given change, with no search."""
