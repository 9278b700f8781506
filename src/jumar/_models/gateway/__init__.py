"""How trials call models: through a metered endpoint on loopback."""
