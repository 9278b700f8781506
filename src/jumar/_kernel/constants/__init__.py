"""The numeric constants of a candidate: which to tune, and the values that they may take."""
