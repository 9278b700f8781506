"""The private names that tests use, by package. A move or a rename changes one line here."""
