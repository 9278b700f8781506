"""A run, for someone who was not there: one page, a summary, or a table."""
