"""`init` for a program that calls a model, and its examples."""
