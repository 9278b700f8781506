"""A byte-level language model."""
