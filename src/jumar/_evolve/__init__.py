"""`jumar evolve`: the kernel's loop, with an agent's source as the task."""
