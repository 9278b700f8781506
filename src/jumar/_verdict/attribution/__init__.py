"""Splitting a change into parts, and measuring what each is worth."""
