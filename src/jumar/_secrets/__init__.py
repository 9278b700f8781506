"""The one place that decides what is secret: in text, in commands and in files."""
