"""The user's folder: its `jumar.toml`, its files, and the runs kept in its `.jumar/`."""
