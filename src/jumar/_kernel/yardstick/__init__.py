"""The evaluation inside editable files: finding it, and keeping candidates from changing it."""
