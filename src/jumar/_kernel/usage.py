"""The numbers that Jumar itself measures of every trial: what the candidate's own command used."""

SECONDS, CPU_SECONDS, MEMORY_GB, COST = USAGE = (
    "trial.seconds",
    "trial.cpu_seconds",
    "trial.memory_gb",
    "trial.cost",
)
