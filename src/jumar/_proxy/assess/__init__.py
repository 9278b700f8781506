"""`jumar proxy assess` and `audit`."""
