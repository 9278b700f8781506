"""`jumar explain` and `jumar recheck`: questions about a change that has its verdict."""
