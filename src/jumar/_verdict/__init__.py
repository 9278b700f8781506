"""Whether a gain is real, and what a run reports."""
