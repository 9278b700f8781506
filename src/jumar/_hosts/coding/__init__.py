"""A command-line coding agent as the proposer."""
