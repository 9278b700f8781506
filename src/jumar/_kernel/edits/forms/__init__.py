"""The forms in which a model writes an edit: one class reads each into operations."""
