"""`jumar import`: tasks that were written for other tools."""
