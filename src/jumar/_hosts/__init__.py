"""The `AgentHost`s: where an agent's code runs."""
