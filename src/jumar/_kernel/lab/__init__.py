"""All that an agent's own process imports."""
