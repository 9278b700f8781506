"""Calling an agent's steps, and answering their calls on `lab`."""
