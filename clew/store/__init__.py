"""The SQLite record: everything that users stored or decided."""
