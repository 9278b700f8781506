"""The `Measure` of this machine."""
