"""Starting a Python command by forking a process that has its libraries imported."""
