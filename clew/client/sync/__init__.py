"""`clew sync`: brings a repository or folder into the store, and keeps it current."""
