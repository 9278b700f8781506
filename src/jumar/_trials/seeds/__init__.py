"""Logging and moving the seeds that a trial's Python fixes."""
