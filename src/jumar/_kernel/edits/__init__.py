"""From a model's reply to a candidate's files, and from two candidates to their difference."""
