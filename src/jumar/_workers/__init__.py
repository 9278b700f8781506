"""Where trials and agents run: the kernel's `Measure` and `AgentHost`, on this machine."""
