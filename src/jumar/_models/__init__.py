"""Asking a model, and what that costs."""
