"""Many runs, and the measures that make agents comparable."""
