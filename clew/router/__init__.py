"""What a question wants, and which time it asks about."""
