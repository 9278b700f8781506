"""`jumar proxy research`: the kernel's loop, with an evaluator as the task."""
