"""A run on disk: creating it, giving the kernel its parts, and resuming it."""
