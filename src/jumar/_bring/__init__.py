"""Making a task of what a user already has: a folder, a table, or a task for another tool."""
