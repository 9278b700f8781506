"""`jumar proxy freeze` and `run`."""
