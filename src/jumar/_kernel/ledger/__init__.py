"""What a run has done: its records, their database, and the state that they add up to."""
